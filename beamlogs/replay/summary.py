"""What a replay measured, and its summaries. Each merges from partial ones, in any order."""

from dataclasses import dataclass

import polars as pl

from ..columns.routes import Routes
from ..engine.groups import counted
from ..engine.sketch import percentiles, sketch_bucket
from ..model.tables import TIME, Table

ERRORS = ("timeout", "refused", "unreachable", "tls", "broken_reply", "interrupted")
# The `route` of the row that covers every request. A real one starts with `/` or `*`.
ALL = "all"
PERCENTILES = {"p50_ms": 50, "p95_ms": 95, "p99_ms": 99}
_DURATION_PERCENTILES = {"duration_p50_ms": 50, "duration_p99_ms": 99}

REPLAY = Table(
    "replay",
    {
        "time": TIME,
        "method": pl.String,
        "path": pl.String,
        "logged_status": pl.Int64,
        "status": pl.Int64,
        "bytes": pl.Int64,
        "duration_ms": pl.Float64,
        "lag_ms": pl.Float64,
        "error": pl.String,
        "query": pl.String,
        "number": pl.Int64,
    },
    order=("number",),
    time_column="time",
    # Small parts keep a long run's memory flat, and each takes the CPU from sending only briefly.
    part_bytes=4 << 20,
)

_error, _logged, _status = pl.col("error"), pl.col("logged_status"), pl.col("status")
# A connection that fails at once is no fast reply, but a wait that was given up is a slow one.
_timed = _error.is_null() | _error.is_in(["timeout", "interrupted"])
# From when a request was due, as a visitor would feel it.
LATENCY = pl.when(_timed).then(pl.col("lag_ms") + pl.col("duration_ms"))
_DURATION = pl.when(_timed).then("duration_ms")
_MISMATCH = _status != _logged
# No log holds the validators and ranges that led to a 304 or a 206.
_EXPECTED = _logged.is_in([206, 304]) & (_status == 200)
UNEXPECTED = _MISMATCH & ~_EXPECTED
# A reply that broke off is an error, whatever its status, so that no request fails twice.
_5XX = _error.is_null() & (_status // 100 == 5)

_COUNTS = {
    "errors": _error.is_not_null(),
    **{f"errors_{kind}": _error == kind for kind in ERRORS},
    "mismatches": _MISMATCH,
    "expected_mismatches": _EXPECTED,
    "bytes": pl.col("bytes"),
    "status_5xx": _5XX,
    "status_5xx_as_logged": _5XX & (_logged // 100 == 5),
}
_MAXIMA = {"max_ms": LATENCY, "duration_max_ms": _DURATION, "lag_max_ms": pl.col("lag_ms")}
_TIMES = [*PERCENTILES, "max_ms", *_DURATION_PERCENTILES, "duration_max_ms", "lag_max_ms"]

SUMMARY = Table(
    "replay_summary",
    {
        "route": pl.String,
        "requests": pl.Int64,
        "rate": pl.Float64,
        **dict.fromkeys(_TIMES, pl.Float64),
        **dict.fromkeys(_COUNTS, pl.Int64),
    },
    # `all` has the most requests, and where one route has as many, the greater name.
    order=("-requests", "-route"),
    ranked=True,
)

MISMATCHES = Table(
    "replay_mismatches",
    {
        "method": pl.String,
        "path": pl.String,
        "logged_status": pl.Int64,
        "status": pl.Int64,
        "expected": pl.Boolean,
        "requests": pl.Int64,
    },
    order=("expected", "-requests", "path", "method", "logged_status", "status"),
    ranked=True,
)
_MISMATCH_KEYS = [name for name in MISMATCHES.schema if name != "requests"]


@dataclass(frozen=True)
class Span:
    """How many requests were sent, and when the first and the last were, in microseconds."""

    requests: int = 0
    first: float = float("inf")
    last: float = -float("inf")

    @classmethod
    def of(cls, replay: pl.DataFrame) -> "Span":
        micros = pl.col("time").to_physical()
        return cls(*replay.select(pl.len(), first=micros.min(), last=micros.max()).row(0))

    def __add__(self, other: "Span") -> "Span":
        first, last = min(self.first, other.first), max(self.last, other.last)
        return Span(self.requests + other.requests, first, last)

    @property
    def seconds(self) -> float | None:
        """The time spent sending. The last request gets a gap too, or the rate would be high."""
        if self.last <= self.first:
            return None
        return (self.last - self.first) / 1e6 * self.requests / (self.requests - 1)


def sketch_routes(replay: pl.DataFrame, routes: Routes) -> pl.DataFrame:
    """Per route and bucket: the requests whose latency is in it, and those whose duration is."""
    routed = routes.fold(replay).rename({"path": "route"})
    by_latency = routed.group_by("route", bucket=sketch_bucket(LATENCY)).agg(
        requests=pl.len().cast(pl.Int64),
        **{name: each.sum().cast(pl.Int64) for name, each in _COUNTS.items()},
        **{name: each.max() for name, each in _MAXIMA.items()},
    )
    by_duration = routed.group_by("route", bucket=sketch_bucket(_DURATION)).agg(
        durations=pl.len().cast(pl.Int64)
    )
    both = pl.concat([by_latency, by_duration], how="diagonal")
    return merge_sketches(pl.concat([both, both.with_columns(route=pl.lit(ALL))]))


def merge_sketches(sketches: pl.DataFrame) -> pl.DataFrame:
    return _add_up(sketches, "route", "bucket")


def _add_up(sketches: pl.DataFrame, *keys: str) -> pl.DataFrame:
    return sketches.group_by(keys).agg(
        pl.col("requests", "durations", *_COUNTS).sum(), pl.col(*_MAXIMA).max()
    )


def summarize(sketches: pl.DataFrame, span: Span) -> pl.DataFrame:
    """From the whole sketches of some routes, their rows of `replay_summary`."""
    summary = _add_up(sketches, "route")
    for count, wanted, most in (
        ("requests", PERCENTILES, "max_ms"),
        ("durations", _DURATION_PERCENTILES, "duration_max_ms"),
    ):
        own = sketches.select("route", "bucket", count=count).filter(pl.col("count") > 0)
        found = percentiles(own, ["route"], wanted).drop("count")
        # The middle of a bucket may lie above the largest value in it.
        summary = summary.join(found, on="route", how="left").with_columns(
            pl.min_horizontal(name, most).alias(name) for name in wanted
        )
    rate = pl.col("requests") / pl.lit(span.seconds, pl.Float64)
    return SUMMARY.conform(summary.with_columns(pl.col(_TIMES).round(3), rate=rate.round(6)))


def count_mismatches(replay: pl.DataFrame) -> pl.DataFrame:
    differing = replay.filter(_MISMATCH).with_columns(expected=_EXPECTED)
    return counted(differing[_MISMATCH_KEYS], "requests")
