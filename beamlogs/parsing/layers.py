"""Find the records of a block: in the lines as they stand, or else inside what wraps them.

Syslog and its like are carriers: their message may be a line in another format, which then wins.
So does the message of any event, if it is a request.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from ..formats import times
from ..formats.entries import Format
from ..formats.field_types import FIELD_TYPES
from ..model.options import ParseOptions
from . import bundles, pairs, partial_lines, rails, unmatched, wrappers
from .fields import Fields
from .folding import Folding
from .inner import as_block, is_indented, placed, readable, with_time
from .leftovers import Leftovers
from .lines import Lines, Numbers
from .matching import Matcher

# What a message must hold to be worth trying as a request, and as a line that a shipper sent.
_REQUEST = '(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)[ "]'
_SHIPPED = rf'^(?:\{{"|\[?{times.DATE}|{times.SYSLOG})'
# Lines that make sense only with the record above them.
_NO_START = f" last message repeated [0-9]|{rails.IN_REQUEST}"


class Layers:
    def __init__(self, formats: Sequence[Format], options: ParseOptions, quick: bool) -> None:
        def matcher(chosen: list[Format]) -> Matcher | None:
            return Matcher(chosen, options, quick) if chosen else None

        plain = [f for f in formats if not f.fold and not f.leftovers]
        self._bare = matcher([f for f in plain if not f.carrier and not f.pairs])
        self._pairs = matcher([f for f in plain if f.pairs])
        self._carriers = matcher([f for f in plain if f.carrier])
        self._foldings = [Folding(f, options) for f in formats if f.fold]
        self._leftovers = Leftovers(formats, options, quick)
        self._is_single = len(formats) == 1

    def match(self, lines: Lines, states: Numbers) -> Iterator[Fields]:
        """The fields of the records, a layout at a time. `states` learns of the joined lines."""
        for fields in self._all(lines, states, whole=True):
            yield rails.completed(fields, lines) if fields.layout.format == rails.FORMAT else fields

    def first_record(self, lines: Lines) -> int | None:
        """The row of the first line that starts a record, whatever stands above the block."""
        # Each range of a file asks twice, and mostly it is the first line.
        may_start = not re.search(_NO_START, lines.data.partition(b"\n")[0].decode())
        if self._bare and may_start and self._bare.first_record(lines) == 0:
            return 0
        starts = ~lines.text(np.arange(lines.count)).str.contains(_NO_START).to_numpy()
        found = self._all(lines, np.zeros(lines.count, np.int8), whole=False)
        return min((int(row) for f in found for row in f.rows[starts[f.rows]][:1]), default=None)

    def sure_starts(self, lines: Lines) -> Numbers | None:
        """The rows of the stamped records that need nothing above them, nor below the next.

        None if some lines may belong to a record that is not the last above them.
        """
        text = lines.text(np.arange(lines.count))
        free, states = np.ones(lines.count, bool), np.zeros(lines.count, np.int8)
        found = list(self._match(lines, free, states, wrappers.MOST_LAYERS, whole=False))
        is_apart = partial_lines.is_partial(text) | text.str.contains(_NO_START)
        if is_apart.any() or any(fields.layout.format == rails.FORMAT for fields in found):
            return None
        return np.concatenate([np.zeros(0, int), *(each.rows for each in found if "time" in each)])

    def _all(self, lines: Lines, states: Numbers, whole: bool) -> Iterator[Fields]:
        free = np.ones(lines.count, bool)
        found = list(self._match(lines, free, states, wrappers.MOST_LAYERS, whole))
        yield from found
        if free.any():
            for fields in self._leftovers.match(lines, free, states, found, whole):
                yield from _with_stamps(fields)

    def _match(
        self, lines: Lines, free: Numbers, states: Numbers, layers: int, whole: bool
    ) -> Iterator[Fields]:
        """The lines that it takes are `free` no more."""
        for fields in self._plain(lines, free, states, whole):
            is_tried = whole and layers and fields.layout.table == "events" and not self._is_single
            yield from self._reread(lines, fields, layers - 1) if is_tried else [fields]
        if layers and free.any() and (lines.first_bytes[free] == ord("{")).any():
            yield from self._unbundled(lines, free, layers - 1)
        wrapped_events = np.zeros(lines.count, bool)
        if layers and free.any():
            for fields in self._unwrapped(lines, free, states, layers - 1, whole):
                free[fields.rows] = False
                wrapped_events[fields.rows] = fields.layout.table == "events"
                yield from self._dated(lines, fields) if whole else [fields]
            free &= states != unmatched.JOINED
        if self._carriers and free.any():
            if wrapped_events.any() or not whole:
                free[_stack_traces(lines, free, wrapped_events if whole else None)] = False
            yield from self._carriers.match(lines, free)

    def _plain(self, lines: Lines, free: Numbers, states: Numbers, whole: bool) -> Iterator[Fields]:
        if self._bare:
            yield from self._bare.match(lines, free)
        heads = readable(lines, free & ~is_indented(lines))[0] if free.any() else None
        for folding in self._foldings:
            if heads is not None and folding.may_open(heads):
                left = readable(lines, free)
                for fields in (
                    folding.match(lines, *left, states) if whole else folding.starts(*left)
                ):
                    free[fields.rows] = False
                    yield fields
                free &= states != unmatched.JOINED
        if self._pairs and free.any():
            objects, rows = pairs.as_json(*readable(lines, free))
            for inner in self._pairs.match(as_block(objects)) if len(rows) else ():
                fields = placed(inner, rows)
                free[fields.rows] = False
                yield fields

    def _inside(
        self, text: pl.Series, states: Numbers, layers: int, whole: bool
    ) -> Iterator[Fields]:
        return self._match(as_block(text), np.ones(len(text), bool), states, layers, whole)

    def _reread(self, lines: Lines, events: Fields, layers: int) -> Iterator[Fields]:
        """The events, but for those whose message is a request, or a whole line in an envelope."""
        messages, is_json = events.logged("message"), "other_members" in events
        tried = messages.str.contains(f"{_REQUEST}|{_SHIPPED}" if is_json else _REQUEST)
        if not tried.any():
            yield events
            return
        places, left = tried.arg_true().to_numpy(), np.ones(len(events.rows), bool)
        messages, rows = messages.gather(places), events.rows.take(places)
        around = wrappers.less_message(lines.text(rows), messages)
        states = np.zeros(len(rows), np.int8)
        for inner in self._inside(wrappers.as_line(messages), states, layers, True):
            if inner.layout.table == "hits" or (is_json and "time" in inner):
                own = places.take(inner.rows)
                fields, left[own] = placed(inner, rows, around), False
                if "time" in events and _lacks_date(fields).all():
                    stamps = partial(events.take(own).logged, "time")
                    fields = with_time(fields, stamps, events.layout.types["time"])
                yield fields
        if left.any():
            yield events.take(np.flatnonzero(left))

    def _unbundled(self, lines: Lines, free: Numbers, layers: int) -> Iterator[Fields]:
        """A bundle is taken only if all its records are, so that none is lost in silence."""
        records, rows = bundles.opened(*readable(lines, free))
        if not len(rows):
            return
        block, states = as_block(records), np.zeros(len(rows), np.int8)
        found = list(self._match(block, np.ones(len(rows), bool), states, layers, True))
        left = states != unmatched.JOINED
        for fields in found:
            left[fields.rows] = False
        # Here the lines of a stack trace are events of their own.
        found += self._carriers.match(block, left) if self._carriers else ()
        for fields in found:
            kept = fields.take(np.flatnonzero(~np.isin(rows.take(fields.rows), rows[left])))
            if len(kept.rows):
                free[rows.take(kept.rows)] = False
                yield placed(kept, rows)

    def _unwrapped(
        self, lines: Lines, free: Numbers, states: Numbers, layers: int, whole: bool
    ) -> Iterator[Fields]:
        """Lines that are in a format once their wrapping is off. They are parsed as a new block."""
        text, rows = readable(lines, free)
        wrapped = wrappers.is_wrapped(text)
        if not wrapped.any():
            return
        text, rows = text.filter(wrapped), rows[wrapped.to_numpy()]
        prefixes, inner = wrappers.unwrap(text)
        inner, firsts = partial_lines.join(text, inner, lines, rows)
        kept = (firsts == rows) & ~inner.str.contains(wrappers.DIRECTIVE).to_numpy()
        if not kept.any():
            return
        prefixes, starts = prefixes.filter(kept), rows[kept]
        inner_states, taken = np.zeros(len(starts), np.int8), np.zeros(lines.count, bool)
        for found in self._inside(inner.filter(kept), inner_states, layers, whole):
            fields = placed(found, starts, prefixes)
            taken[fields.rows] = True
            yield fields
        joined = starts[inner_states == unmatched.JOINED]
        taken[joined], states[joined] = True, unmatched.JOINED
        states[rows[(firsts != rows) & taken.take(firsts)]] = unmatched.JOINED

    def _dated(self, lines: Lines, inner: Fields) -> Iterator[Fields]:
        """A carried line with no date of its own takes its carrier's time."""
        undated = np.zeros(lines.count, bool)
        undated[inner.rows] = _lacks_date(inner)
        left = np.ones(len(inner.rows), bool)
        for carrier in self._carriers.match(lines, undated) if self._carriers else ():
            if "time" in carrier:
                carried = np.isin(inner.rows, carrier.rows)
                left &= ~carried
                stamps = partial(carrier.logged, "time")
                yield with_time(
                    inner.keep(pl.Series(carried)), stamps, carrier.layout.types["time"]
                )
        if left.any():
            yield from _with_stamps(inner.keep(pl.Series(left)))


