"""Lines that are JSON objects: which layout each is in, and which members are its fields."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np
import polars as pl

from ..formats.layouts import SIGNS, JsonLayout
from ..formats.meanings import keys_by_meaning, meanings_of
from ..model.options import ParseOptions
from . import unmatched
from .cuts import Cut
from .fields import Fields
from .json_members import EVERY, Members, ReadMembers, ScannedMembers
from .lines import Lines, Numbers, pick

_STRING = r'"(?:[^"\\]|\\.)*"'
_BARE_VALUE = rf'^({_STRING}[ \t]*:)[ \t]*(-?|0[0-9]+|[^"\[{{ \t0-9tfn-].*)$'
# Only a line with this is worth opening to any depth. Inside an envelope, the quote is escaped.
_STATUS = r'(?i-u)(?:status|code|response)" ?: ?"?[1-5][0-9]{2}'
_FEW_TEXTS = 32
# By a line's first byte. Copying may have left a byte order mark or NULs.
_MAY_OPEN = np.isin(np.arange(256), list(b"{ \t\0\xef"))


class JsonMatcher:
    def __init__(self, layouts: Sequence[JsonLayout], options: ParseOptions, scans: bool) -> None:
        self._layouts = [each for each in layouts if each.by_meaning != "deep"]
        self._deep = [each for each in layouts if each.by_meaning == "deep"]
        self._options, self._scans = options, scans
        keys = (key for each in self._layouts for keys in each.keys.values() for key in keys)
        self._wanted = {key.partition(" ~")[0].lower() for key in keys}
        self._opened = {
            key[:at] for key in self._wanted for at, letter in enumerate(key) if letter == "."
        }

    def match(self, lines: Lines, rows: Numbers) -> Iterator[Fields]:
        """The fields of the lines that are objects, by the first layout whose needs they meet."""
        if not (self._layouts or self._deep):
            return
        for members in self._members(lines, rows, self._wanted, self._opened):
            free = np.ones(len(members.rows), bool)
            found = list(self._fields(members, self._layouts, free))
            if self._deep:
                found = self._with_requests(lines, members, found, free)
            yield from (fields for fields in found if len(fields.rows))

    def _members(
        self, lines: Lines, rows: Numbers, wanted: Collection[str], opened: Collection[str]
    ) -> Iterator[Members]:
        if self._scans:
            plain = rows[(lines.is_plain & (lines.first_bytes == ord("{"))).take(rows)]
            if len(plain):
                objects = Cut(lines.data, lines.spans.take(plain))
                yield (members := ScannedMembers(objects, plain, wanted, opened))
                left = np.ones(lines.count, bool)
                left[members.rows] = False
                rows = rows[left.take(rows)]
        rows = rows[_MAY_OPEN.take(lines.first_bytes.take(rows))]
        if not len(rows):
            return
        text = lines.text(rows)
        opens = text.str.contains(r"^[ \t]*\{").to_numpy()
        if opens.any():
            opens = opens & ~unmatched.is_unreadable(lines, rows, text)
            yield ReadMembers(text.filter(opens), rows[opens], wanted, opened)

    def _with_requests(
        self, lines: Lines, members: Members, found: list[Fields], free: Numbers
    ) -> list[Fields]:
        """The lines that no layout took, or an application's, are sought through at any depth."""
        is_event = np.zeros(lines.count, bool)
        for fields in found:
            is_event[fields.rows] = fields.layout.table == "events"
        tried = free | is_event.take(members.rows)
        if tried.any() and not any("status" in meanings_of(name) for name in members.names):
            tried &= members.may_nest()
        if not tried.any():
            return found
        rows = members.rows[tried]
        rows = rows[lines.text(rows).str.contains(_STATUS).to_numpy()]
        requests, is_hit = [], np.zeros(lines.count, bool)
        for deep in self._members(lines, rows, [EVERY], [EVERY]):
            for fields in self._fields(deep, self._deep, np.ones(len(deep.rows), bool)):
                requests.append(
                    fields.keep(_was_served(fields) | pl.Series(~is_event[fields.rows]))
                )
                is_hit[requests[-1].rows] = True
        return [*requests, *(each.take(np.flatnonzero(~is_hit[each.rows])) for each in found)]

    def _fields(
        self, members: Members, layouts: Sequence[JsonLayout], free: Numbers
    ) -> Iterator[Fields]:
        """The objects that it takes are `free` no more."""
        find = _Finder(members)
        for each in layouts:
            keys = _with_meanings(each, members) if each.by_meaning == "deep" else each.keys
            needs = [[k for name in n.split("|") for k in keys.get(name, ())] for n in each.needs]
            if not free.any() or not all(map(find.has_any, needs)):
                continue
            fits = np.logical_and.reduce([free, *(find(own) >= 0 for own in needs)])
            if not fits.any():
                continue
            free &= ~fits
            if each.by_meaning == "fill":
                keys = _with_meanings(each, members)
                find = find.renewed()
            places = np.flatnonzero(fits)
            found = {n: pick(find(own), places) for n, own in keys.items() if find.has_any(own)}
            cutters: dict[str, Callable[[], pl.Series]] = {
                name: members.values(at) for name, at in found.items() if at.max() >= 0
            }
            used = [at for name, at in found.items() if name not in SIGNS]
            cutters["other_members"] = partial(_others, members, places, used)
            yield Fields(each.layout, members.rows[fits], cutters, self._options)


