"""The built-in formats as data, and how a format is compiled to layouts."""
