"""The page of a replay: latency and rate over time."""

from collections.abc import Iterable

import polars as pl

from ..model.sketch import percentiles, sketch_bucket
from ..report.plotly_page import offline_page
from .summary import LATENCY, PERCENTILES

PAGE = "replay.html"
# A step is a second, doubled until the run has no more steps than this.
_MOST_STEPS = 600
_TIMELINE = {
    **dict.fromkeys(("second", "step", "bucket", "count", "errors"), pl.Int64),
    **dict.fromkeys(("first", "last", "max_ms"), pl.Float64),
}

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.1rem; margin-bottom: 0 }
.chart { height: 20rem }
"""
_BODY = """<h1>Replay</h1><p id="totals"></p>
<h2>Latency in milliseconds, from when each request was due</h2>
<div id="latency" class="chart"></div>
<h2>Requests sent a second</h2>
<div id="rate" class="chart"></div>"""
_SCRIPT = """
const {target, totals, steps} = DATA;
const shown = (value) => value == null ? "none" : value.toLocaleString("en", {
  maximumFractionDigits: 1});
document.getElementById("totals").textContent = !totals ? `Nothing was sent to ${target}.` :
  `${shown(totals.requests)} requests to ${target}, ${shown(totals.rate)} a second. ` +
  `Latency in ms: p50 ${shown(totals.p50_ms)}, p95 ${shown(totals.p95_ms)}, ` +
  `p99 ${shown(totals.p99_ms)}, maximum ${shown(totals.max_ms)}. ` +
  `Errors: ${shown(totals.errors)}. Statuses unlike the log's: ${shown(totals.mismatches)}.`;
function plot(id, lines) {
  const axis = {gridcolor: "#8884", zeroline: false};
  Plotly.newPlot(id, lines.map(([name, column, color]) => ({
    name, x: steps.start, y: steps[column], mode: "lines+markers", marker: {size: 4}, line: {color},
  })), {
    xaxis: {...axis, type: "date", title: {text: "UTC"}},
    yaxis: {...axis, rangemode: "tozero", hoverformat: ",.1f"},
    font: {color: getComputedStyle(document.body).color}, hovermode: "x",
    paper_bgcolor: "#0000", plot_bgcolor: "#0000", margin: {t: 20, b: 60},
  }, {responsive: true, displayModeBar: false});
}
plot("latency", [["max", "max_ms", "#999"], ["p99", "p99_ms", "#d55e00"],
  ["p95", "p95_ms", "#e69f00"], ["p50", "p50_ms", "#3b8bd0"]]);
plot("rate", [["sent", "rate", "#3b8bd0"], ["errors", "error_rate", "#d55e00"]]);
"""


def sketch_timeline(replay: pl.DataFrame) -> pl.DataFrame:
    seconds = pl.col("time").to_physical() / 1e6
    rows = replay.select(
        second=seconds.floor(),
        step=1,
        bucket=sketch_bucket(LATENCY),
        count=1,
        errors=pl.col("error").is_not_null(),
        first=seconds,
        last=seconds,
        max_ms=LATENCY,
    )
    return merge_timelines([rows.cast(pl.Schema(_TIMELINE))])


def merge_timelines(timelines: Iterable[pl.DataFrame]) -> pl.DataFrame:
    whole = pl.concat([pl.DataFrame(schema=_TIMELINE), *timelines])
    if whole.is_empty():
        return whole
    second = pl.col("second")
    step, first, last = _extent(whole)
    while last // step - first // step >= _MOST_STEPS:
        step *= 2
    stepped = whole.with_columns(second // step * step, step=pl.lit(step, pl.Int64))
    return _add_up(stepped, "second", "step", "bucket")


def _extent(timeline: pl.DataFrame) -> tuple[int, ...]:
    return timeline.select(pl.max("step"), first=pl.min("second"), last=pl.max("second")).row(0)


def _add_up(timeline: pl.DataFrame, *keys: str) -> pl.DataFrame:
    return timeline.group_by(keys).agg(
        pl.sum("count", "errors"), pl.min("first"), pl.max("last", "max_ms")
    )


def steps_of(timeline: pl.DataFrame) -> pl.DataFrame:
    """A row for each step of the run, those in which nothing was sent too."""
    second = pl.col("second")
    step, first, last = _extent(timeline) if timeline.height else (1, 0, -1)
    steps = (
        pl.select(second=pl.int_range(first, last + 1, step))
        .join(_add_up(timeline, "second"), on="second", how="left")
        .join(percentiles(timeline, ["second"], PERCENTILES).drop("count"), on="second", how="left")
        .sort("second")
    )
    # The run covers only a part of its first and last steps. A sliver of one shows no rate.
    begins = pl.max_horizontal(second, pl.min("first"))
    covered = pl.min_horizontal(second + step, pl.max("last")) - begins
    length = pl.when(covered >= step / 4).then(covered)
    return steps.select(
        *(pl.min_horizontal(name, "max_ms").round(3).alias(name) for name in PERCENTILES),
        pl.col("max_ms").round(3),
        start=pl.from_epoch(second).dt.to_string("%Y-%m-%d %H:%M:%S"),
        rate=pl.col("count").fill_null(0) / length,
        error_rate=pl.col("errors").fill_null(0) / length,
    )


def replay_page(timeline: pl.DataFrame, totals: list[pl.DataFrame], target: str) -> bytes:
    """`totals` holds the row of `replay_summary` for all routes, if anything was sent."""
    data = {
        "target": target,
        "totals": next((row for each in totals for row in each.to_dicts()), None),
        "steps": steps_of(timeline).to_dict(as_series=False),
    }
    return offline_page(title="Replay", body=_BODY, script=_SCRIPT, data=data, style=_STYLE)
