"""Address ranges by their owner's name, as crawlers' and CDNs' operators publish them."""

import ipaddress
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from .addresses import to_address
from .built_in_data import load_built_in
from .errors import UsageError

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

# Amazon's list of all its ranges, the longest in use, has about 2 MB.
_LARGEST = 16 << 20
_RANGE_KEY = re.compile(r"(?i)prefix|cidr|address|range|^ips?(?:v[46])?$")
_EVERY_CDN = "CDN"
# No operator has a wider network than a /8.
_WIDEST = 8
# Private, shared, loopback and link-local addresses, from which no outsider connects.
PRIVATE = (
    *("10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
    *("192.168.0.0/16", "::1/128", "fc00::/7", "fe80::/10"),
)
# No proxies at all stands for the default, so `none` is the one address that no peer has.
_NAMED_PROXIES = {"private": PRIVATE, "none": ("0.0.0.0/32",)}


class Owners:
    """Says whose ranges hold an address."""

    def __init__(self, ranges: Mapping[str, Iterable[str]]) -> None:
        self.networks = {name: [*map(_to_network, each)] for name, each in ranges.items()}
        # By version and first byte, under which most addresses find nothing, and then by size.
        self._index: dict[tuple[int, int], dict[int, dict[int, list[str]]]] = {}
        for name, networks in self.networks.items():
            for network in networks:
                bits = network.max_prefixlen - network.prefixlen
                first, shift = int(network.network_address), network.max_prefixlen - 8
                for byte in range(first >> shift, (first + (1 << bits) - 1 >> shift) + 1):
                    sizes = self._index.setdefault((network.version, byte), {})
                    sizes.setdefault(bits, {}).setdefault(first >> bits, []).append(name)

    def of(self, client: str) -> tuple[str, ...]:
        if not self._index or (address := to_address(client)) is None:
            return ()
        sizes, number = self._index.get((address.version, address.packed[0]), {}), int(address)
        found = {name for bits, starts in sizes.items() for name in starts.get(number >> bits, ())}
        return tuple(sorted(found))


def inline_ranges(given: Iterable[str], flag: str) -> tuple[str, ...]:
    """Each `NAME=FILE` as `NAME=CIDR,CIDR,...`, so that workers need no file."""
    inlined = []
    for text in given:
        name, _, source = (part.strip() for part in text.partition("="))
        if not (name and source):
            raise UsageError(f"--{flag} takes NAME=FILE, not '{text}'")
        try:
            networks = [*map(_to_network, source.split(","))]
        except ValueError:
            networks = _read(source, flag)
        inlined.append(f"{name}={','.join(map(str, networks))}")
    return tuple(inlined)


def inline_cdn_ranges(given: Iterable[str]) -> tuple[str, ...]:
    """A file with no name stands for every CDN."""
    named = (each if "=" in each else f"{_EVERY_CDN}={each}" for each in given)
    return inline_ranges(named, "cdn_ranges")


def by_name(inlined: Sequence[str]) -> dict[str, list[str]]:
    ranges: dict[str, list[str]] = {}
    for name, _, networks in (each.partition("=") for each in inlined):
        ranges.setdefault(name, []).extend(networks.split(","))
    return ranges


@cache
def known_cdns(inlined: tuple[str, ...] = ()) -> Owners:
    """The built-in CDNs, less those that the given ranges replace, and the given ones."""

    given = by_name(inlined)
    if _EVERY_CDN in given:
        return Owners(given)
    data = load_built_in(Path(__file__).parent / "built_in" / "cdns.yaml")
    shipped = {name: each.split() for name, each in data["ranges"].items()}
    spelled = {name.lower(): name for name in shipped}
    return Owners(shipped | {spelled.get(name.lower(), name): given[name] for name in given})


def spell_out_cdns(proxies: Iterable[str], inlined: Sequence[str]) -> tuple[str, ...]:
    """The proxies' networks, with their ranges in place of `private`, `none` or a CDN's name."""
    spelled: list[str] = []
    for proxy in proxies:
        cdns = known_cdns(tuple(inlined)).networks if proxy[:1].isalpha() else {}
        named = [each for name, each in cdns.items() if name.lower() == proxy.lower()]
        spelled += map(str, named[0]) if named else _NAMED_PROXIES.get(proxy.lower(), [proxy])
    return tuple(spelled)


def _to_network(text: str) -> Network:
    return ipaddress.ip_network(text.strip(), strict=False)


def _read(path: str, flag: str) -> list[Network]:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(_LARGEST + 1)
    except OSError as error:
        raise UsageError(f"--{flag}: cannot read {path}: {error.strerror}") from None
    if len(data) > _LARGEST:
        raise UsageError(f"--{flag}: {path} is larger than 16 MiB")
    text = "\n".join(data.decode(json.detect_encoding(data), "replace").splitlines())
    networks = []
    try:
        entries = _json_entries(text) if text.lstrip()[:1] in ("{", "[") else _plain_entries(text)
    except json.JSONDecodeError as error:
        raise UsageError(f"--{flag}: {path}, line {error.lineno}: bad JSON: {error.msg}") from None
    except RecursionError:
        raise UsageError(f"--{flag}: {path}, line 1: the JSON is nested too deeply") from None
    for entry in entries:
        try:
            networks.append(network := _to_network(entry))
            if network.prefixlen < _WIDEST:
                # A file that was cut inside /27 must not vouch for a quarter of the world.
                ipaddress.ip_network(entry.strip())
        except ValueError:
            found = re.search(
                rf'(?m)^[^#\n]*?(?<![^\s,"\[:]){re.escape(entry)}(?![^\s,"#\]}}])', text
            )
            line = text.count("\n", 0, found.start() if found else 0) + 1
            raise UsageError(
                f"--{flag}: {path}, line {line}: '{entry[:60]}' is no address or network "
                "like 203.0.113.0/24"
            ) from None
    if not networks:
        raise UsageError(f"--{flag}: {path} holds no ranges")
    return networks


def _plain_entries(text: str) -> list[str]:
    return re.sub(r"#[^\r\n]*", "", text).replace(",", " ").split()


def _json_entries(text: str) -> list[str]:
    # Amazon lists CloudFront in one file with the servers that anyone can rent.
    only_cloudfront = '"CLOUDFRONT"' in text

    def entries(value: Any, is_range: bool) -> Iterator[str]:
        if isinstance(value, dict):
            if not only_cloudfront or "CLOUDFRONT" in str(value.get("service", "CLOUDFRONT")):
                for key, each in value.items():
                    yield from entries(each, bool(_RANGE_KEY.search(key)))
        elif isinstance(value, list):
            for each in value:
                if is_range and isinstance(each, dict) and not any(map(_RANGE_KEY.search, each)):
                    # Under a mistyped key, a range would be lost. The key is refused in its place.
                    yield next(iter(each), "{}")
                yield from entries(each, is_range)
        elif is_range and value is not None:
            yield str(value)

    return list(entries(json.loads(text), True))
