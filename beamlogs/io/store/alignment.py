"""Find a run of records among stored ones, though their offsets have moved.

Two records are the same only as part of a run: they are equal, their neighbours are too, and all
have moved by one shift. A run counts if it is what a cut leaves, so it starts where one of the two
logs starts and ends where one of them ends. A line that two servers both log is no such run.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...model.tables import EVENTS
from ...parsing.lines import Numbers
from ..new_text.known import KnownLog

PRINTS = {
    "source": pl.String,
    "offset": pl.Int64,
    "time": pl.Int64,
    # Digests of the whole record, and of its path or message alone.
    "print": pl.Int64,
    "subject": pl.Int64,
}
# An event is known by its start, as its stack trace may have been caught half written.
_MESSAGE_CHARACTERS = 200
# It spreads an offset over all bits.
_ODD = np.int64(0x5851F42D4C957F2D)
# Of a record that is stored more often than twice this, the first and last places are tried.
_PLACES_TRIED = 1000
_COMPARED_AT_ONCE = 1 << 12


def prints(table: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Only digests from one process, of rows with the same columns, can be compared."""
    # Releases differ in whom they take for the client of an event, or of a hit through a proxy.
    if table == EVENTS.name:
        line = pl.col("message").str.head(_MESSAGE_CHARACTERS).str.splitn("\n", 2).struct[0]
        rows, subject = rows.with_columns(message=line, client=None), "message"
    else:
        direct = pl.when(pl.col("forwarded_for").is_null()).then("client")
        rows, subject = rows.with_columns(client=direct), "path"
    names = sorted(set(rows.columns) - {"source", "offset", "ip"})
    return rows.select(
        "source",
        "offset",
        pl.col("time").dt.epoch("us"),
        print=pl.struct(names).hash().reinterpret(signed=True),
        subject=pl.col(subject).hash().reinterpret(signed=True),
    )


@dataclass(frozen=True)
class PrintedText:
    """The `prints` of a text's records, in its order."""

    rows: pl.DataFrame
    # The bytes of the text that they are of.
    start: int
    length: int
    # Whether its first record may stand anywhere in a stored log, and its last may be cut short.
    may_start_inside: bool = True
    is_cut: bool = False
    # Known logs that open like this are compared by their checksums.
    opening: int | None = None
    # The size of its header. An export that starts inside it has one of that size too.
    body: int = 0

    def starts_a_log(self, places: Numbers, room: Numbers) -> Numbers:
        """A stored log starts with a record if there is no room above that for the one before."""
        return (places < room) | (places == self.body)


@dataclass(frozen=True)
class Run:
    """The records from `first` up to `stop` are stored, with `shift` added to their offsets."""

    first: int
    stop: int
    shift: int
    # The known log that ends with them.
    log: KnownLog | None


