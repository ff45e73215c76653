"""A page's name is repeated in each of its pairs, so the graph bounds it."""

import hashlib

import polars as pl

# In bytes. Real paths are far shorter; a scanner's are not.
LONGEST_NAME = 2000
_DIGEST_BYTES = 8


def is_long(names: pl.Series) -> pl.Series:
    return names.str.len_bytes() > LONGEST_NAME


def shorten(names: pl.Series) -> pl.Series:
    """Each long name as its start and a digest, so that two pages never become one."""
    long = names.filter(is_long(names)).unique()
    return names.replace(long, pl.Series(map(_short, long))) if len(long) else names


def _short(name: str) -> str:
    whole = name.encode()
    ending = "…" + hashlib.blake2s(whole, digest_size=_DIGEST_BYTES).hexdigest()
    return whole[: LONGEST_NAME - len(ending.encode())].decode(errors="ignore") + ending
