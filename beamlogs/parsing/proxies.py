"""The client behind proxies: the last hop of X-Forwarded-For that no trusted proxy added."""

from dataclasses import dataclass
from functools import cache

import polars as pl

from ..engine.batches import map_distinct
from ..engine.distinct import per_text
from ..model.networks import PRIVATE, Network, Owners, known_cdns
from ..model.options import ParseOptions
from .clients import addresses, clean

_PRIVATE, _PUBLIC = "private", "public"
# No real path is longer, and a sender can make the list as long as it likes.
_MOST_HOPS = 16
# Cloudflare logs this for a Worker, in which anyone can write the hops before it.
_WORKERS = "2a06:98c0:3600::103"


@dataclass(frozen=True)
class _Trust:
    owners: Owners
    starts: str

    def kind(self, hops: pl.Series) -> pl.Series:
        """`_PRIVATE` or `_PUBLIC` for a trusted hop, and null for any other."""
        # nginx names a peer on a Unix socket so.
        hops = hops.replace({"unix:": "127.0.0.1", "unix": "127.0.0.1", _WORKERS: ""})
        likely = pl.select(pl.when(hops.str.contains(self.starts)).then(hops)).to_series()
        return map_distinct(likely, lambda hop: min(self.owners.of(hop), default=None), pl.String)


@cache
def _trust(proxies: tuple[str, ...], cdn_ranges: tuple[str, ...]) -> _Trust:
    """Proxies that the user names all count as private, so that any hop may stand before them."""
    cdns = [str(n) for each in known_cdns(cdn_ranges).networks.values() for n in each]
    owners = Owners({_PRIVATE: proxies} if proxies else {_PRIVATE: PRIVATE, _PUBLIC: cdns})
    return _Trust(owners, first_digits(owners))


def behind_proxies(
    peers: pl.Series, forwarded: pl.Series | None, options: ParseOptions
) -> pl.Series:
    """A peer may itself be a list. With no peer, the last hop is the one that the server saw."""
    if forwarded is None and not peers.str.contains("[, ]").any():
        return clean(peers)
    trust = _trust(tuple(options.trusted_proxies), tuple(options.cdn_ranges))
    if forwarded is not None:
        joined = pl.concat_str(forwarded, peers, separator=",", ignore_nulls=True)
        peers = pl.select(joined).to_series()
    return per_text(lambda few: _walk(few, trust), peers)


def _walk(chains: pl.Series, trust: _Trust) -> pl.Series:
    hops = chains.str.extract_all("[^, ]+")
    clients = clean(hops.list.last()).replace(["-", "unknown"], None)
    rows = (hops.list.len() > 1).arg_true()
    kinds = trust.kind(clients.gather(rows))
    for back in range(2, _MOST_HOPS + 1):
        rows, kinds = rows.filter(kinds.is_not_null()), kinds.drop_nulls()
        if rows.is_empty():
            break
        before = addresses(clean(hops.gather(rows).list.get(-back, null_on_oob=True)))
        next_kinds = trust.kind(before)
        # What is no address ends the walk. So does a private one before a CDN, which sees none.
        sound = before.is_not_null() & ~((kinds == _PUBLIC) & next_kinds.eq_missing(_PRIVATE))
        rows, kinds = rows.filter(sound), next_kinds.filter(sound)
        clients.scatter(rows, before.filter(sound))
    return clients


def first_digits(owners: Owners) -> str:
    """A regex for how the owners' addresses start. It spares nearly all others the exact test."""
    networks = (network for each in owners.networks.values() for network in each)
    starts = sorted({start for network in networks for start in _starts(network)})
    return rf"^(?i-u:::ffff:)?(?i-u:{'|'.join(starts)})"


def _starts(network: Network) -> list[str]:
    first, last = int(network.network_address), int(network.broadcast_address)
    if network.version == 6:
        is_plain = network.prefixlen >= 16 and first >> 124
        return [f"{first >> 112:x}:" if is_plain else "[0-9a-f]*:"]
    if network.prefixlen <= 8:
        return [rf"{octet}\." for octet in range(first >> 24, (last >> 24) + 1)]
    return [rf"{two >> 8}\.{two & 255}\." for two in range(first >> 16, (last >> 16) + 1)]
