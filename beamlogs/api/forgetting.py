"""Erase records from a store."""

import datetime as dt
import os
import uuid
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from ..columns.mentions import has_address, has_texts_of
from ..columns.plan import ColumnPlan
from ..columns.question import Question
from ..columns.selection import select
from ..io.access import Access
from ..io.storage import LocalStorage
from ..io.storages import Storages
from ..io.store.data_files import DataFiles
from ..io.store.erasure import Erasure
from ..io.store.finding import store_at
from ..io.store.ledger import DataFile, Ledger, Period
from ..model.errors import RunFailed, UsageError
from ..model.options import ColumnOptions, Selection
from ..model.tables import REJECTS
from ..model.values import Names, to_names
from .inputs import Input
from .intake import record_plans

_EPOCH, _MICROSECOND = dt.datetime.fromtimestamp(0, dt.UTC), dt.timedelta(microseconds=1)


def forget(
    store: str | os.PathLike[str],
    *,
    where: Names = (),
    client: Names = (),
    since: str | dt.datetime | None = None,
    until: str | dt.datetime | None = None,
    timezone: str = "UTC",
    yes: bool = False,
    on_wait: Callable[[str], object] = str,
) -> dict[str, int]:
    """Count a store's rows that pass all these filters, by table, and with `yes`, erase them.

    Rejected lines go if they name the `client`, and the texts that `where` looks for. `on_wait` is
    told, in a sentence, if there is a run to wait for.
    """
    from deltalake.exceptions import DeltaError

    selection = Selection(since=since, until=until, timezone=timezone, client=to_names(client))
    if not (where or client or since or until):
        raise UsageError("say what to forget, with --where, --client, --since or --until")
    folder, run = store_at(os.fspath(store), Storages()), uuid.uuid4().hex
    try:
        if not folder.is_store():
            raise UsageError(f"{store} is no store: give the folder that was ingest's --store")
        if isinstance(folder.storage, LocalStorage):
            folder = replace(folder, storage=LocalStorage(Access.of(folder.ledger_files())))
        data = DataFiles(folder, run, dt.date.min)
        question = Question(where=to_names(where), options=ColumnOptions(timezone=timezone))
        question = Input(store).with_extra_keys(question) if where else question
        if not yes:
            snapshot = folder.open()
            return Erasure(snapshot, data, _Choice(snapshot.ledger, question, selection)).rows
        with folder.held(run, on_wait):
            snapshot = folder.open(with_logs=True)
            folder.check_files(snapshot)
            choice = _Choice(ledger := snapshot.ledger, question, selection)
            erasure = Erasure(snapshot, data, choice)
            if ledger.number:
                folder.complete(ledger, snapshot.logs)
                erasure.make(replace(ledger, where=choice.unnamed(ledger.where)), choice.period)
            return erasure.rows
    except (OSError, DeltaError) as error:
        cause = getattr(error, "strerror", None) or error
        raise RunFailed(f"cannot use the store {folder.root}: {cause}. Run forget again.") from None


class _Choice:
    """Which rows of a store's file go."""

    def __init__(self, ledger: Ledger, question: Question, selection: Selection) -> None:
        self._selection, self._where = selection, list(map(str, question.conditions))
        self._since, self._until = map(_micros, (selection.since, selection.until))
        if ledger.anonymize_ip and any(_is_narrow(each) for each in selection.client):
            raise UsageError(
                "the store's addresses are masked, so it cannot tell one client from the others of "
                "its /24 or /48. Give --client that whole network."
            )
        options = question.options
        try:
            # Such as a condition on `line`, or on `source`.
            self._plans = {REJECTS.name: ColumnPlan(REJECTS, where=self._where, options=options)}
        except UsageError:
            self._plans = {}
        if not (self._plans and self._plans[REJECTS.name].needs & {"line", "reason"}):
            self._plans |= record_plans(ledger, self._where, options)

    @property
    def period(self) -> Period | None:
        """The time of which all records go. What is logged from now on is none of it."""
        if self._where or self._selection.client:
            return None
        now = (dt.datetime.now(dt.UTC) - _EPOCH) // _MICROSECOND
        return self._since, now if self._until is None else min(self._until, now)

    def __call__(self, file: DataFile, read: Callable[..., pl.DataFrame]) -> pl.Series | None:
        if file.table == REJECTS.name:
            return self._of_rejects(file, read)
        if not (plan := self._plans.get(file.table)):
            return None
        if file.first is not None and file.last is not None:
            is_early = self._since is not None and file.last * 1000 < self._since
            if is_early or (self._until is not None and file.first * 1000 >= self._until):
                return None
        rows = read({"time", "client", *plan.needs}).with_row_index("_row")
        return _among(rows, plan.apply(select(rows, self._selection, file.table)[0]))

    def _of_rejects(self, file: DataFile, read: Callable[..., pl.DataFrame]) -> pl.Series | None:
        """A reject has no time. It was logged at the latest on the day of its run."""
        start = (dt.datetime.fromisoformat(f"{file.day}T00:00Z") - _EPOCH) // _MICROSECOND
        end = start + dt.timedelta(days=1) // _MICROSECOND
        since = start if self._since is None else self._since
        if since <= start and (self._until is None or end <= self._until):
            plan = self._plans.get(REJECTS.name)
        elif since < end and not self.period:
            # It may lie outside the times, but a line that names the person had better go.
            plan = None
        else:
            return None
        rows = read().with_row_index("_row")
        if plan and self._selection.client:
            return _among(rows, plan.apply(rows)) & self._names(rows["line"])
        return _among(rows, plan.apply(rows)) if plan else self._names(rows["line"])

    def _names(self, lines: pl.Series) -> pl.Series:
        """Whether each line has the client and the conditions' texts, if there are any."""
        is_own = self._plans.get(REJECTS.name) and self._selection.client
        tests = [t for each in self._where if not is_own and (t := has_texts_of(each)) is not None]
        if self._selection.client:
            tests.append(pl.lit(has_address(lines, self._selection.client)))
        named = pl.all_horizontal(tests) if tests else pl.lit(False)
        return lines.to_frame("line").with_columns(named=named)["named"]

    def unnamed(self, conditions: list[str]) -> list[str]:
        """Those of `ingest --where` that may stay in the ledger."""
        texts = pl.Series(conditions, dtype=pl.String)
        return texts.filter(~self._names(texts)).to_list()


def _among(rows: pl.DataFrame, chosen: pl.DataFrame) -> pl.Series:
    return rows["_row"].is_in(chosen["_row"].implode())


def _is_narrow(network: str) -> bool:
    return int(network.partition("/")[2] or 128) > (48 if ":" in network else 24)


def _micros(bound: object) -> int | None:
    if isinstance(bound, dt.time):
        raise UsageError("forget needs a date with each time, as in 2024-03-05T14:00")
    return (bound - _EPOCH) // _MICROSECOND if isinstance(bound, dt.datetime) else None
