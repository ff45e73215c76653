"""Count the hits whose logged client is a CDN's server, from which the summary warns."""

from collections import Counter
from functools import cache

import polars as pl

from ..model.groups import counted
from ..model.networks import Network, known_cdns
from ..model.options import ParseOptions
from ..model.totals import NO_CDN


def count_by_cdn(hits: pl.DataFrame | None, options: ParseOptions) -> Counter[str]:
    """For `Totals.by_cdn`. It is empty if no address was read, since then none is counted."""
    counts: Counter[str] = Counter()
    name = next((n for n in ("client", "ip") if hits is not None and n in hits.columns), None)
    if hits is None or name is None:
        return counts
    ranges = tuple(options.cdn_ranges)
    clients = counted(hits[[name]], "hits")
    for client, count in clients.filter(pl.col(name).str.contains(_first_digits(ranges))).rows():
        for cdn in known_cdns(ranges).of(client)[:1]:
            counts[cdn] += count
    counts[NO_CDN] = hits.height - counts.total()
    return +counts


@cache
def _first_digits(ranges: tuple[str, ...]) -> str:
    """A regex for how the CDNs' addresses start. It spares nearly all others the exact test."""
    networks = (network for each in known_cdns(ranges).networks.values() for network in each)
    starts = sorted({start for network in networks for start in _starts(network)})
    return rf"^(?i-u:::ffff:)?(?i-u:{'|'.join(starts)})"


def _starts(network: Network) -> list[str]:
    if network.version == 6:
        return [f"{int(network.network_address) >> 112:x}:" if network.prefixlen >= 16 else ""]
    first, last = int(network.network_address), int(network.broadcast_address)
    if network.prefixlen <= 8:
        return [rf"{octet}\." for octet in range(first >> 24, (last >> 24) + 1)]
    return [rf"{two >> 8}\.{two & 255}\." for two in range(first >> 16, (last >> 16) + 1)]
