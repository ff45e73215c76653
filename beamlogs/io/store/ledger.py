"""A store's ledger. Each run writes it anew, and that one write is the run's commit.

The fields of these classes are a stored format. A new one needs a default.
"""

import gzip
import json
from dataclasses import dataclass, field, fields
from typing import Any

from ...model.options import FormatFile, ParseOptions
from ..new_text.known import KnownLog
from .names import TABLES

FORMAT_VERSION = 1
# From when, if not from the start, and until when, in microseconds since 1970.
Period = tuple[int | None, int]
# These grow with every log, and only a run's plan needs them. They are a line of their own.
_OF_LOGS = ("options", "logs", "tried")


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
    redact: bool = False
    # Every `--where` so far. A record that passes them all was stored if its line was read.
    where: list[str] = field(default_factory=list)
    # Milliseconds since 1970. Older records were removed, and none is taken in again.
    horizon: int | None = None
    # The last `--keep`, in milliseconds.
    keep: int | None = None
    tables: dict[str, TableEntry] = field(
        default_factory=lambda: dict.fromkeys(TABLES, TableEntry())
    )
    # What became of all the lines so far, in the words of `summary.json`.
    totals: dict[str, Any] = field(default_factory=dict)
    options: list[dict[str, Any]] = field(default_factory=list)
    logs: list[KnownLog] = field(default_factory=list)
    # For each release and set of flags: the files of `rejects` in which it can read nothing.
    tried: dict[str, list[str]] = field(default_factory=dict)
    # Files that left their table, and when. A reader may still need them.
    retired: dict[str, int] = field(default_factory=dict)
    # What `forget` has removed: whole periods, the digests of other rows, and how many records.
    forgotten_periods: list[Period] = field(default_factory=list)
    forgotten: list[DataFile] = field(default_factory=list)
    forgotten_records: int = 0
    # The last run that was a `forget`.
    forgotten_by: int = 0
    # By Kafka topic: the `position` of `Following` behind the messages that are stored.
    # By path: the Unix time at which it was first followed.
    positions: dict[str, Any] = field(default_factory=dict)
    # What the run said.
    summary: dict[str, Any] = field(default_factory=dict)

    def encode(self) -> bytes:
        first = dict(vars(self))
        lines = first, {name: first.pop(name) for name in _OF_LOGS}
        text = "".join(json.dumps(line, default=vars) + "\n" for line in lines)
        # For its checksum too: a changed digit would have a log read twice.
        return gzip.compress(text.encode(), 1)

    @classmethod
    def decode(cls, data: bytes, with_logs: bool) -> "Ledger":
        first, second = gzip.decompress(data).splitlines()
        stored = json.loads(first)
        if with_logs:
            stored |= json.loads(second)
            stored["logs"] = [KnownLog(**log) for log in stored["logs"]]
        for name, entry in stored["tables"].items():
            files = {key: [DataFile(**each) for each in entry[key]] for key in ("added", "removed")}
            stored["tables"][name] = TableEntry(**entry | files)
        stored["forgotten"] = [DataFile(**each) for each in stored.get("forgotten", ())]
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})


def encode_options(options: ParseOptions) -> dict[str, Any]:
    """Those that were given. An option of a later release then leaves the others equal."""
    usual = vars(ParseOptions(log_timezone="UTC"))
    given = {name: value for name, value in vars(options).items() if value != usual[name]}
    return json.loads(json.dumps(given, default=str))


def decode_options(given: dict[str, Any]) -> ParseOptions:
    files: Any = [FormatFile(*each) for each in given.get("format_files", ())]
    # Not the zone of this machine: `encode_options` leaves out UTC.
    zone: Any = given.get("log_timezone", "UTC")
    return ParseOptions(**given | {"format_files": files, "log_timezone": zone})
