"""What a field is likely to be, by its name and its values."""

import re
from collections.abc import Collection, Sequence

from .. import levels, times
from ..time_patterns import from_strftime

_DAYS = (
    *("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y.%m.%d", "%Y-%m-%d"),
    *("%d-%b-%Y", "%d %b %Y", "%d/%b/%Y", "%b %d %Y", "%b %-d, %Y", "%a, %d %b %Y", "%Y%m%d"),
    *("%-m/%-d/%Y", "%-d.%-m.%Y", "%d.%m.%y", "%d/%m/%y", "%m/%d/%y"),
)
_CLOCKS = ("%-I:%M:%S %p", "%H:%M:%S%.f %z", "%H:%M:%S,%3f", "%H:%M:%S%.f", "%H:%M")
_OTHERS = (
    *("%a %b %e %H:%M:%S%.f %Y", "%a %b %e %H:%M:%S %Z %Y", "%b %e %H:%M:%S%.f", "%Y%m%d%H%M%S"),
    *("%Y%m%d-%H:%M:%S:%3f", "%Y%m%d-%H:%M:%S%.f", "%Y%m%dT%H%M%S", "%m-%d %H:%M:%S%.f"),
    "%Y/%m/%d - %H:%M:%S",
)


def stamps() -> list[tuple[str, str | None]]:
    """The regexes of time stamps, each with the --time_format that it needs, if any."""
    patterns = [*(f"{day} {clock}" for day in _DAYS for clock in _CLOCKS), *_OTHERS]
    return [
        (f"{times.ISO}(?: [+-][0-9]{{2}}:?[0-9]{{2}})?", None),
        (times.CLF, None),
        *((str(from_strftime(pattern).shape), pattern) for pattern in patterns),
        (r"1[0-9]{9}(?:[0-9]{3}){0,3}(?:\.[0-9]+)?", None),
        (times.CLOCK, None),
    ]


_ADDRESS = r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?::[0-9]+)?|[0-9A-Fa-f\[]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.\]]*"
# Each field: what its values look like, and the words in its key. With no words, values suffice.
_SIGNS = {
    "level": (f"(?i:{levels.UPPER})", ""),
    "request": (r"[A-Z]+ [^ ]+ HTTP/[0-9.]+", ""),
    "method": ("GET|POST|PUT|HEAD|DELETE|PATCH|OPTIONS", ""),
    "protocol": (r"HTTP/[0-9.]+", ""),
    "client": (_ADDRESS, ""),
    "referrer": (".*", "refer"),
    "path": (r"/[^ ]*", ""),
    "target": (r"https?://[^ ]*", "url|uri"),
    "status": ("[1-5][0-9]{2}", "status|code|^st$|^sc$"),
    "bytes": ("[0-9]+", "bytes|size|len|sent"),
    "user_agent": (".*", "agent|^ua$"),
    "host": (r"[^ /]+", "host|domain"),
    "duration_ms": ("[0-9.]+", "(?:time|took|dur|latency|elapsed).*(?:ms|millis)|^ms$"),
    "duration_us": ("[0-9.]+", "(?:time|took|dur|latency|elapsed).*(?:us|micros)$"),
    "duration_s": (r"[0-9]+\.[0-9]+", "time|took|dur|latency|elapsed|^rt$"),
    "message": (".*", "message|msg|text|^log$|^body$|^event$|^description$"),
    "logger": (".*", "logger|module|component|category"),
}
# The share of a field's values that must look right.
_MOST = 0.9


def mostly(values: Sequence[str], pattern: str) -> bool:
    present = [value for value in values if value not in ("", "-")]
    fitting = sum(bool(re.fullmatch(pattern, value, re.DOTALL)) for value in present)
    return bool(present) and fitting >= _MOST * len(present)


def field_of(key: str, values: Sequence[str], taken: Collection[str]) -> str | None:
    for name, (shape, words) in _SIGNS.items():
        rivals = [each for each in taken if each.partition("_")[0] == "duration"]
        if name in taken or (name.startswith("duration") and rivals):
            continue
        if re.search(words, key.lower()) and mostly(values, shape):
            return name
    return None


def is_access_log(names: Collection[str]) -> bool:
    return "request" in names or ("status" in names and not {"path", "target"}.isdisjoint(names))
