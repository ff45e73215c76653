"""From the counts of all sessions to the funnel's two tables."""

from collections.abc import Sequence

import polars as pl

from ...model.tables import Table
from .matching import Steps

FUNNEL = Table(
    "funnel",
    {
        "step": pl.Int64,
        "pattern": pl.String,
        "sessions": pl.Int64,
        "from_previous": pl.Float64,
        "from_start": pl.Float64,
        "median_seconds": pl.Float64,
    },
    order=("step",),
    ranked=True,
)

FUNNEL_DROPOUTS = Table(
    "funnel_dropouts",
    {
        "step": pl.Int64,
        "pattern": pl.String,
        "next_page": pl.String,
        "sessions": pl.Int64,
        "share": pl.Float64,
    },
    order=("step", "-sessions", "next_page"),
    ranked=True,
)

_NO_ARRIVALS = pl.DataFrame(schema=dict.fromkeys(("step", "milliseconds", "sessions"), pl.Int64))
_NO_DROPOUTS = FUNNEL_DROPOUTS.empty().select("step", "next_page", "sessions")


def funnel_table(arrivals: Sequence[pl.DataFrame], steps: Steps) -> pl.DataFrame:
    waits = pl.concat([_NO_ARRIVALS, *arrivals]).sort("milliseconds")
    counts = [int(waits.filter(step=number)["sessions"].sum()) for number in steps.numbered]
    rows = [
        (
            number,
            step.text,
            count,
            count / before if before else None,
            count / counts[0] if counts[0] else None,
            _median(waits.filter(step=number)) / 1000 if number > 1 and count else None,
        )
        for (number, step), count, before in zip(
            steps.numbered.items(), counts, [None, *counts], strict=False
        )
    ]
    return pl.DataFrame(rows, dict(FUNNEL.schema), orient="row")


def _median(waits: pl.DataFrame) -> float:
    so_far = waits["sessions"].cum_sum()
    middle = ((so_far[-1] - 1) // 2, so_far[-1] // 2)
    return sum(waits["milliseconds"].filter(so_far > rank)[0] for rank in middle) / 2


def commonest(dropouts: pl.DataFrame, top: int) -> pl.DataFrame:
    """Each step's `top` next pages, and its row of those who left. The counts must be final."""
    place = pl.int_range(pl.len()).over("step", pl.col("next_page").is_null())
    return FUNNEL_DROPOUTS.sort(dropouts).filter(place < top)


def dropouts_table(
    funnel: pl.DataFrame, dropouts: Sequence[pl.DataFrame], top: int
) -> pl.DataFrame:
    lost = funnel.select("step", "pattern", lost=pl.col("sessions").diff(-1))
    rows = commonest(pl.concat([_NO_DROPOUTS, *dropouts]), top).join(lost, on="step")
    shared = rows.with_columns(share=pl.col("sessions") / pl.col("lost"))
    return FUNNEL_DROPOUTS.sort(FUNNEL_DROPOUTS.conform(shared))
