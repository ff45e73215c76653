"""Lines that are JSON objects.

They are cut with regexes, since a JSON reader fails a whole block for one bad line, and nginx
writes lines that are not quite JSON.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from ..formats.decoding import unescape_json
from ..formats.layouts import QUOTED, JsonLayout
from ..model.options import ParseOptions
from .fields import Fields
from .lines import Numbers

# A regex cannot count brackets. An object that nests deeper than this is rejected.
_DEEPEST = 24
_STRING = f'"{QUOTED}"'
_NESTED = (
    rf'[\[{{](?:[^"\[\]{{}}]|{_STRING}|' * (_DEEPEST - 1)
    + rf'[\[{{](?:[^"\[\]{{}}]|{_STRING}'
    + r")*[\]}]" * _DEEPEST
)
_MEMBER = rf'{_STRING}[ \t]*:[ \t]*(?:{_STRING}|{_NESTED}|[^ \t,"\[\]{{}}]*)'
_OBJECT = rf"^[ \t]*\{{(?:[ \t]*{_MEMBER}[ \t]*,?)*\}},?\s*$"
_BARE_VALUE = rf'^({_STRING}[ \t]*:)[ \t]*(-?|0[0-9]+|[^"\[{{ \t0-9tfn-].*)$'


class _Members:
    """The keys and values of many objects, as one long table."""

    def __init__(self, objects: pl.Series, keys: Collection[str]) -> None:
        self._count = len(objects)
        opened = {key[:at] for key in keys for at, letter in enumerate(key) if letter == "."}
        tables = [_split(pl.DataFrame({"text": objects, "above": ""}).with_row_index("row"))]
        is_opened = pl.col("key").is_in(opened) & _value(pl.col("rest")).str.starts_with("{")
        while (inner := tables[-1].filter(is_opened)).height:
            tables[-1] = tables[-1].filter(~is_opened)
            tables.append(_split(inner.select("row", text="rest", above=pl.col("name") + ".")))
        self._table = pl.concat(tables, rechunk=True).with_row_index()
        wanted = self._table.select("index", "row", "key").filter(pl.col("key").is_in(keys))
        self._by_key = wanted.partition_by("key", as_dict=True)

    def find(self, keys: Sequence[str]) -> Numbers:
        """For each object, the index of the first of the keys that has a value, or -1."""
        found = np.full(self._count, -1)
        for key, _, test in (key.partition(" ~") for key in reversed(keys)):
            if (members := self._by_key.get((key.lower(),))) is not None:
                rest = self._table["rest"].gather(members["index"])
                members = members.filter(~rest.str.ends_with("null"))
                if test:
                    members = members.filter(self.values(members["index"]).str.contains(test))
                found[members["row"].to_numpy()] = members["index"].to_numpy()
        return found

    def values(self, indexes: Numbers | pl.Series) -> pl.Series:
        at = pl.lit(pl.Series(indexes))
        rest = pl.lit(self._table["rest"]).gather(pl.when(at >= 0).then(at))
        raw = pl.select(_value(rest)).to_series()
        # Caddy writes each header as a list.
        if (listed := raw.str.starts_with('["')).any():
            raw = raw.str.strip_chars("[]").str.replace_all('", ?"', ", ").zip_with(listed, raw)
        quoted = raw.str.starts_with('"').fill_null(False)
        if not quoted.any():
            return raw
        text = raw.str.strip_prefix('"').str.strip_suffix('"')
        return unescape_json(text).zip_with(quoted, raw)

    def others(self, objects: Numbers, used: Sequence[Numbers]) -> pl.Series:
        """The members that no field took, as the inside of a JSON object."""
        unused = np.ones(self._table.height + 1, bool)
        unused[np.concatenate(used)] = False
        # Such as "a":000 and "a":"\x22", which nginx writes and JSON does not allow.
        member = ('"' + pl.col("name") + '"' + pl.col("rest")).str.replace(_BARE_VALUE, '$1"$2"')
        member = member.str.replace_many(["\\\\", "\\x"], ["\\\\", "\\u00"])
        left = self._table.filter(unused[:-1]).select("row", text=member)
        joined = left.group_by("row").agg("text").with_columns(pl.col("text").list.join(","))
        text = pl.col("text")
        is_json = (
            pl.concat_str(pl.lit("{"), text, pl.lit("}")).str.json_path_match("$").is_not_null()
        )
        as_text = pl.struct(malformed=text).struct.json_encode().str.strip_chars("{}")
        joined = joined.with_columns(text=pl.when(is_json).then(text).otherwise(as_text))
        nulls = pl.Series(dtype=pl.String).clear(self._count)
        return nulls.scatter(joined["row"], joined["text"]).gather(objects)


def _split(objects: pl.DataFrame) -> pl.DataFrame:
    members = objects.with_columns(pl.col("text").str.extract_all(_MEMBER))
    parts = pl.col("text").str.splitn('"', 3).struct
    return (
        members.explode("text")
        .drop_nulls("text")
        .select("row", name=pl.col("above") + parts[1], rest=parts[2])
        .with_columns(key=pl.col("name").str.to_lowercase())
    )


def _value(rest: pl.Expr) -> pl.Expr:
    return rest.str.strip_chars_start(": \t")


def match(
    text: pl.Series, rows: Numbers, layouts: Sequence[JsonLayout], options: ParseOptions
) -> Iterator[Fields]:
    """The fields of the lines that are objects, by the first layout whose needs they meet."""
    if not layouts or not text.str.contains(r"^[ \t]*\{").any():
        return
    whole = text.str.contains(_OBJECT)
    if not whole.any():
        return
    keys = {k.partition(" ~")[0].lower() for e in layouts for ks in e.keys.values() for k in ks}
    members, rows = _Members(text.filter(whole), keys), rows[whole.to_numpy()]
    free = np.ones(len(rows), bool)
    for each in layouts:
        fits = free.copy()
        for need in each.needs:
            if fits.any():
                fits &= members.find([k for name in need.split("|") for k in each.keys[name]]) >= 0
        if fits.any():
            free &= ~fits
            found = {name: members.find(keys)[fits] for name, keys in each.keys.items()}
            cutters = {n: partial(members.values, at) for n, at in found.items() if at.max() >= 0}
            others = partial(members.others, np.flatnonzero(fits), list(found.values()))
            yield Fields(each.layout, rows[fits], {**cutters, "other_members": others}, options)
