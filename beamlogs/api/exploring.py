"""Explore an `Input` in a browser."""

import math
import secrets
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import polars as pl

from ..analysis.threats import ThreatOptions
from ..columns.masking import mask_totals
from ..engine.spill import needing_room
from ..explore import server
from ..explore.answers import Answers
from ..explore.chunks import Cache, StoredChunk
from ..explore.growing import GrowingTable
from ..explore.records import Explorable
from ..io.stored import PartsTask, part_jobs
from ..model.tables import Table
from ..model.totals import Totals, add_up
from .exports import export
from .following import Following
from .inputs import Input
from .queries import Query

# As many as are read at once from any stored table.
_ROWS_PER_FILE = 250_000
_TABLES = ("hits", "events")


class Explorer:
    """A page on loopback for the records of a `Query`. Use it in a `with` block.

    It takes its `port` at once, or a free one. `load` reads the records, and `serve` then answers
    at `address`, which holds a secret, until Ctrl-C. Leaving the block removes its temporary files.
    """

    def __init__(self, port: int = 0) -> None:
        self._held = ExitStack()
        self._listener = self._held.enter_context(server.listen(port))
        self._failure: Exception | None = None
        self._secret = secrets.token_hex(16)
        self.address = f"http://{server.HOST}:{self._listener.getsockname()[1]}/{self._secret}/"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self._held.close()
        # A failure in the reading thread comes as an interrupt, which may be before `serve`.
        if self._failure and raised[0] in (None, KeyboardInterrupt):
            raise self._failure

    def load(self, query: Query, arguments: Sequence[str] = ("LOGS",)) -> Totals:
        """Parse logs into temporary files, or open stored tables, and give the account of lines.

        `arguments` are the paths and flags in the commands that the page shows.
        """
        for _ in self._loading(query, arguments):
            pass
        return self._answers.totals

    def begin(
        self, query: Query, arguments: Sequence[str], when_read: Callable[[Totals], object]
    ) -> Totals | None:
        """In place of `load`: read the newest lines, and the others in a thread, if any are left.

        Then it gives None, the page says that more are coming, and `when_read` gets the account.
        """
        steps, has_left = self._loading(query, arguments), threading.Event()

        def go_on() -> None:
            with closing(steps):
                if not any(has_left.is_set() for _ in steps):
                    when_read(self._answers.totals)

        if not next(steps, False):
            return self._answers.totals
        self._in_thread(go_on, has_left.set)
        return None

    def _loading(self, query: Query, arguments: Sequence[str]) -> Generator[bool, None, None]:
        """It pauses after each batch, once there is enough for a first view."""
        source, names, cache = query.input, sorted(query.input.plan.tables), Cache()
        gives = query.refiner(dict.fromkeys(names, True)).gives
        empty = _answers(query, gives, {}, Totals(), arguments)
        if not source.plan.tasks:
            chunks: dict[str, list[StoredChunk]] = {"hits": [], "events": []}
            for name in names:
                new = partial(StoredChunk, name, cache=cache, anonymize_ip=query.anonymize_ip)
                chunks[name] += (new(*each) for each in _shares(query, name))
            totals = _stored_totals(source)
            self._offer(empty, chunks, mask_totals(totals) if query.anonymize_ip else totals)
            return
        keep, rows = partial(_write, self._new_folder()), 0
        growing = keep, cache, query.anonymize_ip, _ROWS_PER_FILE
        tables = {name: GrowingTable(name, *growing) for name in _TABLES}
        with closing(query.batches(whole_addresses=True, newest_first=True)) as batches:
            for name, batch in batches:
                for part in batch.iter_slices(_ROWS_PER_FILE):
                    tables[name].add(part)
                if (rows := rows + batch.height) >= _ROWS_PER_FILE:
                    self._offer(replace(empty, is_partial=True), _chunks(tables), query.totals)
                    yield True
        for table in tables.values():
            table.write_newest()
        self._offer(empty, _chunks(tables), query.totals)

    def _offer(self, empty: Answers, chunks: dict[str, list[StoredChunk]], totals: Totals) -> None:
        records = replace(empty.records, chunks=chunks)
        self._answers = replace(empty, records=records, totals=add_up([totals]))

    def _in_thread(self, work: Callable[[], None], stop: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:  # noqa: BLE001 - `serve` raises it
                # A page that stands still must not pass for a quiet site.
                self._failure = error
                signal.raise_signal(signal.SIGINT)

        (thread := threading.Thread(target=guarded, daemon=True)).start()
        self._held.callback(thread.join)
        self._held.callback(stop)

    def follow(self, reader: Following, arguments: Sequence[str] = ("LOGS",)) -> Totals:
        """In place of `load`: read what is there, and go on in a thread. The page then keeps up."""
        query, cache, keep = reader.query, Cache(), partial(_write, self._new_folder())
        tables = {name: GrowingTable(name, keep, cache, query.anonymize_ip) for name in _TABLES}
        empty = replace(_answers(query, reader.tables, {}, Totals(), arguments), is_followed=True)
        blocks = iter(reader)

        def catch_up(seconds: float) -> bool:
            """Whether more may come."""
            deadline, has_lines, block = time.monotonic() + seconds, False, None
            while block := next(blocks, None):
                has_lines |= bool(block.totals.lines)
                for name, records in block.records.items():
                    tables[name].add(records)
                if not block.is_behind or time.monotonic() > deadline:
                    break
            if has_lines or seconds == math.inf:
                self._offer(empty, _chunks(tables), reader.totals)
            return bool(block)

        def go_on() -> None:
            while catch_up(1):
                pass

        catch_up(math.inf)
        self._in_thread(go_on, reader.stop)
        return self._answers.totals

    def _new_folder(self) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="beamlogs-explore-")
        return Path(self._held.enter_context(folder))

    def serve(self) -> None:
        server.serve(lambda: self._answers, export, self._listener, self._secret)
        if self._failure:
            raise self._failure


