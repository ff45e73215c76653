"""Lines from a source that keeps its own time, such as Pub/Sub."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ..model.tables import Table
from ..parsing.parser import Parsed, Parser
from ..parsing.segments import Segment
from . import late


def parse_messages(
    parser: Parser, tables: Sequence[Table], source: str, messages: list[str | bytes], earliest: int
) -> Parsed:
    """Records from before `earliest` are late. `offset` counts within a message."""
    texts = [
        text if isinstance(text, bytes) else text.encode(errors="replace") for text in messages
    ]
    starts = np.cumsum([0, *(len(text) + 1 for text in texts)])
    # With falling offsets every line can be told apart, and no message continues another.
    segments = [Segment(source, int(at), text) for at, text in zip(starts, texts, strict=False)]
    segments.reverse()
    parsed = parser.parse(segments, late.with_offsets(tables))
    is_late = pl.col("time").to_physical() < earliest

    def renumber(offsets: pl.Series) -> pl.Series:
        return offsets - pl.Series(starts[np.searchsorted(starts, offsets.to_numpy(), "right") - 1])

    parsed = late.set_late_aside(parsed, is_late, segments, parser.options.encoding)
    return late.finish(parsed, tables, renumber)
