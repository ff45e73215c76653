"""Whose address a client's is, whether it is safe to block, and the block list."""

from collections.abc import Iterable

from ...model.addresses import to_address
from ...model.errors import UsageError
from ...model.networks import Owners, known_cdns
from .crawlers import crawler_owners
from .options import ThreatOptions
from .requests import NO_CLIENT

BLOCKLIST = "blocklist.conf"
BLOCKLIST_FORMATS = ("nginx", "apache", "plain")
NOT_AN_ADDRESS, PRIVATE = "no address", "private address"

# Loopback, private, shared, link-local, multicast and reserved. In IPv6, all but 2000::/3.
_NOT_PUBLIC = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
    *("172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3"),
    *("::/3", "4000::/2", "8000::/1"),
)
_HEADING = "# Written by beamlogs threats. The table `threats` has the evidence for each address."


class Addresses:
    def __init__(self, options: ThreatOptions) -> None:
        self._cdns = known_cdns(tuple(options.cdn_ranges))
        self._crawlers = crawler_owners(tuple(options.crawler_ranges))
        self._proxies = Owners({"a trusted proxy": options.trusted_proxies})
        self._spared = Owners({"allowed": options.allow, PRIVATE: _NOT_PUBLIC})

    def proxy(self, client: str) -> str | None:
        """The CDN or proxy that passed on other people's requests from this address."""
        if client == NO_CLIENT:
            return "addresses that were not logged"
        return next(iter(self._cdns.of(client) + self._proxies.of(client)), None)

    def is_crawler(self, client: str) -> bool:
        return bool(self._crawlers.of(client))

    def spared(self, client: str) -> str | None:
        """Why it must not be blocked, whatever it did."""
        # A zone, as in fe80::1%eth0, may hold any text.
        if "%" in client or to_address(client) is None:
            return NOT_AN_ADDRESS
        crawlers = (f"an address of {name}" for name in self._crawlers.of(client))
        return next(iter([*self._spared.of(client), *crawlers]), None) or self.proxy(client)


def check_blocklist(format: str, options: ThreatOptions) -> None:
    if format not in BLOCKLIST_FORMATS:
        raise UsageError(f"--blocklist must be one of: {', '.join(BLOCKLIST_FORMATS)}")
    if options.anonymize_ip:
        raise UsageError("--blocklist needs whole addresses, so it cannot go with --anonymize_ip")


def blocklist(clients: Iterable[str], format: str, options: ThreatOptions) -> str:
    """Each address is written anew from its number, so no logged text reaches the file."""
    check_blocklist(format, options)
    known = Addresses(options)
    safe = {to_address(client) for client in clients if not known.spared(client)}
    addresses = sorted(filter(None, safe), key=lambda each: (each.version, int(each)))
    lines = {
        "nginx": [_HEADING, *(f"deny {each};" for each in addresses)],
        # An <If> is valid in any section, and is merged last. With `And`, the list adds to the
        # site's own rules, where a bare `Require all granted` would open what they protect.
        "apache": [
            _HEADING,
            '<If "true">',
            "    AuthMerging And",
            "    <RequireAll>",
            "        Require all granted",
            *(f"        Require not ip {each}" for each in addresses),
            "    </RequireAll>",
            "</If>",
        ],
        "plain": list(map(str, addresses)),
    }
    return "".join(f"{line}\n" for line in lines[format])
