"""A message's shape: its first line, with all that is surely a value masked."""

import numpy as np
import polars as pl
import pyarrow as pa

from .traces import origin_of

WILDCARD = "<*>"
# Between the masked first line of a stack trace and its origin.
ORIGIN = "\n"
_LONGEST_LINE, _LONGEST_SHAPE = 4000, 1000

# After this one pass few messages are distinct. It spares a lone digit, as in S3.
_NUMBER = r"[0-9][0-9a-fA-F.:-]*[0-9]"

_MASK = r"<\*>"
_EDGE = r"(?-u:\b)"
_LETTER = "[A-Za-z0-9_]"
_JOINT = "(?:[.-]|~+)"
_HEAD, _TAIL = rf"(?:{_LETTER}+{_JOINT})*", rf"{_LETTER}*(?:{_JOINT}{_LETTER}+)*"
_PATH = r"""(?:[^\s"'<>()\[\]{},;]*[^\s"'<>()\[\]{},;:.])"""
_ENDINGS = (
    "com|org|net|edu|gov|io|local|localdomain|internal|lan|cn|de|uk|fr|jp|ru|"
    "log|txt|csv|json|xml|ya?ml|conf|html?|php|jar|gz|zip|tmp|pdf|png|jpe?g|exe|dll"
)
_CALENDAR = (
    "(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?|Jan(?:uary)?|Feb(?:ruary)?|"
    "Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|(?:Sep|Nov|Dec)(?:t?ember)?|Oct(?:ober)?"
)
_NAMES_BEFORE = rf"{_EDGE}(?:(?:{_CALENDAR}),?[ /-]+|[a-fA-F]{{2}}:)+{_MASK}"
# In this order: what a line must hold for the slower regex to be tried, that regex, and its mask.
# Each finds values by their spelling alone, so no other message bears on a shape.
_VALUES = (
    (r"\x1b", r"\x1b\[[0-9;]*m", ""),
    # URLs, mail addresses, Windows' paths and relative ones. Then absolute paths.
    (
        r"[/@\\]",
        rf"[A-Za-z][A-Za-z0-9+]*://{_PATH}?|[A-Za-z0-9_.+-]+@{_HEAD}{_LETTER}+"
        rf"|(?:{_EDGE}[A-Za-z]:|\\)\\{_PATH}|{_HEAD}{_LETTER}+/[A-Za-z0-9_-]*[/.]{_PATH}",
        WILDCARD,
    ),
    ("/", rf"(^|[^\w*<>/])[.~]*/{_PATH}", f"${{1}}{WILDCARD}"),
    # The letters that end a MAC address or an IPv6 address.
    ("[0-9]:", rf"[0-9][a-fA-F]*(?::[a-fA-F]{{2}}{_EDGE})+", "00"),
    # Words with digits, but for a name with one, as IPv6. Hex with no digit.
    (
        "[0-9]|[a-fA-F]{4}",
        rf"{_HEAD}(?:{_LETTER}*(?:[0-9]{_TAIL}{_JOINT}?|_)|{_EDGE})[0-9]{_TAIL}"
        rf"|{_EDGE}(?:[a-f]{{8,}}|[A-F]{{8,}}|ffff+|FFFF+){_EDGE}",
        WILDCARD,
    ),
    # Hosts and files, but not the package before a class.
    (
        r"\.[a-z]",
        rf"(?:{_EDGE}(?:[a-z][a-z0-9_-]*\.){{2,}}[a-z]+|{_HEAD}{_LETTER}+\.(?:{_ENDINGS}))"
        r"(\.*$|\.*[^A-Za-z0-9_.])",
        f"{WILDCARD}${{1}}",
    ),
    # The names in a date, and the letters that begin a MAC address.
    (_NAMES_BEFORE, _NAMES_BEFORE, WILDCARD),
    (">[ ,.:/#+-]*<", rf"{_MASK}(?:[ ,.:/#+-]*{_MASK})+", WILDCARD),
    (r"  |[\t\r]", r"[ \t\r]+", " "),
)
# The statements of a slow query log. Two are alike only if they differ in their values alone.
_POSTGRESQL = r"^duration: [0-9.]+ ms  (?:statement|(?:execute|parse|bind) [^:]*): "
_VERBS = (
    "select|insert|update|delete|replace|with|call|create|alter|drop|truncate|load|commit|show"
    "|optimize|analyze|set"
)
# MySQL ends each with a semicolon.
_STATEMENT = rf"{_POSTGRESQL}|(?is)^(?:/\*.*?\*/|[\s(])*(?:{_VERBS})\b.*;\s*$"
_STATEMENT_VALUES = (
    (_POSTGRESQL, ""),
    (r"(?s)'(?:[^'\\]|\\.|'')*'|\$?\b[0-9][0-9A-Za-z.]*|[0-9]{2,}", "<*>"),
    (r"(?s)/\*.*?\*/|-- [^\n]*", " "),
    (r"\s+", " "),
    # Lists of any length, and then of rows.
    (rf"-?{_MASK}(?: ?, ?(?:-?{_MASK}|NULL))*", "<*>"),
    (rf"\({_MASK}\)(?: ?, ?\({_MASK}\))+", "(<*>)"),
)


