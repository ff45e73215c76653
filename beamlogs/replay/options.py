"""Where requests may go, which ones, and how fast. Checked when made, and quick to import."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from ..model.addresses import to_address
from ..model.errors import UsageError

SAFE_METHODS = ("GET", "HEAD")
# Each request in flight holds a socket, and a sender has one range of ports.
MOST_CONCURRENCY = 10_000

# Stricter than any URL parser, so that the guard and the client cannot read two hosts.
_TARGET = re.compile(
    r"(?P<scheme>https?)://(?:(?P<name>[a-z0-9_.-]+)|\[(?P<ipv6>[0-9a-f:.]+)\])"
    r"(?::(?P<port>[0-9]{1,5}))?(?P<prefix>(?:/[a-z0-9_.~%!$&'()*+,;=:@-]*)*)",
    re.IGNORECASE | re.ASCII,
)
_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
# With these, the server would wait for a body, or take the next request for one.
_FRAMING_HEADERS = ("content-length", "transfer-encoding")


@dataclass(frozen=True)
class Target:
    scheme: str
    host: str
    port: int | None
    # Goes before every path. It has no slash at its end.
    prefix: str

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.prefix}"


def check_target(url: str, allow_remote: bool = False) -> Target:
    """The target, if requests may go there. It is judged by its text, with no look-up."""
    found = _TARGET.fullmatch(url.strip())
    bad_port = found and found["port"] and not 0 < int(found["port"]) < 1 << 16
    if not found or bad_port or (found["ipv6"] and not to_address(found["ipv6"])):
        raise UsageError(
            "the target must be a URL like http://127.0.0.1:8080 or https://staging.example/app, "
            "with no user name, query or fragment"
        )
    host, port = (found["name"] or found["ipv6"]).lower(), found["port"]
    target = Target(
        found["scheme"].lower(), host, int(port) if port else None, found["prefix"].rstrip("/")
    )
    if not allow_remote and not _is_loopback(host):
        raise UsageError(
            f"{target} is not on loopback (localhost, 127.0.0.1 or [::1]). "
            "If the server is yours to load, add --allow_remote_target."
        )
    return target


def _is_loopback(host: str) -> bool:
    address = to_address(host)
    return address.is_loopback if address else host == "localhost"


@dataclass(frozen=True, kw_only=True)
class ReplayOptions:
    """Each field is the flag of the same name."""

    target: Target
    rate: float | None = None
    speed: float | None = None
    concurrency: int = 100
    max_requests: int | None = None
    max_duration: timedelta | None = None
    timeout: timedelta = timedelta(seconds=30)
    methods: tuple[str, ...] = SAFE_METHODS
    headers: Mapping[str, str] = field(default_factory=dict)
    lanes: int | None = None

    def __post_init__(self) -> None:
        if self.rate is not None and self.speed is not None:
            raise UsageError("give --rate or --speed, not both")
        for name in ("rate", "speed"):
            value = getattr(self, name)
            if value is not None and not 1e-3 <= value <= 1e9:
                raise UsageError(f"--{name} must be a number from 0.001 to 1,000,000,000")
        if not 1 <= self.concurrency <= MOST_CONCURRENCY:
            raise UsageError(f"--concurrency must be from 1 to {MOST_CONCURRENCY:,}")
        for name in ("max_requests", "lanes"):
            value = getattr(self, name)
            if value is not None and not 1 <= value <= 10**15:
                raise UsageError(f"--{name} must be a whole number from 1 to 10^15")
        object.__setattr__(self, "methods", tuple(method.upper() for method in self.methods))
        for method in self.methods:
            # CONNECT asks the target for a tunnel to another host.
            if not re.fullmatch("[A-Z][A-Z_-]*", method) or method == "CONNECT":
                raise UsageError(f"'{method}' is no method that can be replayed")
        for name, text in self.headers.items():
            if not _TOKEN.fullmatch(name) or not text.isprintable():
                raise UsageError(f"the header {name!r} must be one line, like 'Host: example.org'")
            if name.lower() in _FRAMING_HEADERS:
                raise UsageError(f"the header {name} cannot be set: requests have no body")

    @property
    def seconds_allowed(self) -> float:
        return self.max_duration.total_seconds() if self.max_duration else math.inf
