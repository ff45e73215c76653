"""Running on each engine: what it needs, and the defaults that make it work."""
