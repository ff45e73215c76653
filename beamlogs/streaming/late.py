"""Late records. They travel with the rejects, under their own reason, until they are written."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ..model.tables import REJECTS, Table
from ..parsing.lines import Lines
from ..parsing.parser import Parsed
from ..parsing.segments import Segment
from ..parsing.unmatched import count_rejects

LATE = replace(REJECTS, name="late")
LATE_REASON = "line is later than --max_delay allows"


def with_offsets(tables: Sequence[Table]) -> list[Table]:
    """The tables to parse, so that a record can be traced to its line."""
    return [table.with_columns({"offset": pl.Int64}) for table in tables]


def set_late_aside(
    parsed: Parsed, is_late: pl.Expr, segments: Sequence[Segment], encoding: str
) -> Parsed:
    """Move late records to the rejects. They still count as records, and now as filtered too."""
    records, rejects = {}, [parsed.rejects]
    for name, batch in parsed.records.items():
        late = batch.filter(is_late)
        records[name] = batch.filter(~is_late) if late.height else batch
        if late.height:
            parsed.totals.filtered["max_delay"] += late.height
            rejects.append(_as_rejects(late, Lines(segments, encoding)))
    return Parsed(records, pl.concat(rejects), parsed.totals)


def _as_rejects(late: pl.DataFrame, lines: Lines) -> pl.DataFrame:
    every = np.arange(lines.count)
    rows = every[np.isin(lines.offsets(every), late["offset"].to_numpy())]
    found = pl.DataFrame(
        {"source": lines.sources(rows), "offset": lines.offsets(rows), "line": lines.text(rows)}
    )
    if "message" in late.columns:
        traces = late.select("offset", trace=pl.col("message").str.extract(r"(?s)(\n.*)"))
        found = found.join(traces, on="offset", maintain_order="left").with_columns(
            line=pl.concat_str("line", "trace", ignore_nulls=True)
        )
    return REJECTS.conform(found.with_columns(reason=pl.lit(LATE_REASON)))


def finish(
    parsed: Parsed, tables: Sequence[Table], renumber: Callable[[pl.Series], pl.Series] | None
) -> Parsed:
    """Give the batches their declared columns, and the offsets that a person would look for."""
    records, rejects = parsed.records, parsed.rejects
    if renumber:
        records = {k: v.with_columns(offset=renumber(v["offset"])) for k, v in records.items()}
        rejects = rejects.with_columns(offset=renumber(rejects["offset"]))
        if parsed.totals.examples:
            parsed.totals.examples = count_rejects(split_late(rejects)[0]).examples
    declared = {t.name: t.conform(records[t.name]) for t in tables if t.name in records}
    return Parsed(declared, rejects, parsed.totals)


def split_late(rejects: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The true rejects, and the late lines."""
    is_late = pl.col("reason") == LATE_REASON
    return rejects.filter(~is_late), rejects.filter(is_late)
