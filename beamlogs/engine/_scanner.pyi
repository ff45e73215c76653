"""The scanner, built from `native/`. This is all that Python knows of it.

`data` is a block of UTF-8. A span is a uint64: the place of a text's first byte, plus 2**32 times
that of the byte after its last. The largest uint64 stands for a missing text. A validity is Arrow's
bitmap, or None if no value is null.
"""

from typing import final

import numpy as np
from numpy.typing import NDArray

_Spans = NDArray[np.uint64]
_Int64 = NDArray[np.int64]
_UInt32 = NDArray[np.uint32]
_Bytes = NDArray[np.uint8]
# One of Arrow's arrays of string views: its offset, length, validity, views and data.
_Chunk = tuple[int, int, _Bytes | None, _Bytes, list[_Bytes]]

@final
class Scanner:
    def __new__(cls, patterns: list[str]) -> Scanner:
        """Compile regexes that start with `^`. Their named groups are the fields."""

    def scan(self, data: bytes, lines: _Spans) -> tuple[list[Matched], _Int64]:
        """Give each line to the first pattern that matches it.

        Also gives the indexes of the lines that it is not sure of. The rest match none.
        """

@final
class Matched:
    # The index of a pattern, and the names of its groups.
    layout: int
    fields: list[str]
    def lines(self) -> _Int64:
        """The indexes of the lines that it took."""

    def spans(self, field: int) -> _Spans:
        """A field's span in each of them."""

@final
class Members:
    # The indexes of the lines that are strict JSON objects.
    lines: _Int64
    # The distinct names. Those in an opened object are `outer.inner`.
    names: list[str]
    # Each name that is wanted, with the indexes of its members that are not null.
    named: list[tuple[str, _UInt32]]
    # For each object, the index of its first member.
    firsts: _UInt32
    # For each member: the index of its name, and the span after that.
    codes: _UInt32
    rests: _Spans
    # The span of its value, less the quotes. It is missing if the value needs decoding.
    values: _Spans

@final
class LineSet:
    def __new__(cls, lines: list[bytes]) -> LineSet:
        """The lines have no line feeds, and need not be UTF-8."""

    def find(self, data: bytes) -> list[tuple[int, bytes]]:
        """Each place at which one stands as a whole line, and that line."""

def members(data: bytes, lines: _Spans, wanted: list[str], opened: list[str]) -> Members:
    """The members of the lines. `wanted` and `opened` are names in lower case."""

def lines(data: bytes) -> tuple[_Spans, _Bytes, bool]:
    """Their spans, less the line ends; their first bytes; and whether all is ASCII."""

def sift(data: bytes, needles: list[bytes], escaped: bytes, most: int) -> tuple[_Spans, int] | None:
    """The lines that may hold a needle, and the number of all. None if over `most` do.

    `data` need not be UTF-8. Needles are in lower case, and are found in any. Directives, very long
    lines and lines with an escape of a byte in `escaped` count too.
    """

def views(data: bytes, spans: _Spans) -> tuple[NDArray[np.uint64], bytes | None]:
    """Arrow's string views of `data`, and their validity."""

def dictionary(data: bytes, spans: _Spans) -> tuple[bytes, _Spans, _UInt32]:
    """A copy of the distinct texts, their spans in it, and each row's index into those."""

def integers(data: bytes, spans: _Spans) -> tuple[_Int64, bytes | None] | None:
    """With their validity. None unless each is digits, `-`, empty or missing."""

def microseconds(data: bytes, spans: _Spans, clf: bool, iso: bool, utc: bool) -> _Int64 | None:
    """None unless each is a plain stamp, with an offset unless `utc` is set."""

def distinct(chunks: list[_Chunk]) -> tuple[_Int64, _Bytes, _UInt32]:
    """The offsets and data of the distinct texts, and each row's index. Null's is their count."""

def blake2s(chunks: list[_Chunk], digits: int) -> bytes:
    """So many hex digits of each text's digest, end to end."""

def groups(rows: int, columns: list[_Int64]) -> tuple[_Int64, _UInt32]:
    """The number of each row's group of equal rows, by first appearance, and each group's first."""
