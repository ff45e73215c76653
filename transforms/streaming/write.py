"""The way out of a stream: a part for each closed window, and a running `summary.json`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import apache_beam as beam
import polars as pl
from apache_beam.pvalue import PCollection
from apache_beam.transforms import userstate
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.transforms.window import GlobalWindows
from apache_beam.utils.timestamp import Timestamp

from beamlogs.io.folder import OutputFolder
from beamlogs.model.budget import Budget
from beamlogs.model.errors import UsageError
from beamlogs.model.tables import REJECTS, Table
from beamlogs.streaming.late import LATE
from beamlogs.streaming.ledger import RunningAccount, Written
from beamlogs.streaming.output import write_rejects, write_window
from beamlogs.streaming.summary_file import summary_file
from beamlogs.streaming.windows import PLAIN_WINDOW, micros

from ..internals import declare, is_windowed
from ..logs import Logs
from ..typed import Transform
from .state import StateCoder
from .windows import MILLISECOND, IntoIntervals, key_by_window, lag_of


@dataclass(eq=False, repr=False)
class WriteStream(Transform):
    """A dict of unbounded tables in; out, the summary, whenever more windows are complete.

    A table that has no windows yet is cut into minutes. The budget holds for each `window`.
    """

    folder: OutputFolder
    tables: Mapping[str, Table]
    format: str
    logs: Logs | None
    budget: Budget
    window: timedelta

    def expand(self, given: Mapping[str, PCollection]) -> PCollection:
        lag = max(map(lag_of, given.values()))
        names, notes = list(given), {}
        for name, batches in given.items():
            table = self.tables[name]
            if not is_windowed(batches):
                if table.time_column != "time":
                    raise UsageError(f"on a stream, {name} needs windows or a `time` column")
                batches |= f"Window {name}" >> IntoIntervals(PLAIN_WINDOW)
            keyed = beam.Map(key_by_window).with_output_types(tuple[int, pl.DataFrame])
            write = beam.Map(_write_window, self.folder, table, self.format, lag)
            batches |= f"Key {name}" >> keyed
            notes[name] = batches | f"Group {name}" >> beam.GroupByKey() | f"Write {name}" >> write
        if self.logs:
            names += [REJECTS.name, LATE.name]
            # They do not wait for a window: with only bad or late lines, none would ever close.
            write = beam.FlatMap(_write_rejects, self.folder, self.format, lag)
            notes["rejects"] = self.logs.rejects | "Write rejects" >> write
            notes["tallies"] = self.logs.tallies
        account = _Account(self.folder, names, self.budget, self.window, lag)
        together = [_as_notes(each, name) for name, each in notes.items()] | beam.Flatten()
        return declare(together, _NOTE) | "Account" >> beam.ParDo(account)


_NOTE = beam.typehints.Tuple[int, Any]


def _as_notes(notes: PCollection, name: str) -> PCollection:
    notes |= f"Unwindow {name}" >> beam.WindowInto(GlobalWindows())
    return notes | f"Note {name}" >> beam.Map(_under_one_key).with_output_types(_NOTE)


def _under_one_key(note: Any) -> Any:
    return 0, note


def _write_window(group: Any, folder: OutputFolder, table: Table, format: str, lag: int) -> Written:
    end, batches = group
    return write_window(folder, table, batches, end - lag, format)


def _write_rejects(
    rejects: pl.DataFrame,
    folder: OutputFolder,
    format: str,
    lag: int,
    timestamp: Any = beam.DoFn.TimestampParam,
) -> Iterator[Written]:
    return write_rejects(folder, rejects, max(timestamp.micros - lag, 0), format)


_LEDGER = userstate.ReadModifyWriteStateSpec("ledger", StateCoder())
_COMPLETE = userstate.TimerSpec("complete", TimeDomain.WATERMARK)
_STATE, _TIMER = beam.DoFn.StateParam(_LEDGER), beam.DoFn.TimerParam(_COMPLETE)


class _Account(beam.DoFn):
    """The totals are checkpointed state, so lines that are read again count once."""

    def __init__(
        self, folder: OutputFolder, tables: list[str], budget: Budget, window: timedelta, lag: int
    ) -> None:
        self._folder, self._tables, self._budget = folder, tables, budget
        self._window, self._lag = window, lag

    def start_bundle(self) -> None:
        self._changed: RunningAccount | None = None

    def process(
        self,
        keyed: Any,
        timestamp: Any = beam.DoFn.TimestampParam,
        state: Any = _STATE,
        timer: Any = _TIMER,
    ) -> None:
        note, ledger = keyed[1], state.read() or RunningAccount()
        if isinstance(note, Written):
            ledger.rows[note.table] += note.rows
            if note.closed > ledger.closing:
                ledger.closing = note.closed
                # Once the watermark is past the window here, its other parts have been written.
                timer.set(Timestamp(micros=note.closed + self._lag - MILLISECOND))
        else:
            window = (timestamp.micros - self._lag) // micros(self._window)
            ledger.charge(note, window, self._budget)
        state.write(ledger)
        self._changed = ledger

    @userstate.on_timer(_COMPLETE)
    def _complete(self, time: Any = beam.DoFn.TimestampParam, state: Any = _STATE) -> Iterator[Any]:
        ledger = self._changed = state.read()
        ledger.complete(time.micros + MILLISECOND - self._lag, self._window)
        state.write(ledger)
        yield ledger.summary(self._tables)

    def finish_bundle(self) -> None:
        if self._changed:
            summary_file(self._folder.root).write(self._folder, self._changed.summary(self._tables))

    def teardown(self) -> None:
        summary_file(self._folder.root).flush()
