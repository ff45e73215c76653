"""From blocks of lines to hits, events and rejects."""
