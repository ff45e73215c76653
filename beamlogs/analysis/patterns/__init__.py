"""Message patterns: mask each message to a shape, count the shapes, and mine templates."""