def without_numbers(messages: pl.Series) -> pl.Series:
    """Runs of digits as zeros, at a tenth of a regex's cost. Equal results have equal shapes."""
    array = messages.to_frame().to_arrow()[0].combine_chunks()
    _, offsets, data = array.buffers()
    if data is None or not data.size:
        return messages
    text = np.frombuffer(data, np.uint8)
    is_digit = text - np.uint8(ord("0")) < 10
    # Whether each byte is a digit that follows one in the same message.
    follows = np.zeros(len(text) + 1, bool)
    follows[1:-1] = is_digit[1:] & is_digit[:-1]
    follows[np.frombuffer(offsets, np.int64)[: len(array)]] = False
    in_run = (follows[1:] | follows[:-1]).view(np.uint8)
    zeroed = pa.py_buffer(text & ~(in_run * np.uint8(0x0F)))
    folded = pl.Series(pa.Array.from_buffers(array.type, len(array), [None, offsets, zeroed]))
    # The digits in a stack trace's names count.
    ends = np.frombuffer(offsets, np.int64)[1 : len(array) + 1]
    long = np.unique(np.searchsorted(ends, np.flatnonzero(text[: ends[-1]] == ord("\n")), "right"))
    return folded.scatter(long, messages.gather(long))


def _drafts_of(messages: pl.Series) -> pl.Series:
    """What decides each message's shape. It repeats where the messages do not."""
    if not (is_long := messages.str.contains("\n", literal=True)).any():
        return messages.str.replace_all(_NUMBER, "00")
    long = messages.filter(is_long).str.strip_chars_start()
    lines = long.str.splitn("\n", 2).struct.unnest()
    first, rest = lines.to_series(0), lines.to_series(1).fill_null("")
    drafts = first.str.replace_all(_NUMBER, "00") + (ORIGIN + origin_of(first, rest)).fill_null("")
    short = messages.clone().scatter(places := is_long.arg_true(), "")
    return short.str.replace_all(_NUMBER, "00").scatter(places, drafts)


def shapes_of(messages: pl.Series) -> pl.Series:
    messages = messages.fill_null("")
    if not len(places := messages.str.contains(_STATEMENT).arg_true()):
        return _masked(messages)
    # As an origin, a statement is merged with no other.
    statements = ORIGIN + _without_values(messages.gather(places)).str.head(_LONGEST_SHAPE)
    return _masked(messages.clone().scatter(places, "")).scatter(places, statements)


def _cut(lines: pl.Series, most: int) -> pl.Series:
    """A wildcard stands for the rest."""
    if not len(places := (lines.str.len_chars() > most).arg_true()):
        return lines
    starts = lines.gather(places).str.head(most).str.replace(r"(?:<\*?>?)?$", WILDCARD)
    return lines.scatter(places, starts)


def _masked(messages: pl.Series) -> pl.Series:
    drafts = _drafts_of(messages)
    distinct = drafts.unique()
    parts = distinct.str.splitn(ORIGIN, 2).struct.unnest()
    lines = _cut(parts.to_series(0), _LONGEST_LINE)
    for sign, value, mask in _VALUES:
        if len(places := lines.str.contains(sign).arg_true()):
            lines = lines.scatter(places, lines.gather(places).str.replace_all(value, mask))
    lines = _cut(lines, _LONGEST_SHAPE).str.strip_chars()
    shapes = lines + (ORIGIN + parts.to_series(1)).fill_null("")
    return drafts.replace_strict(distinct, shapes, return_dtype=pl.String).alias("shape")


def _without_values(statements: pl.Series) -> pl.Series:
    for regex, mask in _STATEMENT_VALUES:
        statements = statements.str.replace_all(regex, mask)
    return statements.str.strip_chars(" ;")
