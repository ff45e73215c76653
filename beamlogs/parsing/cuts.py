"""A field that the scanner found: spans of a block, which become a column only if asked to."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from ..engine.distinct import from_arrow
from ..engine.native import scanner
from ..formats import times
from ..formats.field_types import FIELD_TYPES, FieldType
from ..model.options import ParseOptions
from .lines import Numbers

# The span of a field that its line does not have.
MISSING = np.iinfo(np.uint64).max
# The readers of stamps that the scanner can stand in for: whether each takes CLF, and ISO.
_SPELLINGS: dict[Any, tuple[bool, bool]] = {
    times.read_clf: (True, False),
    times.read_iso: (False, True),
    times.read_iso_or_clock: (False, True),
    times.read_clf_or_iso: (True, True),
    times.read_any: (True, True),
}


class Cut:
    def __init__(self, data: bytes, spans: Numbers | Callable[[], Numbers]) -> None:
        self.data, self._spans = data, spans

    @cached_property
    def spans(self) -> Numbers:
        return self._spans() if callable(self._spans) else self._spans

    def __getitem__(self, rows: Numbers) -> "Cut":
        return Cut(self.data, lambda: self.spans.take(rows))

    def __call__(self) -> pl.Series:
        """The texts, as views of the block."""
        return self._series(pa.string_view(), *scanner.views(self.data, self.spans), self.data)

    def lengths(self) -> Numbers:
        """In bytes, from the spans alone."""
        ends = np.ascontiguousarray(self.spans).view(np.uint32)
        return ends[1::2] - ends[::2]

    def dictionary(self) -> tuple["Cut", Numbers]:
        """A copy of each text, which lets go of the block, and each row's index among those."""
        texts, spans, codes = scanner.dictionary(self.data, self.spans)
        return Cut(texts, spans), codes

    def read(self, type: FieldType, options: ParseOptions) -> pl.Series:
        """What `type.convert` makes of the texts. It sees each only once."""
        if type.convert is FIELD_TYPES["raw"].convert:
            return self()
        if type.convert is FIELD_TYPES["integer"].convert and (
            integers := scanner.integers(self.data, self.spans)
        ):
            return self._series(pa.int64(), *integers)
        if spellings := _SPELLINGS.get(type.convert):
            clf, iso = spellings
            utc = options.log_timezone == "UTC"
            micros = scanner.microseconds(self.data, self.spans, clf, iso, utc)
            if micros is not None:
                return self._series(pa.timestamp("us", "UTC"), micros)
        texts, codes = self.dictionary()
        return type.convert(texts(), options)[codes]

    def _series(self, type: Any, values: Numbers, valid: bytes | None = None, *more: bytes) -> Any:
        buffers = [None if each is None else pa.py_buffer(each) for each in (valid, values, *more)]
        return from_arrow(pa.Array.from_buffers(type, len(self.spans), buffers))


class CodedCut(Cut):
    """A field whose rows pick their texts among those of a shorter one."""

    def __init__(self, texts: Cut, codes: Numbers) -> None:
        super().__init__(texts.data, lambda: texts.spans.take(codes))
        self._texts, self._codes = texts, codes

    def __getitem__(self, rows: Numbers) -> Cut:
        return CodedCut(self._texts, self._codes.take(rows))

    def __call__(self) -> pl.Series:
        # Equal texts at one address are quicker to group.
        texts, codes = self._texts.dictionary()
        return texts()[codes][self._codes]
