"""Which column of a text table is which: by its header, or else by the look of its first rows."""

import contextlib
import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import islice
from typing import TextIO

from .files import BadDatabase, DatabaseFile
from .subjects import recognise

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 300, 1 << 18
_LONGEST_TITLE = 50
_SEPARATORS = ",;\t|"
# What stands around a cell's value.
PADDING = " \t\xa0\"'"

_BOUND = r"\d+|(\d+\.){3}\d+|[\da-f]*:[\da-f]*:[\da-f:.]*"
_NETWORK = rf"({_BOUND})/\d+"
_DEGREES = r"(-?\d+([.,]\d+)?)?"
_LOOKS = {
    "country_code": r"[a-z][a-z\d]|-",
    # Two letters are a code, and digits are a number.
    "city": r"(?![a-z]{2}$|[-+]?[\d.,]+$).*",
    "latitude": _DEGREES,
    "longitude": _DEGREES,
    "asn": r"(as)?\d+|-",
    "_continent": "af|an|as|eu|na|oc|sa|zz",
    "_name": ".{3,}|-",
    "_number": r"\d+",
    "_network": _NETWORK,
    "_offset": r"[+-]\d\d:\d\d|-",
    "_zone": r"([a-z]+/.*)?",
}
# What follows the bounds in the tables that are published with no header. `_` is not read.
_HEADERLESS = (
    # DB-IP: Country, City Lite, Location, and Location + ISP.
    "_continent country_code",
    "_continent country_code region city latitude longitude",
    "_continent country_code _ region _ city _ latitude longitude _ _ _ _",
    "_continent country_code region _ city _ latitude longitude _ _ _ _ _ asn _ as_owner",
    # IP2Location: DB1, DB3, DB5, DB9, DB11 and ASN.
    "country_code _name",
    "country_code _name region city",
    "country_code _name region city latitude longitude",
    "country_code _name region city latitude longitude _",
    "country_code _name region city latitude longitude _ _offset",
    "_network asn as_owner",
    # ip-location-db: city and ASN.
    "country_code region _ city _ latitude longitude _zone",
    "asn as_owner",
    # Legacy GeoLite Country.
    "_number _number country_code _",
    "country_code region city latitude longitude",
)
# What people write themselves. These are guesses, and a warning says so.
_HOMEMADE = (
    "country_code city",
    "country_code _name city",
    "country_code region city",
    "country_code latitude longitude",
    "country_code city latitude longitude",
    "country_code _name latitude longitude",
)
# Any other is read this far only.
_BEGINNINGS = ("_continent country_code", "country_code", "asn")
# Publishers spell a country in many ways, but some word of it starts alike in all.
_STEM = 4


@dataclass(frozen=True)
class TableLayout:
    file: DatabaseFile
    separator: str
    # The lines above the first row, of which the last may be the header.
    above: tuple[str, ...]
    width: int
    columns: Mapping[str, int]
    # Whether columns that might have been of use are left unread, for want of a header.
    partial: bool = False
    has_rows: bool = True
    # Whether the columns were guessed, as neither a header nor a publisher's layout names them.
    guessed: bool = False

    @property
    def has_ranges(self) -> bool:
        return _has_bounds(self.columns)


@contextlib.contextmanager
def open_text(file: DatabaseFile) -> Iterator[TextIO]:
    is_legacy = re.search(r"-Location\.csv(\.\w+)?$", file.name, re.IGNORECASE)
    with file.open() as data:
        try:
            yield io.TextIOWrapper(data, "latin-1" if is_legacy else "utf-8-sig")
        except UnicodeDecodeError:
            raise BadDatabase(
                f"{file.name} is neither a MaxMind DB nor UTF-8 text. Save a table as UTF-8 CSV."
            ) from None


