"""The commonest values of a column, each with the conditions that keep it and leave it out."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from ..analysis.top import Ranking
from ..columns.networks import network_of
from ..columns.sql.spelling import equals
from ..model.tables import Table
from .coded import COUNT
from .records import Match, Patience, Records
from .text import as_text
from .view import View

# Some 300 MB while they are merged.
_MOST_DISTINCT = 4_000_000
_RANKING = Ranking.of("hits", ["value"], ["hits"])


def top_values(
    records: Records, view: View, name: str, matches: Sequence[Match], patience: Patience
) -> dict[str, Any]:
    plan = records.plan(view.table, names=[name])
    schema = {"value": plan.table().schema[name], "hits": pl.Int64}

    def count(match: Match) -> pl.DataFrame:
        counts = match.chunk.derived(name, plan).count(match.chosen)
        return counts.rename({name: "value", COUNT: "hits"})

    held, rows = [pl.DataFrame(schema=schema)], 0
    for counts in patience.map(count, matches):
        held.append(counts)
        if (rows := rows + counts.height) > 1.25 * _MOST_DISTINCT:
            held = [_RANKING.measures.merge(pl.concat(held))]
            if (rows := held[0].height) > _MOST_DISTINCT:
                return {"name": name, "too_many": _MOST_DISTINCT, "values": []}
    merged = _RANKING.measures.merge(pl.concat(held))
    ranking = Ranking(_RANKING.measures, _RANKING.sort, view.top)
    leaders = ranking.leaders(merged, ranking.table(Table(view.table, schema)))
    shown = as_text(leaders.select("value"), records.options.timezone)["value"]
    values = [
        {"text": text, "count": hits, **conditions(name, value, records.anonymize_ip)}
        for (value, hits), text in zip(leaders.iter_rows(), shown, strict=True)
    ]
    return {"name": name, "distinct": merged.height, "values": values}


def conditions(name: str, value: Any, anonymize_ip: bool) -> dict[str, str]:
    """As `keep` and `drop`. Leaving a value out must not take the records without one too."""
    is_masked = anonymize_ip and name in ("client", "ip") and isinstance(value, str)
    if is_masked and (network := network_of(pl.Series([value])).item()):
        # A command tests the whole address, of which this holds too.
        name, value = "network", network
    keep = equals(name, value)
    if value is None:
        return {"keep": keep, "drop": keep.replace(" IS NULL", " IS NOT NULL")}
    return {"keep": keep, "drop": f"({keep}) IS NOT TRUE"}
