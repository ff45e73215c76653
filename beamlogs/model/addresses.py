"""IP addresses as text."""

import ipaddress
from functools import lru_cache

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


@lru_cache(1 << 17)
def to_address(text: str) -> Address | None:
    """None for what is no address. An IPv4-mapped address is its IPv4 address."""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
