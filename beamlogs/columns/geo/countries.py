"""Whether a column of a table with no header holds the names of its countries."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

# Publishers spell a country in many ways, but some word of it starts alike in all.
_STEM = 4


def _stems(name: str) -> set[str]:
    return {word[:_STEM] for word in re.findall(r"\w{3,}", name.lower())}


@cache
def _known() -> dict[str, set[str]]:
    table = files("tzdata").joinpath("zoneinfo", "iso3166.tab").read_text("utf-8")
    rows = (line.split("\t") for line in table.splitlines() if not line.startswith("#"))
    return {code: _stems(name) for code, name, *_ in rows} | {
        "GB": _stems("United Kingdom Britain")
    }


def are_country_names(codes_and_names: Iterable[tuple[str, str]]) -> bool:
    pairs = {(code.upper(), name) for code, name in codes_and_names if code.upper() in _known()}
    alike = sum(bool(_stems(name) & _known()[code]) for code, name in pairs)
    # Singapore and Mexico City are like their countries, but most cities are not.
    return 2 * alike > len(pairs) or not pairs
