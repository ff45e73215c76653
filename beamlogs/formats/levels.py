"""The seven levels, and how logs spell them."""

import re

import polars as pl

_APACHE_TRACES = [f"trace{n}" for n in range(1, 9)]
_SPELLINGS = {
    "TRACE": ("trace", "finest", "finer", "verbose", "trc", "vrb", *_APACHE_TRACES),
    "DEBUG": ("debug", "fine", "config", "dbg"),
    "INFO": ("info", "information", "informational", "inf", "success"),
    "NOTICE": ("notice",),
    "WARN": ("warn", "warning", "wrn"),
    "ERROR": ("error", "err", "severe"),
    "FATAL": ("fatal", "crit", "critical", "alert", "emerg", "emergency", "panic", "dpanic", "ftl"),
}
LEVELS = tuple(_SPELLINGS)
_WORDS = {word: level for level, words in _SPELLINGS.items() for word in words}
# The numbers of pino and Bunyan.
_NUMBERS = {"10": "TRACE", "20": "DEBUG", "30": "INFO", "40": "WARN", "50": "ERROR", "60": "FATAL"}

# The eight severities of syslog.
_SEVERITIES = dict(
    enumerate(["FATAL", "FATAL", "FATAL", "ERROR", "WARN", "NOTICE", "INFO", "DEBUG"])
)

# Regexes for a level in capitals, and in any usual letter case.
UPPER = "|".join(word.upper() for word in _WORDS)
ANY_CASE = "|".join([UPPER, *_WORDS, *(word.title() for word in _WORDS)])


def level_of(logged: str) -> str | None:
    # Go's slog names a level between two others as INFO+2.
    word = re.sub(r"(?<=[a-z])[+-][0-9]$", "", logged.strip().lower())
    return _WORDS.get(word) or _NUMBERS.get(word)


def of_priorities(logged: pl.Series) -> pl.Series:
    """A priority is eight times a facility, plus a severity."""
    severities = logged.cast(pl.Int16, strict=False) % 8
    return severities.replace_strict(_SEVERITIES, default=None, return_dtype=pl.String)
