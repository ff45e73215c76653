"""Who sent a request: the logged address less its port and zone."""

import re

import polars as pl

from ..engine.batches import mend
from ..engine.distinct import distinct
from ..model.addresses import to_address

_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"^(?:{_OCTET}\.){{3}}{_OCTET}$"
# Anything else is a plain IPv4 address, host name or IPv6 address already.
_DECORATED = (
    r"[, \[%]|^[^:]*:[^:]*$|:[0-9]{5}$|\.[0-9]+:[0-9]+$|\.log.*:"
    r"|-[0-9.]+$|-.*:|^(?:[0-9]{1,3}|[14-9][0-9]{3}|[0-9]{5,}):"
)
# What grep and diff put before a line looks like a part of the address.
_STARTS_IPV6 = r"(?=(?:[23][0-9a-f]{3}|f[cd][0-9a-f]{2}|fe80):[0-9a-f]*:|::)"
_FILE_NAME = re.compile(rf"^[^:]*-{_STARTS_IPV6}|^[^:]*\.log(?:[.-][0-9.-]+|\.gz)*:(?!\d+$)")
# Public IPv6 addresses start with 2000 to 3fff, so such a number may be the address's own.
_LINE_NUMBER = re.compile(rf"^(?![23]\d{{3}}:|0)\d+:{_STARTS_IPV6}|^\d+:(?=[^:]*\.[^:]*$)")
_BEFORE_IPV4 = re.compile(r"^[^:]*-(?=\d+\.\d+\.\d+\.\d+$)")
_PORT = re.compile(r"^([^:]+|.*\.\d+):\d+$|^(.*:.*[^:]):\d{5}$")


def clean(logged: pl.Series) -> pl.Series:
    """The address or host name alone. Of a list, the first."""
    if not distinct(logged)[0].str.contains(_DECORATED).any():
        return logged
    # With its port nearly every client is distinct, so this usual case is not left to Python.
    with_port = logged.str.contains(r"^[0-9.]{7,15}:[0-9]+$").fill_null(False)
    logged = logged.str.splitn(":", 2).struct[0].zip_with(with_port, logged)
    return mend(logged, logged.str.contains(_DECORATED), _first)


def _first(logged: str) -> str | None:
    return next(iter(_hops(logged)), None)


def _hops(logged: str) -> list[str]:
    return [_bare(hop) for hop in logged.replace(",", " ").split() if hop not in ("-", "unknown")]


def _bare(hop: str) -> str:
    for prefix in (_FILE_NAME, _LINE_NUMBER, _BEFORE_IPV4):
        hop = prefix.sub("", hop)
    if hop.startswith("["):
        hop = hop[1:].partition("]")[0]
    elif found := _PORT.match(hop):
        hop = found[1] or found[2]
    return hop.partition("%")[0]


def addresses(clients: pl.Series) -> pl.Series:
    """The clients that are IP addresses, and null for the others."""
    others = ~clients.str.contains(_IPV4)
    return mend(clients, others, lambda client: client if to_address(client) else None)
