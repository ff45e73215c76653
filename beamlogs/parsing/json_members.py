"""The members of lines that are JSON objects, as one long table: by the scanner, or in Python."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import polars as pl

from ..engine.native import scanner
from ..formats.decoding import unescape_json, unescape_one
from .cuts import MISSING, Cut
from .lines import Numbers

# In `wanted` and `opened`: every name, and every object that is not too deep.
EVERY, _MOST_DOTS = "*", 7
_BLANK = " \t\r"
_ESCAPE = re.compile(r"((?:\\x[0-9A-Fa-f]{2})+)|\\.")
# nginx writes a variable with no quotes as it is: as 000, as a dash, or as nothing.
_BARE = re.compile(r'[^ \t\r,"\[\]{}]*')
_BRACKETS = re.compile(r'"[^"]*"|([\[{])|([\]}])')
_DECODER = json.JSONDecoder(strict=False, parse_int=len, parse_float=len)


class Members(ABC):
    """`wanted` and `opened` are in lower case. A member of an opened object is `outer.inner`."""

    # The rows of the lines that are objects.
    rows: Numbers
    # For each object, the index of its first member, and then the number of all members.
    firsts: Numbers
    # By name as it is spelled: the members that are wanted and not null.
    named: dict[str, Numbers]
    # Wanted or not.
    names: list[str]

    @cached_property
    def objects(self) -> Numbers:
        """For each member, the index of its object in `rows`."""
        return np.arange(len(self.rows)).repeat(np.diff(self.firsts))

    def want(self, name: str) -> None:
        """Add one of `names` to `named`."""
        if name not in self.named:
            indexes = self._called(name)
            rests = self.texts(indexes)["rest"].str.strip_chars_start(f":{_BLANK}")
            self.named[name] = indexes[(rests != "null").to_numpy()]

    def by_object(self, choices: Sequence[Numbers]) -> Numbers:
        """For each object, the last of these members that it has, or -1."""
        # Mostly each has the last choice, and only once.
        last, firsts = choices[-1] if choices else (), self.firsts
        if len(last) == len(self.rows) and ((firsts[:-1] <= last) & (last < firsts[1:])).all():
            return np.asarray(last, np.int64)
        found = np.full(len(self.rows), -1)
        for indexes in choices:
            found[self.objects.take(indexes)] = indexes
        return found

    @abstractmethod
    def _called(self, name: str) -> Numbers: ...

    def may_nest(self) -> Numbers:
        """Whether each object may hold another that is not opened."""
        return np.ones(len(self.rows), bool)

    @abstractmethod
    def texts(self, indexes: Numbers) -> pl.DataFrame:
        """The `name` of some members, and the `rest`: their colon and value as logged."""

    @abstractmethod
    def values(self, indexes: Numbers) -> Callable[[], pl.Series]:
        """A cutter of their values as text. The index -1 gives null."""


class ScannedMembers(Members):
    """Of strict JSON only."""

    def __init__(
        self, lines: Cut, rows: Numbers, wanted: Collection[str], opened: Collection[str]
    ) -> None:
        found = scanner.members(lines.data, lines.spans, list(wanted), list(opened))
        self.rows = rows.take(found.lines)
        self.firsts = np.append(found.firsts, np.uint32(len(found.codes)))
        self.named = {}
        for name, indexes in found.named:
            # "a.b" and "a": {"b"} have one name.
            earlier = self.named.get(name)
            self.named[name] = indexes if earlier is None else np.union1d(earlier, indexes)
        self._found, self._rests = found, Cut(lines.data, found.rests)
        self._any_encoded = found.values.max(initial=0) == MISSING
        self.names = found.names

    def _called(self, name: str) -> Numbers:
        codes = [code for code, each in enumerate(self.names) if each == name]
        return np.flatnonzero(np.isin(self._found.codes, codes, kind="sort"))

    def may_nest(self) -> Numbers:
        nests = np.zeros(len(self.rows), bool)
        if self._any_encoded:
            nests[self.objects[self._found.values == MISSING]] = True
        return nests

    def texts(self, indexes: Numbers) -> pl.DataFrame:
        codes = self._found.codes.take(indexes)
        names = pl.Series(self._found.names, dtype=pl.String)
        return pl.DataFrame({"name": names.gather(codes), "rest": self._rests[indexes]()})

    def values(self, indexes: Numbers) -> Callable[[], pl.Series]:
        def cut(spans: Numbers) -> Cut:
            def picked() -> Numbers:
                some = spans.take(indexes)
                some[indexes < 0] = MISSING
                return some

            return Cut(self._rests.data, picked)

        plain = cut(self._found.values)
        if not (self._any_encoded and ((plain.spans == MISSING) & (indexes >= 0)).any()):
            return plain

        def decode() -> pl.Series:
            texts, codes = cut(self._found.rests).dictionary()
            return _values(texts()).gather(codes)

        return decode


class ReadMembers(Members):
    """Line by line, as a reader of many fails them all for one. It takes nginx's near JSON too."""

    def __init__(
        self, lines: pl.Series, rows: Numbers, wanted: Collection[str], opened: Collection[str]
    ) -> None:
        members: list[tuple[str, str]] = []
        counts = np.full(len(rows), -1)
        for index, line in enumerate(lines.to_list()):
            with suppress(ValueError, IndexError, RecursionError):
                members += (own := _members_of(line, opened))
                counts[index] = len(own)
        self.rows = rows[counts >= 0]
        self.firsts = np.append(0, counts[counts >= 0].cumsum())
        self._table = pl.DataFrame(members, {"name": pl.String, "rest": pl.String}, orient="row")
        present = self._table.with_row_index().filter(
            pl.col("name").str.to_lowercase().is_in(list(wanted)) | (EVERY in wanted),
            pl.col("rest").str.strip_chars_start(f":{_BLANK}") != "null",
        )
        parts = present.partition_by("name")
        self.named = {part["name"][0]: part["index"].to_numpy() for part in parts}
        self.names = self._table["name"].unique().to_list()

    def _called(self, name: str) -> Numbers:
        return (self._table["name"] == name).arg_true().to_numpy().astype(np.int64)

    def texts(self, indexes: Numbers) -> pl.DataFrame:
        return self._table[indexes]

    def values(self, indexes: Numbers) -> Callable[[], pl.Series]:
        return lambda: _values(self._table["rest"].gather(pl.Series(indexes).replace(-1, None)))


