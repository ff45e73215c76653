"""Texts that fit a regular expression."""

import re
from collections.abc import Sequence
from random import Random
from typing import Any

import polars as pl
from rstr import Xeger

from ..analysis.levels import check_pattern
from ..model.errors import UsageError

# Enough for variety, and few enough that some come up more often than others.
_TEXTS = 500


class _PrintableChoice(Random):
    def choice(self, seq: Any) -> Any:
        options: Sequence[Any] = seq
        if all(isinstance(option, str) for option in seq):
            # rstr draws from sets, whose order differs from one process to the next.
            options = sorted(filter(str.isprintable, seq)) or seq
        return super().choice(options)


def texts_that_fit(pattern: str, seed: int) -> pl.DataFrame:
    """Each `text`, and whether it matches only `alone`, as the whole of a message."""
    check_pattern(pattern)
    maker = Xeger(_PrintableChoice(seed))
    try:
        made = [maker.xeger(pattern) for _ in range(_TEXTS)]
    except (re.error, ValueError, IndexError) as error:
        raise UsageError(f"cannot make up text that fits --pattern: {error}") from None
    texts = pl.DataFrame(
        {"text": [text for text in made if text.isprintable()]}, {"text": pl.String}
    )
    text = pl.col("text")
    fitting = texts.filter(text.str.contains(pattern), text.str.strip_chars() != "")
    if fitting.is_empty():
        raise UsageError("cannot make up a line of text that fits --pattern")
    return fitting.with_columns(alone=~("a " + text + "\nb").str.contains(pattern))
