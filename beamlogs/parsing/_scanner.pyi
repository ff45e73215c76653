"""The scanner, built from `native/`. This is all that Python knows of it.

`data` is a block of UTF-8. A span is a uint64: the place of a text's first byte, plus 2**32 times
that of the byte after its last. The largest uint64 stands for a missing text. Arrays come back as
their bytes. A validity is Arrow's bitmap, or None if no value is null.
"""

from typing import Any, final

import numpy as np

_Spans = np.ndarray[Any, np.dtype[np.uint64]]

@final
class Scanner:
    def __new__(cls, patterns: list[str]) -> Scanner:
        """Compile regexes that start with `^`. Their named groups are the fields."""

    def scan(
        self, data: bytes, lines: _Spans
    ) -> tuple[list[tuple[int, bytes, dict[str, bytes]]], bytes]:
        """Give each line to the first pattern that matches it.

        For each pattern that took lines: its index, theirs (int64), and the spans of each field.
        Then the indexes of the lines that it is not sure of. All others match no pattern.
        """

@final
class Members:
    # The indexes of the lines that are strict JSON objects (int64).
    lines: bytes
    # The distinct names. Those in an opened object are `outer.inner`.
    names: list[str]
    # Each name that is wanted, with the indexes of its members that are not null (uint32).
    named: list[tuple[str, bytes]]
    # For each member: the index of its object and of its name (uint32), and the span after that.
    objects: bytes
    codes: bytes
    rests: bytes

def members(data: bytes, lines: _Spans, wanted: list[str], opened: list[str]) -> Members:
    """The members of the lines. `wanted` and `opened` are names in lower case."""

def plain_values(data: bytes, rests: _Spans) -> bytes | None:
    """The spans of the members' values, less their quotes. None if one needs decoding."""

def line_feeds(data: bytes) -> tuple[bytes, bool]:
    """Their places (int64), and whether the block is all ASCII."""

def views(data: bytes, spans: _Spans) -> tuple[bytes, bytes | None]:
    """Arrow's string views of `data`, and their validity."""

def dictionary(data: bytes, spans: _Spans) -> tuple[bytes, bytes]:
    """A span of each distinct text, and for each of `spans` an index into those (uint32)."""

def integers(data: bytes, spans: _Spans) -> tuple[bytes, bytes | None] | None:
    """As int64, with their validity. None unless each is digits, `-`, empty or missing."""

def microseconds(data: bytes, spans: _Spans, clf: bool, iso: bool, utc: bool) -> bytes | None:
    """Times as int64. None unless each is a plain stamp, with an offset unless `utc` is set."""