def find_layout(file: DatabaseFile) -> TableLayout:
    with open_text(file) as text:
        lines = list(islice(io.StringIO(text.read(_SAMPLE_CHARACTERS)), _SAMPLE_LINES))
    for number, line in enumerate(lines[:_LONGEST_TITLE]):
        for separator in _SEPARATORS:
            cells = _cells(line, separator)
            named = recognise(cells)
            if len(cells) > 1 and (_has_bounds(named) or {"location", "country_code"} <= {*named}):
                above, below = tuple(lines[: number + 1]), "".join(lines[number + 1 :])
                has_rows = bool(re.search(r"\w", below))
                return TableLayout(file, separator, above, len(cells), named, has_rows=has_rows)
            if _begins_with_bounds(cells):
                return _headerless(file, separator, lines[:number], lines[number:])
    raise BadDatabase(
        f"{file.name} is no geo database: it is neither a MaxMind DB nor a table whose rows begin "
        "with two addresses, as in 192.0.2.0,192.0.2.255,NA"
    )


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator), [])
    return [cell.strip(PADDING + "\n") for cell in row]


def _has_bounds(columns: Mapping[str, int]) -> bool:
    return "network" in columns or {"start", "end"} <= {*columns}


def _fits(pattern: str, cell: str) -> bool:
    return bool(re.fullmatch(pattern, cell, re.IGNORECASE))


def _begins_with_bounds(cells: list[str]) -> bool:
    if len(cells) < 2 or cells[0].startswith("#"):
        return False
    # One good bound is enough, so that a first row with a slip is reported, not taken for a title.
    has_bound = len(cells) > 2 and any(_fits(_BOUND, cell) for cell in cells[:2])
    return has_bound or _fits(_NETWORK, cells[0])


def _headerless(
    file: DatabaseFile, separator: str, above: list[str], lines: list[str]
) -> TableLayout:
    rows = [row for line in lines if _begins_with_bounds(row := _cells(line, separator))]
    width = len(rows[0])
    bounds = {"network": 0} if _fits(_NETWORK, rows[0][0]) else {"start": 0, "end": 1}
    # A header may have names of its own for the bounds only.
    header = _cells(above[-1], separator) if above else []
    if len(header) == width and {"country_code", "asn"} & {*(named := recognise(header))}:
        return TableLayout(file, separator, tuple(above), width, named | bounds)

    def place(names: str) -> list[tuple[int, str]]:
        return list(enumerate(names.split(), len(bounds)))

    def fitting(names: str) -> int:
        return _count_fitting(rows, place(names))

    published, homemade = (
        [names for names in layouts if len(bounds) + len(names.split()) == width]
        for layouts in (_HEADERLESS, _HOMEMADE)
    )
    for names in (*published, *sorted(homemade, key=fitting, reverse=True), *_BEGINNINGS):
        if 2 * fitting(names) >= len(rows):
            columns = bounds | {name: at for at, name in place(names) if not name.startswith("_")}
            partial, guessed = len(bounds) + len(place(names)) < width, names in homemade
            return TableLayout(
                file, separator, tuple(above), width, columns, partial, guessed=guessed
            )
    raise BadDatabase(
        f"{file.name}, line {len(above) + 1}: no two-letter country code or AS number follows the "
        "bounds. Add a header such as start,end,country_code,region,city to name the columns."
    )


def _count_fitting(rows: list[list[str]], placed: list[tuple[int, str]]) -> int:
    looks = [(at, _LOOKS.get(name, ".*")) for at, name in placed]
    fitting = [r for r in rows if all(at < len(r) and _fits(look, r[at]) for at, look in looks)]
    # A country's name follows its code.
    names = [(row[at - 1], row[at]) for at, name in placed if name == "_name" for row in fitting]
    return len(fitting) if _are_country_names(names) else 0


def _stems(name: str) -> set[str]:
    return {word[:_STEM] for word in re.findall(r"\w{3,}", name.lower())}


@cache
def _countries() -> dict[str, set[str]]:
    table = files("tzdata").joinpath("zoneinfo", "iso3166.tab").read_text("utf-8")
    rows = (line.split("\t") for line in table.splitlines() if not line.startswith("#"))
    return {code: _stems(name) for code, name, *_ in rows} | {
        "GB": _stems("United Kingdom Britain")
    }


def _are_country_names(codes_and_names: Iterable[tuple[str, str]]) -> bool:
    """Whether a column of a table with no header holds the names of its countries."""
    pairs = {(code.upper(), name) for code, name in codes_and_names if code.upper() in _countries()}
    alike = sum(bool(_stems(name) & _countries()[code]) for code, name in pairs)
    # Singapore and Mexico City are like their countries, but most cities are not.
    return 2 * alike > len(pairs) or not pairs
