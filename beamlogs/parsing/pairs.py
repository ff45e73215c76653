"""logfmt: lines of `key=value` pairs. They are rewritten as JSON, and then read as that is."""

import polars as pl

from ..formats.layouts import QUOTED
from .lines import Numbers

_KEY = r'[^\s="\\]+'
_PAIR = rf'{_KEY}=(?:"{QUOTED}"|[^\s"]*)'
# A key with no value is a flag. A line that starts with one is more likely a sentence.
_LINE = rf"^{_PAIR}[ \t]+{_PAIR}(?:[ \t]+(?:{_PAIR}|{_KEY}))*\s*$"


def as_json(text: pl.Series, rows: Numbers) -> tuple[pl.Series, Numbers]:
    """An object for each line that is in logfmt, and the rows of those lines."""
    fits = text.str.contains(_LINE)
    if not fits.any():
        return text.clear(), rows[:0]
    parts = pl.element().str.splitn("=", 2).struct
    key, value = parts[0], parts[1].fill_null("true")
    bare = '"' + value.str.replace_all("\\", "\\\\", literal=True) + '"'
    quoted = pl.when(value.str.starts_with('"')).then(value).otherwise(bare)
    member = '"' + key + '":' + quoted.str.replace_all("\t", r"\t", literal=True)
    members = text.filter(fits).str.extract_all(f"{_PAIR}|{_KEY}").list.eval(member)
    return "{" + members.list.join(",") + "}", rows[fits.to_numpy()]
