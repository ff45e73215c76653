"""The made-up site's traffic as a CloudFront standard log of 33 columns."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from . import access, clock, site

_EDGES = pl.Series(["IAD89-C1", "FRA56-P4", "LHR61-P2", "NRT57-P1", "SFO53-P3", "GRU3-C2"])
_MEDIA_TYPES = {
    "jpg": "image/jpeg",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
    "ico": "image/x-icon",
}
_PATHS = access.TARGETS.str.extract(r"^([^?]*)")
_QUERIES = access.TARGETS.str.extract(r"\?(.*)").fill_null("-")
_TYPES = _PATHS.str.extract(r"\.(\w+)$").replace_strict(_MEDIA_TYPES, default="text/html")
_AGENTS = access.AGENTS.str.replace_all(" ", "%20", literal=True)
_ID_BYTES = 40

_Field = pl.Expr | pl.Series | str


def cloudfront_log(lines: int, seed: int, days: int, public: bool) -> Iterator[pl.Series]:
    """The two header lines, then the requests that the access log of this seed has."""
    random = np.random.default_rng([seed, 1])
    names = _fields(next(access.traffic(1, seed, days)), random, public)
    yield pl.Series(["#Version: 1.0", f"#Fields: {' '.join(names)}"])
    for hits in access.traffic(lines, seed, days):
        fields = _fields(hits, random, public).values()
        yield hits.select(pl.concat_str(map(_as_column, fields), separator="\t")).to_series()


def _as_column(field: _Field) -> pl.Expr:
    return field if isinstance(field, pl.Expr) else pl.lit(field)


def _fields(hits: pl.DataFrame, random: np.random.Generator, public: bool) -> dict[str, _Field]:
    result = (
        pl.when(pl.col("status") >= 400)
        .then(pl.lit("Error"))
        .when(pl.col("target") >= site.PAGE_COUNT)
        .then(pl.lit("Hit"))
        .otherwise(pl.lit("Miss"))
    )
    waited = pl.Series(random.lognormal(3, 1, hits.height).astype(np.int64))
    seconds = pl.format("{}.{}", waited // 1000, (waited % 1000).cast(pl.String).str.zfill(3))
    # No zeros, which NumPy would trim from the end.
    ids = pl.Series(
        random.integers(1, 256, _ID_BYTES * hits.height, np.uint8).view(f"S{_ID_BYTES}")
    )
    return {
        "date": clock.stamps(hits["second"], "%Y-%m-%d"),
        "time": clock.stamps(hits["second"], "%H:%M:%S"),
        "x-edge-location": _EDGES.gather(hits["person"] % len(_EDGES)),
        "sc-bytes": pl.col("size"),
        "c-ip": access.address(public),
        "cs-method": pl.when("post").then(pl.lit("POST")).otherwise(pl.lit("GET")),
        "cs(Host)": "d111111abcdef8.cloudfront.net",
        "cs-uri-stem": _PATHS.gather(hits["target"]),
        "sc-status": pl.col("status"),
        "cs(Referer)": access.REFERRERS.gather(hits["referrer"]),
        "cs(User-Agent)": _AGENTS.gather(hits["agent"]),
        "cs-uri-query": _QUERIES.gather(hits["target"]),
        "cs(Cookie)": "-",
        "x-edge-result-type": result,
        "x-edge-request-id": ids.bin.encode("base64").str.replace_many(["+", "/"], ["-", "_"]),
        "x-host-header": site.HOST.removeprefix("https://"),
        "cs-protocol": "https",
        "cs-bytes": 180 + pl.col("agent") * 3 + pl.col("referrer") % 60,
        "time-taken": seconds,
        "x-forwarded-for": "-",
        "ssl-protocol": "TLSv1.3",
        "ssl-cipher": "TLS_AES_128_GCM_SHA256",
        "x-edge-response-result-type": result,
        "cs-protocol-version": "HTTP/1.1",
        "fle-status": "-",
        "fle-encrypted-fields": "-",
        "c-port": pl.Series(random.integers(32_768, 61_000, hits.height)),
        "time-to-first-byte": seconds,
        "x-edge-detailed-result-type": result,
        "sc-content-type": _TYPES.gather(hits["target"]),
        "sc-content-len": pl.col("size"),
        "sc-range-start": "-",
        "sc-range-end": "-",
    }
