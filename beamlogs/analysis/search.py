"""Find the logged lines of some records, and put them in the order of time."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ..columns.masking import mask_batch
from ..io.encoding import with_text_times
from ..model.packing import detach
from ..model.tables import TIME, Table
from ..parsing.lines import Lines
from ..parsing.segments import Segment

PLACE = ("source", "offset")
FOUND = Table(
    "lines",
    {"time": TIME, "source": pl.String, "offset": pl.Int64, "line": pl.String},
    order=("time", *PLACE),
)
# Past this, sorted runs wait in temporary files.
_BYTES_IN_MEMORY = 48 << 20
_ROWS_PER_BATCH = 100_000
# A batch takes a slice of each run, and a slice reads whole row groups.
_ROWS_PER_GROUP = 8192


def logged_lines(
    found: pl.DataFrame, others: pl.DataFrame, segments: Sequence[Segment], encoding: str
) -> pl.DataFrame:
    """The records `found` in a block, each with its text.

    `others` has the place of every record and reject of the block, and `traced`: whether the
    lines below it are its own. Lines of no record stand in a stack trace, or are comments.
    """
    lines = Lines(segments, encoding)
    rows = np.arange(lines.count)
    block = pl.DataFrame(
        {"source": lines.sources(rows), "offset": lines.offsets(rows), "row": rows}
    )
    starts = pl.col("traced").is_not_null() | pl.col("source").ne_missing(pl.col("source").shift())
    owned = (
        block.join(others, PLACE, "left", maintain_order="left")
        .filter(starts | pl.when(starts).then(pl.col("traced").fill_null(False)).forward_fill())
        .with_columns(offset=pl.when(starts).then("offset").forward_fill())
        .join(found.select("time", *PLACE), PLACE, maintain_order="left")
    )
    owned = owned.with_columns(line=lines.text(owned["row"].to_numpy()))
    if owned.height > found.height:
        whole = pl.col("line").str.join("\n").str.replace(r"(?:\n\s*)+$", "")
        owned = owned.group_by("time", *PLACE, maintain_order=True).agg(whole)
    return FOUND.conform(owned)


def written_lines(records: pl.DataFrame) -> pl.DataFrame:
    """For stored records, which have no lines: each as one line of JSON, without its nulls."""
    fields = with_text_times(records.drop(PLACE))
    members = (
        pl.when(pl.col(name).is_not_null()).then(
            pl.struct(name).struct.json_encode().str.strip_prefix("{").str.strip_suffix("}")
        )
        for name in fields.columns
    )
    line = fields.select("{" + pl.concat_str(members, separator=",", ignore_nulls=True) + "}")
    return FOUND.conform(records.select("time", *PLACE, line=line.to_series()))


def mask_lines(found: pl.DataFrame, clients: pl.Series | None = None) -> pl.DataFrame:
    """With every address masked, and the host name of each line's client wherever it stands."""
    if clients is not None:
        masked = mask_batch(clients.alias("client").to_frame(), "hits")["client"]
        names = (clients != masked) & clients.str.contains(r"\.[A-Za-z][\w-]*$")
        renamed = pl.DataFrame({"old": clients, "new": masked}).filter(names).unique()
        if renamed.height:
            line = pl.col("line").str.replace_many(dict(renamed.iter_rows()), leftmost=True)
            found = found.with_columns(line)
    return mask_batch(found, "rejects")


def in_time_order(batches: Iterable[pl.DataFrame], limit: int | None) -> Iterator[pl.DataFrame]:
    """Batches of `FOUND` in any order in; the first `limit` rows out, in bounded memory."""
    with tempfile.TemporaryDirectory(prefix="beamlogs-search-") as folder:
        runs: dict[Path, pl.Series] = {}
        held, size = [FOUND.empty()], 0
        for batch in batches:
            held.append(detach(batch if limit is None else FOUND.sort(batch)[:limit]))
            if (size := size + _size(held[-1])) > _BYTES_IN_MEMORY:
                held, size = [run := FOUND.sort(pl.concat(held))[:limit]], 0
                if _size(run) > _BYTES_IN_MEMORY // 2:
                    _spill(held.pop(), Path(folder, f"{len(runs)}.parquet"), runs)
                held = [detach(each) for each in held] or [FOUND.empty()]
        last = FOUND.sort(pl.concat(held))[:limit]
        if not runs:
            yield last
            return
        _spill(last, Path(folder, "last.parquet"), runs)
        del held, last
        for batch in _merged(runs):
            yield batch[:limit]
            if limit is not None and (limit := limit - batch.height) <= 0:
                return


def _size(batch: pl.DataFrame) -> int:
    return int(batch["line"].str.len_bytes().sum()) + 64 * batch.height


def _spill(run: pl.DataFrame, path: Path, runs: dict[Path, pl.Series]) -> None:
    run.write_parquet(path, compression="lz4", row_group_size=_ROWS_PER_GROUP, statistics=False)
    runs[path] = run["time"].to_physical()


def _merged(runs: dict[Path, pl.Series]) -> Iterator[pl.DataFrame]:
    times = pl.concat(runs.values()).sort()
    ends = pl.concat([times.gather_every(_ROWS_PER_BATCH), times.tail(1)]).unique().sort()
    done = dict.fromkeys(runs, 0)
    for end in ends:
        slices = []
        for path, own in runs.items():
            start, done[path] = done[path], own.search_sorted(end, "right")
            if done[path] > start:
                slices.append(pl.scan_parquet(path, glob=False).slice(start, done[path] - start))
        yield FOUND.sort(pl.concat(pl.collect_all(slices)))
