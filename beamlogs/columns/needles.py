"""Needles: texts of which a record's lines must hold one, if it is to pass a filter.

Their letter case does not matter, and escapes are left to the sieve. None means that any line may
pass.
"""

import ipaddress
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from .fields import IDS
from .sql.spelling import equals

Needles = frozenset[str] | None

# Their values stand in the line. That of `level`, for one, does not.
_AS_LOGGED = {
    *("client", "ip", "user", "host", "method", "path", "query", "referrer", "user_agent"),
    *("forwarded_for", "message", "logger", "thread", "status", *IDS),
}
# No format writes these in another way than as they are, or by their number.
_PLAIN = re.compile(r"[0-9A-Za-z._/-]+")
_NUMBER = re.compile(r"[\s+-]*[0-9]*\.?[0-9]*(?:[eE][+-]?[0-9]+)?\s*")
# Beyond ASCII, other letters have these as their lower or folded case.
_FOLDED_INTO = re.compile("[iks]", re.IGNORECASE)
# A shorter one is in nearly every line, and each costs a pass over the bytes.
_SHORTEST, _MOST = 3, 48
_MAPPED = ipaddress.IPv6Network("::ffff:0:0/96")


def rarest(choices: Iterable[Needles]) -> Needles:
    """Of filters that must all pass, the needles that are likely to be in the fewest lines."""
    known = [each for each in choices if each and len(each) <= _MOST]
    return max(known, key=lambda each: (max(map(len, each)), -len(each)), default=None)


def of_texts(texts: Iterable[str]) -> Needles:
    """For a line, or a stack trace, that holds one of the texts as it stands."""
    return either(_longest(re.split("[\0\r\n\ufeff\ufffd\ud800-\udfff]", text)) for text in texts)


def of_clients(networks: Sequence[str]) -> Needles:
    return either(_of_network(ipaddress.ip_network(each)) for each in networks)


def of_condition(condition: object, added: Collection[str]) -> Needles:
    """`added` are the columns that the question defines."""
    if not isinstance(condition, str):
        return None
    from .sql.compiler import parse

    return _of_node(parse(condition), _AS_LOGGED - {name.lower() for name in added})


def of_values(column: str, values: Collection[str], added: Collection[str]) -> Needles:
    if len(values) > _MOST:
        return None
    return either(of_condition(equals(column, value), added) for value in values)


def either(choices: Iterable[Needles]) -> Needles:
    each = list(choices)
    return frozenset().union(*filter(None, each)) if each and all(each) else None


def _longest(pieces: Iterable[str]) -> Needles:
    longest = max(pieces, key=len, default="")
    return frozenset([longest]) if len(longest.encode()) >= _SHORTEST else None


def _of_network(network: ipaddress.IPv4Network | ipaddress.IPv6Network) -> Needles:
    if isinstance(network, ipaddress.IPv6Network):
        return None if network.overlaps(_MAPPED) else _of_ipv6(network)
    octets = str(network.network_address).split(".")[: network.prefixlen // 8]
    if len(octets) < 2:
        return None
    # An octet may be padded, and in an IPv6 address the first two may be one hexadecimal group.
    padded = {f"{octets[0]}.{zeros}{octets[1]}" for zeros in ("0", "00")}
    padded |= {".".join([*octets[:count], "0"]) for count in range(2, len(octets))}
    mapped = {f"ffff:{int(network.network_address) >> 16:0{width}x}:" for width in range(1, 5)}
    return frozenset({".".join(octets) + "." * (len(octets) < 4), *padded, *mapped})


def _of_ipv6(network: ipaddress.IPv6Network) -> Needles:
    """By the last group that is long enough, since the first ones are a whole provider's."""
    packed = network.network_address.packed
    for at in reversed(range(0, network.prefixlen // 16 * 2, 2)):
        # Zeros may be left out, and the last two groups may be written as an IPv4 address.
        high, low = packed[at : at + 2]
        if len(group := f"{high << 8 | low:x}") >= _SHORTEST:
            spellings = [f":{group}", f":{group:0>4}"] if at else [group]
            return frozenset([*spellings, *[f"{high}.{low}"] * (at >= 12)])
    return None


def _of_node(node: Any, columns: Collection[str]) -> Needles:
    def column(side: Any) -> str | None:
        side = side.this if side.key in ("lower", "upper") else side
        is_logged = side.key == "column" and not side.table and side.name in columns
        return side.name if is_logged else None

    def within(side: Any, literal: Any, is_pattern: bool = False) -> Needles:
        if literal.key != "literal" or not (name := column(side)):
            return None
        text = literal.name
        # A number has many spellings, and a logged field of any name may be compared as one.
        is_whole = re.fullmatch("[1-9][0-9]*", text)
        if not is_whole and (name == "status" or _NUMBER.fullmatch(text)):
            return None
        text = text.replace("_", " ") if is_pattern else text
        if node.key == "ilike" or side.key != "column":
            text = _FOLDED_INTO.sub(" ", text)
        return _longest(_PLAIN.findall(text))

    match "not" if node.args.get("negate") else node.key:
        case "paren":
            return _of_node(node.this, columns)
        case "and":
            return rarest(_of_node(part, columns) for part in node.flatten())
        case "or":
            return either(_of_node(part, columns) for part in node.flatten())
        case "eq":
            return within(node.left, node.right) or within(node.right, node.left)
        case "in":
            return either(within(node.this, item) for item in node.expressions)
        case "like" | "ilike":
            return within(node.this, node.expression, is_pattern=True)
        case "contains" | "startswith" | "endswith":
            return within(node.this, node.expression)
    return None
