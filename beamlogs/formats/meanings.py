"""What the keys of a request's JSON mean, at any depth and in any spelling."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from .layouts import UNITLESS

_TOOK = (
    "(?:http |request |req |response |resp |total )?"
    "(?:duration|latency|elapsed|took|elapsed time|time taken|(?:response|request|process) time)"
)
_NUMBER = "^[0-9][0-9.e+-]*$"
# For each field: a regex for its values, and the ends of its keys, best first. In those, a space
# stands for a dot, a dash, an underscore or nothing, and letter case does not count.
_MEANINGS = {
    "time": (
        r"^(?:[0-9]{4}[-/]|[0-9]{9}|[0-9]{1,2}[/ ][A-Za-z]|[A-Z][a-z]+ )",
        "time stamp, time iso8601, time local, time, ts, t, date time, asctime, start time, "
        "request time, time generated, time unix nano, date",
    ),
    "request": ("^[A-Z]+ [^ ]", "request line, request"),
    "method": ("^[A-Z]{3,}$", "(?:http )?(?:request |req )?method, verb"),
    "target": (
        "^(?:/|https?://)",
        "original request uri with args, original url, url original, http target, request uri, "
        "url full, (?:http |request |req )?url, uri, (?:url |http |request |req |raw )?path, "
        "request",
    ),
    "query": ("^(?:[^{]|$)", "url query, query string, request query, ^query, ^args"),
    "protocol": ("^HTTP/", "(?:server |http |request )?(?:protocol|proto), http version"),
    "status": (
        r"^(?:[1-5][0-9]{2}|0)(?:\.0)?$",
        "(?:http )?(?:response |res |resp )?status(?: code)?, (?:http|response) code, ^response",
    ),
    "bytes": (
        r"^[0-9]+(?:\.0)?$",
        "body bytes sent, (?:http )?response (?:body )?(?:bytes|size|length|content length), "
        "bytes (?:sent|out|written), sent bytes, res(?:ponse)? (?:headers )?content length, "
        "^content length, ^bytes, ^size, ^body size",
    ),
    "client": (
        "^[^{]",
        "(?:http )?client (?:ip|addr|address)(?: address)?, "
        "remote (?:ip|addr|address)(?: address)?, "
        "source (?:ip|address), (?:net|network) (?:sock )?peer (?:ip|addr|address), remote host, "
        "^client, ^ip(?: address)?, req(?:uest)? ip",
    ),
    "user": ("^[^{]", "remote user, ^user name, ^user"),
    "host": (
        "^[^{]",
        "original host, headers? host, (?:http|request|req) host(?: name)?, url domain, "
        "server address, properties host(?: name)?, domain name, vhost, ^host",
    ),
    "referrer": ("", "(?:headers? |http |request )?referr?er"),
    "user_agent": ("^[^{]", "(?:headers? |http |request )?user agent(?: original)?, ^ua"),
    "forwarded_for": ("", "(?:headers? |http )?(?:x )?forwarded for, xff"),
    # A duration's name must say its unit, unless a convention does: ECS, and nginx's variable.
    "duration_ms": (_NUMBER, f"{_TOOK} (?:in )?(?:ms|msecs?|millis|milliseconds)"),
    "_duration_s": (_NUMBER, f"{_TOOK} (?:in )?(?:s|secs?|seconds), ^request_time"),
    "_duration_us": (_NUMBER, f"{_TOOK} (?:in )?(?:us|usecs?|micros|microseconds)"),
    "_duration_ns": (_NUMBER, f"{_TOOK} (?:in )?(?:ns|nanos|nanoseconds), event duration"),
    "_duration_with_unit": ("^[0-9.]+ ?[mnuµ]?s$", f"{_TOOK}(?: human)?"),
    # The second is the usual name of Apache's %D.
    UNITLESS: (_NUMBER, f"{_TOOK}, ^process"),
}
TYPES = {
    "_duration_ms": "milliseconds",
    "_duration_s": "seconds",
    "_duration_us": "microseconds",
    "_duration_ns": "nanoseconds",
    "_duration_with_unit": "duration",
}
FIELDS = (*_MEANINGS, "_duration_ms")
# Objects that tell of something else than the request that was served, or that its sender wrote.
_ELSEWHERE = re.compile(
    r"(?:^|\.)(?:err|error|exception|upstream|backend|origin|outgoing|proxy|body|query|params"
    r"|cookies?|geo|agent|kubernetes|file|db|config|resource|metadata)\."
)
_SEPARATORS = re.compile("[-_@ ]")
_ENDS = {
    field: [rf"(?:^|\.){end.replace(' ', '[.]?')}$" for end in ends.split(", ")]
    for field, (_, ends) in _MEANINGS.items()
}


@lru_cache(1 << 14)
def meanings_of(key: str) -> dict[str, int]:
    """The fields that a key such as `req.headers.User-Agent` may hold, each with its rank."""
    spelled = key.lower()
    plain = _SEPARATORS.sub("", spelled)
    # ECS has a response's size in its body.
    if _ELSEWHERE.search(plain.replace("response.body.", "response.")):
        return {}
    is_header = re.search(r"(?:^|\.)headers?\.", plain)
    found: dict[str, int] = {}
    for field, ends in _ENDS.items():
        for rank, end in enumerate(ends):
            fits = re.search(end, spelled if "_" in end else plain)
            if fits and (not is_header or "header" in fits[0]):
                found.setdefault(field, rank)
    return found


def keys_by_meaning(keys: Iterable[str]) -> dict[str, list[str]]:
    """For each field, those of the keys that may hold it, best first, as a format lists them."""
    ranked = defaultdict(list)
    for key in keys:
        for field, rank in meanings_of(key).items() if " ~" not in key else ():
            depth, values = key.count("."), _MEANINGS[field][0]
            # The outer time may be a shipper's.
            order = (-depth, rank) if field == "time" else (rank, depth)
            ranked[field].append((order, f"{key} ~{values}" if values else key))
    return {field: [key for _, key in sorted(found)] for field, found in ranked.items()}