class StoredPrints:
    def __init__(self, rows: pl.DataFrame, logs: Sequence[KnownLog]) -> None:
        self.rows = rows = rows.sort("print", "offset")
        self._prints, self._offsets = rows["print"].to_numpy(), rows["offset"].to_numpy()
        keys = self._prints + self._offsets * _ODD
        self._by_key = np.argsort(keys)
        self._keys = keys[self._by_key]
        self._logs: dict[str, list[KnownLog]] = defaultdict(list)
        for log in logs:
            self._logs[log.source].append(log)

    def has(self, own: pl.DataFrame) -> Numbers:
        """Whether each record is stored anywhere."""
        return _among(own["print"].to_numpy(), self._prints)

    def has_in_place(self, own: pl.DataFrame) -> Numbers:
        return _among(own["print"].to_numpy() + own["offset"].to_numpy() * _ODD, self._keys)

    def runs(self, own: PrintedText, is_enough: Callable[[Run], bool]) -> list[Run]:
        """`is_enough` judges a run of one line, however often repeated, which may be chance."""
        if not (own.rows.height and self.rows.height):
            return []
        digests, offsets = own.rows["print"].to_numpy(), own.rows["offset"].to_numpy()
        places = np.searchsorted(self._prints, digests).clip(max=len(self._prints) - 1)
        room = np.diff(offsets, prepend=own.start - 1)
        is_stored = self._prints[places] == digests
        opens = is_stored & own.starts_a_log(self._offsets[places], room)
        inside = int(not is_stored[0] and len(digests) > 1) if own.may_start_inside else -1
        found: list[Run] = []
        for first in sorted({*np.flatnonzero(opens).tolist(), inside} - {-1}):
            if found and first < found[-1].stop:
                continue
            chain = list(self._chain(own, first, first == inside, opens, room))
            while chain and not (chain[-1].log or chain[-1].stop == len(digests)):
                chain.pop()
            if chain and first == 1 and not opens[1]:
                chain = self._with_cut_first(own, chain)
            if chain and (
                len(np.unique(digests[chain[0].first : chain[-1].stop])) > 1 or is_enough(chain[-1])
            ):
                found += chain
        return found

    def _chain(
        self, own: PrintedText, first: int, is_inside: bool, opens: Numbers, room: Numbers
    ) -> Iterator[Run]:
        """Runs that follow one another, since a log may have been stored from several files."""
        while first < own.rows.height and (is_inside or opens[first]):
            digest, offset = own.rows["print"][first], own.rows["offset"][first]
            low, high = (np.searchsorted(self._prints, digest, side) for side in ("left", "right"))
            places = self._offsets[low:high]
            is_first = own.starts_a_log(places, room[first])
            places = np.unique(places if is_inside else places[is_first])
            if not len(places):
                return
            places = np.union1d(places[:_PLACES_TRIED], places[-_PLACES_TRIED:])
            stop, shifts = self._longest(own.rows, first, places - offset)
            tried = (self._run(own, first, stop, shift) for shift in shifts[::-1].tolist())
            run = max(tried, key=lambda run: (run.stop, bool(run.log)))
            yield run
            first, is_inside = run.stop, bool(run.log and run.log.is_continued)

    def _longest(self, rows: pl.DataFrame, first: int, shifts: Numbers) -> tuple[int, Numbers]:
        """Where the longest run from a record stops, and the shifts that give it."""
        digests, offsets = rows["print"].to_numpy(), rows["offset"].to_numpy()
        size = 1
        while first < len(digests):
            size = min(size * 4, _COMPARED_AT_ONCE)
            part = slice(first, first + size)
            fits = _among(digests[part] + (offsets[part] + shifts[:, None]) * _ODD, self._keys)
            if not (is_whole := fits.all(axis=1)).any():
                lengths = fits.argmin(axis=1)
                return first + int(lengths.max()), shifts[lengths == lengths.max()]
            first, shifts = first + size, shifts[is_whole]
        return len(digests), shifts

    def _run(self, own: PrintedText, first: int, stop: int, shift: int) -> Run:
        rows, last = own.rows, own.rows.slice(stop - 1, 1)
        key = (last["print"].to_numpy() + (last["offset"].to_numpy() + shift) * _ODD)[0]
        low, high = (np.searchsorted(self._keys, key, side) for side in ("left", "right"))
        # The stored log may end in the middle of the next record's line.
        bound = rows["offset"][stop + 1] - 1 if stop + 1 < rows.height else own.length
        ends = [
            log
            for source in self.rows["source"].gather(self._by_key[low:high])
            for log in self._logs[source]
            if last["offset"][0] < log.length - shift <= bound
            and (shift or first or log.opening != own.opening)
        ]
        if not ends and own.is_cut and stop == rows.height - 1:
            _, offset, time, *_ = rows.row(stop)
            stop += not self.rows.filter(offset=offset + shift, time=time).is_empty()
        end = (rows["offset"][stop] if stop < rows.height else own.length) + shift
        ends.sort(key=lambda log: (abs(log.length - end), not log.is_continued))
        return Run(first, stop, shift, ends[0] if ends else None)

    def _with_cut_first(self, own: PrintedText, chain: list[Run]) -> list[Run]:
        """A line that has lost its first bytes may still pass for a record."""
        _, offset, time, _, subject = own.rows.row(0)
        run = chain[0]
        above = self.rows.filter(pl.col("offset") < run.shift, time=time, subject=subject)
        is_cut = not offset and above.height
        return [Run(0, run.stop, run.shift, run.log), *chain[1:]] if is_cut else []


def _among(values: Numbers, ordered: Numbers) -> Numbers:
    if not len(ordered):
        return np.zeros(values.shape, bool)
    return ordered[np.searchsorted(ordered, values).clip(max=len(ordered) - 1)] == values
