"""Labelled logs of other programs: their own logging statements, filled in with made-up values.

The statement that wrote a line is its label. The kind of a value is guessed from the name of its
variable, and many are plain words, which no mask can know.
"""

import ast
import importlib.util
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from beamlogs.model.tables import TIME

PROGRAMS = ("apache_beam/io", "apache_beam/runners", "asyncio", "botocore", "pip", "s3transfer")
_LINES, _STATEMENTS = 2000, 80
_CALL = re.compile(r"(?i)log(?:ger|ging)?\.(?:debug|info|warning|error|exception)\(")
_PLACE = re.compile(r"%[-0-9.]*([sdrfi])")
_WORDS = ("orders", "mail", "audit", "search", "billing", "stock", "images", "users", "reports")
_FAULTS = ("Connection reset by peer", "timed out", "[Errno 111] Connection refused")

# By the variable's name, the first that fits.
_VALUES: dict[str, Callable[[random.Random], object]] = {
    r"len\(|num|count|size|time|sec|port|index|attempt|offset|code": lambda r: r.randrange(5000),
    r"path|file|dir|location": lambda r: f"/srv/{r.choice(_WORDS)}/part-{r.randrange(99)}.bin",
    r"url|uri|link|endpoint": lambda r: f"https://{r.choice(_WORDS)}.example.com/{r.randrange(99)}",
    r"host|addr": lambda r: f"10.0.{r.randrange(9)}.{r.randrange(255)}",
    r"id\b|token|hash": lambda r: f"{r.getrandbits(48):012x}",
    r"^e$|exc|err": lambda r: r.choice(_FAULTS),
    r"name|key|table|topic|type": lambda r: r.choice(_WORDS),
    r"": lambda r: r.choice([f"{r.choice(_WORDS)}-{r.randrange(99)}", r.choice(_WORDS)]),
}


def logged_by(program: str) -> pl.DataFrame:
    """Events with a `label`. A few statements write most of the lines, as in a real log."""
    draw, statements = random.Random(program), dict(_statements(program))
    chosen = draw.sample(sorted(statements), min(_STATEMENTS, len(statements)))
    labels = draw.choices(chosen, [1 / rank for rank in range(1, len(chosen) + 1)], k=_LINES)
    messages = [_fill(label, statements[label], draw) for label in labels]
    return pl.DataFrame({"label": labels, "message": messages}).with_columns(
        level=pl.lit("INFO"), time=pl.lit(0).cast(TIME)
    )


def _statements(program: str) -> Iterator[tuple[str, list[str]]]:
    """Each format with two words or more, and its variables."""
    package, _, part = program.partition("/")
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    for file in sorted((Path(spec.origin).parent / part).rglob("*.py")):
        if "test" in file.name or not _CALL.search(source := file.read_text()):
            continue
        for call in ast.walk(ast.parse(source)):
            match call:
                case ast.Call(ast.Attribute() as method, [ast.Constant(str(text)), *values]):
                    is_whole = len(_PLACE.findall(text)) == len(values) and "\n" not in text
                    has_words = len(re.findall("[A-Za-z]{2,}", text)) > 1
                    if is_whole and has_words and _CALL.search(f"{ast.unparse(method)}("):
                        yield text, [ast.unparse(value).lower() for value in values]


def _fill(statement: str, variables: list[str], draw: random.Random) -> str:
    names = iter(variables)

    def value(place: re.Match[str]) -> str:
        name = next(names) if place[1] in "sr" else next(names) + " count"
        made = next(make for sign, make in _VALUES.items() if re.search(sign, name))(draw)
        return repr(made) if place[1] == "r" else str(made)

    return _PLACE.sub(value, statement)