def _answers(
    query: Query,
    tables: dict[str, Table],
    chunks: dict[str, list[StoredChunk]],
    totals: Totals,
    arguments: Sequence[str],
) -> Answers:
    source = query.input
    options = query.question.options
    keys = [key for name in tables for key in source.extra_keys(name)]
    records = Explorable(
        {name: source.table(name) for name in _TABLES} | tables,
        chunks,
        replace(options, extra_keys=keys, site=options.site or source.guess_sites()),
        query.anonymize_ip,
    )
    parsing = source.parser.options
    threat_options = ThreatOptions(
        anonymize_ip=query.anonymize_ip,
        trusted_proxies=parsing.trusted_proxies,
        cdn_ranges=parsing.cdn_ranges,
    )
    return Answers(records, tuple(arguments), totals, threat_options)


def _write(folder: Path, records: pl.DataFrame) -> Path:
    file = folder / f"{len(list(folder.iterdir())):06}.parquet"
    with needing_room("the parsed records"):
        records.write_parquet(file, compression="lz4", statistics=False)
    return file


def _chunks(tables: dict[str, GrowingTable]) -> dict[str, list[StoredChunk]]:
    return {name: table.chunks() for name, table in tables.items()}


def _stored_totals(source: Input) -> Totals:
    totals = Totals()
    for task in source.tasks([source.table(name) for name in ("hits", "events")]):
        if isinstance(task, PartsTask) and task.totals:
            totals.add(task.totals)
    source.budget.check_whole(totals)
    return totals


def _shares(
    query: Query, name: str
) -> Iterator[tuple[Callable[[Sequence[str]], pl.DataFrame], Any, int]]:
    """For each batch of a stored table: what reads its columns, its span of time, and its rows."""
    source = query.input
    table, storage_for = source.table(name), source.rules([]).storage_for

    def read(task: PartsTask, share: int, names: Sequence[str]) -> pl.DataFrame:
        refiner = query.refiner({name: {"time", *names}})
        job, _ = list(part_jobs(task, refiner.read, storage_for))[share]
        return refiner(job()).get(name, refiner.gives[name].empty())

    for task in source.tasks([table]):
        if isinstance(task, PartsTask) and task.parts and task.parts[0].table == name:
            shares = len(list(part_jobs(task, [table], storage_for)))
            spans = [part.span for part in task.parts if part.span]
            for share in range(shares):
                ends = [end for span in spans for end in span]
                if len(spans) < len(task.parts):
                    times = read(task, share, ["time"])["time"]
                    ends = [times.min(), times.max()] if len(times) else []  # type: ignore[list-item]
                if ends:
                    rows = sum(part.rows for part in task.parts) // shares
                    yield partial(read, task, share), (min(ends), max(ends)), rows
