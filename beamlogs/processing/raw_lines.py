"""Lines as they stand, for the user's own parser."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from ..model.tables import Table
from ..parsing import unmatched
from ..parsing.lines import Lines
from ..parsing.parser import Parsed, Parser
from ..parsing.segments import Segment, size_of

# They travel where events would.
RAW_LINES = Table("events", {"source": pl.String, "offset": pl.Int64, "line": pl.String})


class RawLineParser(Parser):
    """Takes every line for a record, unless it is blank, too long or cut short."""

    def parse(self, segments: Sequence[Segment], tables: Sequence[Table] = ()) -> Parsed:
        lines = Lines(segments, self.options.encoding)
        rows = np.arange(lines.count)
        text = lines.text(rows)
        blank = text.str.contains(r"^[\s\x00\x1a]*$").to_numpy()
        kept = ~(blank | unmatched.is_unreadable(lines, rows, text))
        left = unmatched.settle(lines, np.where(kept, unmatched.HIT, unmatched.UNMATCHED), "")
        left.totals.lines, left.totals.formats = lines.count, Counter(parser=int(kept.sum()))
        left.totals.bytes = size_of(segments)
        batch = pl.DataFrame(
            {"source": lines.sources(rows), "offset": lines.offsets(rows), "line": text}
        )
        return Parsed({RAW_LINES.name: batch.filter(kept)}, left.rejects, left.totals)

    def survey(self, segments: Sequence[Segment]) -> tuple[Counter[str], set[str]]:
        return Counter(), {segment.source for segment in segments}

    def find_record(self, candidates: list[bytes]) -> int | None:
        return 0