def _lacks_date(fields: Fields) -> Numbers:
    if "time" in fields and not fields.layout.types["time"].may_lack_date:
        return np.zeros(len(fields.rows), bool)
    return times.is_clock(fields.logged("time")).fill_null(True).to_numpy()


def _with_stamps(fields: Fields) -> Iterator[Fields]:
    """The lines that have no date take the stamp of their container or their shipper."""
    taken = _lacks_date(fields)
    if taken.any():
        stamps = wrappers.stamp_in(fields.logged("prefix"))
        taken = taken & stamps.is_not_null().to_numpy()
        if taken.any():
            dated = fields.keep(pl.Series(taken))
            yield with_time(dated, partial(stamps.filter, taken), FIELD_TYPES["any_time"])
    if not taken.all():
        yield fields.keep(pl.Series(~taken))


def _stack_traces(lines: Lines, free: Numbers, events: Numbers | None) -> Numbers:
    """The carried lines that continue one of the events. With no events given, all that might."""
    text, rows = readable(lines, free)
    rows = rows[wrappers.innermost(text).str.contains(unmatched.STACK_TRACE).to_numpy()]
    if events is None:
        return rows
    rows = rows[rows > 0]
    senders, senders_above = (wrappers.sender(lines.text(each)) for each in (rows, rows - 1))
    same_file = lines.run_numbers.take(rows) == lines.run_numbers.take(rows - 1)
    rows = rows[senders.eq_missing(senders_above).to_numpy() & same_file]
    others = np.setdiff1d(np.arange(lines.count), rows, assume_unique=True)
    above = others.take(np.searchsorted(others, rows) - 1)
    return rows[events.take(above)]