def _with_meanings(layout: JsonLayout, members: Members) -> Mapping[str, Sequence[str]]:
    """The layout's own keys, and after them those others that mean the same."""
    own = {key.partition(" ~")[0].lower() for keys in layout.keys.values() for key in keys}
    keys = dict(layout.keys)
    for field, more in keys_by_meaning(n for n in members.names if n.lower() not in own).items():
        # A producer that has its own name for a field that it must have uses no other.
        if field not in layout.keys or field not in layout.needs:
            # Its own duration has its own unit.
            field = "_duration_ms" if field == "duration_ms" else field
            keys[field] = [*keys.get(field, ()), *more]
            for key in more:
                members.want(key.partition(" ~")[0])
    return keys


def _was_served(fields: Fields) -> pl.Series:
    """An event may only mention a path, or tell of a request that its program sent."""
    has = {name: fields.logged(name).is_not_null() for name in ("method", "request", "client")}
    is_local = fields.logged("target").str.starts_with("/").fill_null(True)
    return (has["method"] | has["request"]) & (is_local | has["client"])


class _Finder:
    """For each object, the member with the first of some keys that it has, or -1."""

    def __init__(self, members: Members) -> None:
        self._members = members
        self._spellings = defaultdict(list)
        for name in members.named:
            self._spellings[name.lower()].append(name)
        self._passing: dict[tuple[str, str], Numbers] = {}
        self._texts: dict[str, tuple[pl.Series, Numbers | slice]] = {}
        self._found: dict[tuple[tuple[str, str], ...], Numbers] = {}

    def renewed(self) -> "_Finder":
        """For members of which more are wanted now."""
        finder = _Finder(self._members)
        finder._passing, finder._found, finder._texts = self._passing, self._found, self._texts
        return finder

    def has_any(self, keys: Sequence[str]) -> bool:
        return any(key.partition(" ~")[0].lower() in self._spellings for key in keys)

    def __call__(self, keys: Sequence[str]) -> Numbers:
        tests = [key.partition(" ~")[::2] for key in keys]
        # Any key as it is spelled comes before one in another case.
        names = [(key, test) for key, test in tests if key in self._members.named] + [
            (name, test)
            for key, test in tests
            for name in sorted(self._spellings.get(key.lower(), ()))
            if name != key
        ]
        if (known := tuple(names)) not in self._found:
            each = [self._passing_members(*name) for name in reversed(names)]
            self._found[known] = self._members.by_object(each)
        return self._found[known]

    def _passing_members(self, name: str, test: str) -> Numbers:
        indexes = self._members.named[name]
        if test and len(indexes) and (name, test) not in self._passing:
            if name not in self._texts:
                values = self._members.values(indexes.astype(np.int64))
                # A status has few values, and each need be tested only once.
                few, codes = (
                    values.dictionary() if isinstance(values, Cut) else (values, slice(None))
                )
                self._texts[name] = few(), codes
            texts, codes = self._texts[name]
            passes = _fit(texts, test)
            self._passing[name, test] = indexes if passes.all() else indexes[passes[codes]]
        return self._passing.get((name, test), indexes)


def _fit(texts: pl.Series, test: str) -> Numbers:
    if len(texts) > _FEW_TEXTS or texts.estimated_size() > _FEW_TEXTS**2:
        return texts.str.contains(test).to_numpy()
    return np.array([_fits(text, test) for text in texts.to_list()], bool)


@lru_cache(1 << 10)
def _fits(text: str, test: str) -> bool:
    """Every block asks about the same few, and a query takes as long as a thousand lines."""
    return pl.Series([text]).str.contains(test).item()


def _others(members: Members, objects: Numbers, used: Sequence[Numbers]) -> pl.Series:
    """The members of some objects that no field took, as the inside of a JSON object."""
    asked = np.zeros(len(members.rows), bool)
    asked[objects] = True
    unused = np.append(asked.take(members.objects), False)
    unused[np.concatenate(used)] = False
    indexes = np.flatnonzero(unused)
    # Such as "a":000, which nginx writes and JSON does not allow.
    member = ('"' + pl.col("name") + '"' + pl.col("rest")).str.replace(_BARE_VALUE, '$1"$2"')
    left = members.texts(indexes).select(row=members.objects.take(indexes), text=member)
    joined = left.group_by("row").agg("text").with_columns(pl.col("text").list.join(","))
    text = pl.col("text")
    is_json = pl.concat_str(pl.lit("{"), text, pl.lit("}")).str.json_path_match("$").is_not_null()
    as_text = pl.struct(malformed=text).struct.json_encode().str.strip_chars("{}")
    joined = joined.with_columns(text=pl.when(is_json).then(text).otherwise(as_text))
    nulls = pl.Series(dtype=pl.String).clear(len(members.rows))
    return nulls.scatter(joined["row"], joined["text"]).gather(objects)
