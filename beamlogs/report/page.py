"""Put the report's page together."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

import polars as pl

from ..analysis.patterns.tables import PATTERNS
from ..columns.secrets import bare_rejects
from ..engine.sketch import RELATIVE_ERROR
from ..model.damage import last_record
from ..model.totals import Totals
from .figures import Figures
from .html import offline_page
from .incidents import INCIDENT_DAYS, bursts, incidents
from .options import ReportOptions
from .packing import Packer
from .publishing import with_bare_referrers

FILE_NAME = "report.html"
MOST_BYTES = 7_900_000
# These make the opening sentences, and need no browser.
SENTENCE_SCRIPTS = ("view", "data", "time", "findings", "sentences")
_SCRIPTS = (
    *SENTENCE_SCRIPTS,
    *("lists", "lines", "detail", "summary"),
    *("when", "what", "who", "acquisition", "flow", "journeys", "funnel"),
    *("threats", "levels", "trust", "main"),
)
_MOST_NOTES, _NOTE_CHARACTERS = 30, 400
_SHRINK = 0.6
_CRAWLERS_NAMED = 5
# The page shows so many of the latest cohorts, each for as many weeks.
_COHORTS = 13


@dataclass(frozen=True)
class ReportPage:
    options: ReportOptions
    settings: Mapping[str, str]
    # The tables of other analyses that it shows.
    table_names: Sequence[str]
    # Whether places were looked up, which may have found none.
    located: bool

    def render(
        self,
        figures: Figures,
        guessed: Sequence[str],
        totals: Totals,
        *batches: Sequence[pl.DataFrame],
    ) -> tuple[str, bytes]:
        """`batches` are those of each of `table_names`."""
        sites = list(self.options.site or guessed)
        title = f"{sites[0]}: log report" if len(sites) == 1 else "Log report"
        fixed = {
            "timezone": self.options.timezone,
            "sites": _notes(sites),
            "sitesGuessed": bool(guessed),
            "journeyBots": self.options.journeys.bots,
            "journeyRequests": self.options.journeys.requests,
            "world": json.loads(_asset("world.json")) if self.located else None,
            "incidentDays": INCIDENT_DAYS,
            "cohorts": _COHORTS,
            "sketchError": RELATIVE_ERROR,
            "trust": self._trust(totals),
        }
        parts = {
            "title": title[:_NOTE_CHARACTERS],
            "body": _asset("body.html"),
            "script": "\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
            "style": _asset("report.css"),
        }
        given = zip(self.table_names, batches, strict=True)
        found = {name: pl.concat(each) for name, each in given if any(map(len, each))}
        figures = figures._replace(hit_details=with_bare_referrers(figures.hit_details))
        packer = Packer(figures, found.pop(PATTERNS.name, PATTERNS.empty()), self.options.timezone)
        related = found.pop("related", None)
        found |= _findings(figures, found)
        while True:
            data = packer.pack() | {
                "tables": {name: packer.rows(table) for name, table in found.items()},
                "related": None if related is None else packer.related(related),
            }
            page = offline_page(**parts, data=fixed | data)
            if (fits := MOST_BYTES / len(page)) >= 1 or packer.scale < 1e-4:
                return FILE_NAME, page
            packer = replace(packer, scale=packer.scale * min(_SHRINK, fits**0.5))

    def _trust(self, totals: Totals) -> dict[str, Any]:
        summary = totals.summary({})
        for name in ("reject_reasons", "counts"):
            summary[name] = dict(list(summary[name].items())[:_MOST_NOTES])
        ends = [(last_record(cause), name) for name, cause in totals.damaged.items()]
        lines = bare_rejects(pl.Series([each[-1] for each in totals.examples], dtype=pl.String))
        examples = zip(totals.examples, lines, strict=True)
        return summary | {
            "cuts": sorted((time, name[-_NOTE_CHARACTERS:]) for time, name in ends if time)[
                :_MOST_NOTES
            ],
            "damaged_files": len(totals.damaged),
            "unread_files": len(totals.unread),
            "warnings": _notes(summary["warnings"]),
            "examples": [_notes((*example[:-1], line)) for example, line in examples],
            "settings": [_notes(setting) for setting in self.settings.items()],
        }


def _notes(texts: Sequence[Any]) -> list[str]:
    notes = [str(text) for text in texts[:_MOST_NOTES]]
    more = [f"and {len(texts) - _MOST_NOTES:,} more"] if len(texts) > _MOST_NOTES else []
    return [n if len(n) <= _NOTE_CHARACTERS else n[:_NOTE_CHARACTERS] + "…" for n in notes] + more


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _by_purpose(costs: pl.DataFrame) -> pl.DataFrame:
    busiest = pl.col("crawler").head(_CRAWLERS_NAMED).str.join(", ")
    kinds = costs.group_by("crawler_kind").agg(pl.sum("hits", "bytes"), busiest=busiest)
    return kinds.sort(-pl.col("hits"), "crawler_kind")


def _findings(figures: Figures, tables: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    found = {
        "burst": bursts(figures.slots, "hits", figures.hit_details),
        "level_burst": bursts(figures.slots, "events", figures.event_details),
        "incidents": incidents(figures.slots),
    }
    if "crawler_costs" in tables:
        found["crawler_costs"] = _by_purpose(tables["crawler_costs"])
    if "retention" in tables:
        is_late = pl.col("cohort").rank("dense", descending=True) <= _COHORTS
        found["retention"] = tables["retention"].filter(is_late, pl.col("week") < _COHORTS)
    return found
