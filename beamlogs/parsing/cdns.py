"""Count the hits whose client is a CDN's server or a private address, from which a run warns."""

from collections import Counter
from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

from ..engine.distinct import distinct
from ..model.networks import PRIVATE, Owners, known_cdns
from ..model.options import ParseOptions
from ..model.totals import NO_CDN, PRIVATE_PEER
from .proxies import first_digits

_PRIVATE = Owners({PRIVATE_PEER: PRIVATE})


def count_by_cdn(
    hits: pl.DataFrame | None, options: ParseOptions, forwards: Callable[[], bool] = lambda: True
) -> Counter[str]:
    """For `Totals.by_cdn`. It is empty if no address was read, since then none is counted.

    `forwards` says whether any of the lines may name a forwarded address.
    """
    counts: Counter[str] = Counter()
    name = next((n for n in ("client", "ip") if hits is not None and n in hits.columns), None)
    if hits is None or name is None:
        return counts
    ranges = tuple(options.cdn_ranges)
    clients, codes = distinct(hits[name])
    hits_of = np.bincount(codes.to_numpy())
    near = clients.str.contains(_cdn_digits(ranges)).arg_true().to_numpy()
    for client, count in zip(clients[near], hits_of[near].tolist(), strict=True):
        for cdn in known_cdns(ranges).of(client)[:1]:
            counts[cdn] += count
    for most in np.flatnonzero(hits_of > hits.height // 2).tolist():
        if (client := clients[most]) and _PRIVATE.of(client) and not forwards():
            counts[PRIVATE_PEER + client] = int(hits_of[most])
    counts[NO_CDN] = hits.height - counts.total()
    return +counts


@cache
def _cdn_digits(ranges: tuple[str, ...]) -> str:
    return first_digits(known_cdns(ranges))
