"""Infer the options that describe a log, from its lines. The likeliest come first."""

from .objects import for_objects
from .text import for_text

__all__ = ["for_objects", "for_text"]
