"""What lets a stream go on that an earlier release began. No new stream writes these forms."""

import hashlib
import io
import pickle
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import polars as pl

from ..formats.headers import Header
from ..io.encoding import decode_part
from ..io.folder import OutputFolder
from ..model.tables import Table
from ..model.totals import Totals
from .ledger import RunningAccount
from .progress import Clock, Cursor, Progress

# It pickled its state, under these names.
_PICKLED = {
    ("beamlogs._stream.progress", "Progress"): Progress,
    ("beamlogs._stream.progress", "Cursor"): Cursor,
    ("beamlogs._stream.progress", "Clock"): Clock,
    ("beamlogs._stream.ledger", "Ledger"): RunningAccount,
    ("beamlogs._reading.headers", "Header"): Header,
    ("beamlogs._tally", "Tally"): Totals,
    ("collections", "Counter"): Counter,
}
# The columns that came with 0.2.0, by table.
_NEWER_COLUMNS = {"events": {"client", "ip", "duration_ms"}, "top_matches": {"rows_cut"}}
_UNSET = ("None", "False", "[]")
# A stream that started before its command had these cannot be using them, whatever its config says.
_IDLE = {
    *("visitor", "routes", "keep_query", "site"),
    *("geo_db", "asn_db", "geo_join", "geo_block_bits"),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _PICKLED.get((module, name)) or super().find_class(module, name)


def unpickle(data: bytes) -> Any:
    """No constructor is called, so the newer fields are missing."""
    return _Unpickler(io.BytesIO(data)).load()


def head_digest(head: bytes) -> str:
    """A cursor's `head`, by which it knew a file where `head_checksum` now does."""
    return hashlib.blake2s(head, digest_size=12).hexdigest()


def first_line_digest(head: bytes) -> str:
    """A cursor's `first_line`, where it now has an `opening`."""
    return head_digest(head.partition(b"\n")[0].rstrip(b"\r"))


def like_earlier_settings(
    settings: Mapping[str, str], earlier: Mapping[str, str]
) -> dict[str, str]:
    """Without the newer settings that change nothing in a stream that began without them."""
    return {
        name: value
        for name, value in settings.items()
        if name in earlier or not (name in _IDLE or value in _UNSET)
    }


def concat_held(batches: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The batches of a window. Those from a checkpoint may lack the newer columns."""
    return pl.concat(batches, how="diagonal_relaxed")


def widened_steps(steps: Iterable[tuple[Any, ...]], width: int) -> list[tuple[Any, ...]]:
    """The steps of sessions. Those from a checkpoint may lack the last columns."""
    return [(*step, *[None] * (width - len(step))) for step in steps]


def like_earlier_parts(folder: OutputFolder, table: Table) -> Table:
    """Without the newer columns that its parts lack, since readers refuse parts that differ."""
    newer = _NEWER_COLUMNS.get(table.name, set()).intersection(table.schema)
    if newer and (written := _written_columns(folder, table.name)):
        return table.select(set(table.schema) - (newer - written))
    return table


@lru_cache(16)
def _written_columns(folder: OutputFolder, table: str) -> frozenset[str]:
    for path in folder.storage.walk(folder.path(table)):
        name = path.rpartition("/")[2]
        if name.startswith("part-"):
            with folder.storage.open(path) as part:
                return frozenset(decode_part(part.read(), name.rpartition(".")[2], 1).columns)
    return frozenset()
