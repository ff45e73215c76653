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

    def scan(self, data: bytes, lines: _Spans) -> tuple[list[Matched], bytes]:
        """Give each line to the first pattern that matches it.

        Also gives the indexes of the lines that it is not sure of (int64). The rest match none.
        """

@final
class Matched:
    # The index of a pattern, and the names of its groups.
    layout: int
    fields: list[str]
    def lines(self) -> bytes:
        """The indexes of the lines that it took (int64)."""

    def spans(self, field: int) -> bytes:
        """A field's span in each of them."""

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

def lines(data: bytes) -> tuple[bytes, bytes, bool]:
    """Their spans, less the line ends; their first bytes; and whether all is ASCII."""

def views(data: bytes, spans: _Spans) -> tuple[bytes, bytes | None]:
    """Arrow's string views of `data`, and their validity."""

def dictionary(data: bytes, spans: _Spans) -> tuple[bytes, bytes]:
    """A span of each distinct text, and for each of `spans` an index into those (uint32)."""

def integers(data: bytes, spans: _Spans) -> tuple[bytes, bytes | None] | None:
    """As int64, with their validity. None unless each is digits, `-`, empty or missing."""

def microseconds(data: bytes, spans: _Spans, clf: bool, iso: bool, utc: bool) -> bytes | None:
    """Times as int64. None unless each is a plain stamp, with an offset unless `utc` is set."""