def _values(rests: pl.Series) -> pl.Series:
    raw = rests.str.strip_chars_start(f":{_BLANK}")
    # Caddy writes each header as a list.
    if raw.str.starts_with('["').any():
        listed = raw.str.contains(r'^\["(?:[^"\\]|\\.|", ?")*"\]$').fill_null(False)
        raw = raw.str.strip_chars("[]").str.replace_all('", ?"', ", ").zip_with(listed, raw)
    quoted = raw.str.starts_with('"').fill_null(False)
    if not quoted.any():
        return raw
    text = raw.str.strip_prefix('"').str.strip_suffix('"')
    return unescape_json(text).zip_with(quoted, raw)


def _members_of(line: str, opened: Collection[str]) -> list[tuple[str, str]]:
    bare = line
    if "\\" in line:
        line = _ESCAPE.sub(_as_json_escape, line) if "\\x" in line else line
        # With these escapes blanked, every string ends at the next quote.
        bare = line.replace("\\\\", "__").replace('\\"', "__")
    members: list[tuple[str, str]] = []
    end = _read_object(line, bare, line.index("{"), "", opened, members)
    if line[end:].removeprefix(",").strip():
        raise ValueError("text after the object")
    return members


def _as_json_escape(escape: re.Match[str]) -> str:
    """Without `escape=json`, nginx writes each byte of a character as \\xNN."""
    if not escape[1]:
        return escape[0]
    return json.dumps(unescape_one(escape[1]), ensure_ascii=False)[1:-1]


def _read_object(
    line: str, bare: str, at: int, outer: str, opened: Collection[str], members: list
) -> int:
    """Add the members of the object that starts at `at`, and give the place after it."""
    at += 1
    while True:
        while bare[at] in _BLANK:
            at += 1
        if bare[at] == "}":
            return at + 1
        rest = bare.index('"', at + 1) + 1
        colon = bare.index(":", rest)
        if bare[at] != '"' or (colon > rest and bare[rest:colon].strip(_BLANK)):
            raise ValueError("no key")
        name, at = outer + line[at + 1 : rest - 1], colon + 1
        while bare[at] in _BLANK:
            at += 1
        if bare[at] == "{" and (
            name.lower() in opened or (EVERY in opened and name.count(".") < _MOST_DOTS)
        ):
            at = _read_object(line, bare, at, f"{name}.", opened, members)
        else:
            at = bare.index('"', at + 1) + 1 if bare[at] == '"' else _end_of_value(bare, at)
            members.append((name, line[rest:at]))
        while bare[at] in _BLANK:
            at += 1
        at += bare[at] == ","


def _end_of_value(bare: str, at: int) -> int:
    if bare[at] not in "[{":
        return _BARE.match(bare, at).end()  # type: ignore[union-attr]
    try:
        return _DECODER.raw_decode(bare, at)[1]
    except ValueError:
        # Near JSON ends where its brackets do.
        depth = 0
        for mark in _BRACKETS.finditer(bare, at):
            depth += bool(mark[1]) - bool(mark[2])
            if not depth:
                return mark.end()
        raise
