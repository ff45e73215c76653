"""Write a condition as SQL that the compiler reads back, whatever text it holds."""

import re
from typing import Any

from ...formats.field_types import escape

# A longer value is known by its start, so that the condition still fits a command line.
_LONGEST = 1000


def equals(column: str, value: Any) -> str:
    """For text, a number, true or false, a date, a time or None."""
    name = identifier(column)
    if value is None:
        return f"{name} IS NULL"
    if isinstance(value, int | float):
        return f"{name} = {str(value).lower()}"
    text = str(value)
    if len(text) > _LONGEST or not text.isprintable():
        return _matches(name, text[:_LONGEST], "$" * (len(text) <= _LONGEST))
    return f"{name} = {quoted(text)}"


def starts(column: str, start: str) -> str:
    if len(start) > _LONGEST or not start.isprintable() or re.search(r"[%_\\]", start):
        return _matches(identifier(column), start[:_LONGEST], "")
    return f"{identifier(column)} LIKE {quoted(start + '%')}"


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(column: str) -> str:
    parts = column.split(".", 1) if column.startswith("extra.") else [column]
    return ".".join(p if _is_plain(p) else '"' + p.replace('"', '""') + '"' for p in parts)


def _is_plain(name: str) -> bool:
    # sqlglot takes a fifth of a second to load.
    import sqlglot

    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        return False
    try:
        parsed = sqlglot.parse_one(f"{name} = 1", dialect="postgres", into=sqlglot.exp.Condition)
    except sqlglot.errors.ParseError:
        return False
    return isinstance(parsed.this, sqlglot.exp.Column) and name.upper() != "SELECT"


def _matches(name: str, start: str, end: str) -> str:
    """A regex can spell what a terminal cannot show."""
    spelled = "".join(escape(c) if c.isprintable() else f"\\x{{{ord(c):x}}}" for c in start)
    return f"{name} ~ {quoted(f'^{spelled}{end}')}"
