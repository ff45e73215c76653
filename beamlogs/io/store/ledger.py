"""A store's ledger. Each run writes it anew, and that one write is the run's commit.

The fields of these classes are a stored format. A new one needs a default.
"""

import gzip
import json
from dataclasses import dataclass, field, fields
from typing import Any

FORMAT_VERSION = 1
TABLES = ("hits", "events", "rejects")


@dataclass(frozen=True)
class KnownLog:
    """The start of a log, as far as the store holds it. `content` defines the checksums."""

    opening: int
    length: int
    checksum: int
    # Its name when it was last read.
    source: str
    # The place in `Ledger.options` of those with which it was last read.
    options: int
    # Files that were found to hold no more than this. They are not opened again until they change.
    stamps: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class DataFile:
    """A Parquet file of one day. Times are milliseconds since 1970, and rejects have none."""

    table: str
    # Below the table's folder.
    path: str
    day: str
    size: int
    rows: int
    first: int | None = None
    last: int | None = None


@dataclass(frozen=True)
class TableEntry:
    # The Delta type of each column but the partition's.
    columns: dict[str, str] = field(default_factory=dict)
    rows: int = 0
    # The last two runs that changed the table. Its Delta log names the one that it has reached.
    changed_by: int = 0
    changed_before: int = 0
    # What the ledger's own run changed, for the next one to complete.
    added: list[DataFile] = field(default_factory=list)
    removed: list[DataFile] = field(default_factory=list)


@dataclass(frozen=True)
class Ledger:
    # Runs count from 1.
    number: int = 0
    run: str = ""
    anonymize_ip: bool = False
    # Milliseconds since 1970. Older records were removed, and none is taken in again.
    horizon: int | None = None
    tables: dict[str, TableEntry] = field(
        default_factory=lambda: dict.fromkeys(TABLES, TableEntry())
    )
    # What became of all the lines so far, in the words of `summary.json`.
    totals: dict[str, Any] = field(default_factory=dict)
    options: list[dict[str, Any]] = field(default_factory=list)
    logs: list[KnownLog] = field(default_factory=list)
    # Files that left their table, and when. A reader may still need them.
    retired: dict[str, int] = field(default_factory=dict)
    # What the run said.
    summary: dict[str, Any] = field(default_factory=dict)

    def encode(self) -> bytes:
        # For its checksum too: a changed digit would have a log read twice.
        return gzip.compress(json.dumps(self, default=vars).encode(), 1)

    @classmethod
    def decode(cls, data: bytes) -> "Ledger":
        stored = json.loads(gzip.decompress(data))
        stored["logs"] = [KnownLog(**log) for log in stored["logs"]]
        for name, entry in stored["tables"].items():
            files = {key: [DataFile(**each) for each in entry[key]] for key in ("added", "removed")}
            stored["tables"][name] = TableEntry(**entry | files)
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})
