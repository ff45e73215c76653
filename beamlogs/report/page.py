"""Put the report's page together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import polars as pl

from ..model.sketch import RELATIVE_ERROR
from ..model.totals import Totals
from .options import ReportOptions
from .packing import Packer, without_referrers
from .plotly_page import embedded_json, offline_page, package_text

FILE_NAME = "report.html"
MOST_BYTES = 7_900_000
_SCRIPTS = (
    *("data", "format", "widgets", "charts"),
    *("when", "what", "who", "journeys", "levels", "trust", "main"),
)
_MOST_NOTES, _NOTE_CHARACTERS = 30, 400
_SHRINK = 0.6


@dataclass(frozen=True)
class ReportPage:
    options: ReportOptions
    settings: Mapping[str, str]
    # Whether places were looked up, which may have found none.
    located: bool

    def render(
        self,
        shortlist: pl.DataFrame,
        guessed: list[str],
        totals: Totals,
        funnel: Sequence[pl.DataFrame] = (),
    ) -> tuple[str, bytes]:
        shortlist = without_referrers(shortlist, guessed)
        sites = list(self.options.site or guessed)
        title = f"{sites[0]}: log report" if len(sites) == 1 else "Log report"
        steps = pl.concat(funnel).sort("step").to_dicts() if funnel else []
        fixed = {
            "timezone": self.options.timezone,
            "sites": _notes(sites),
            "sitesGuessed": bool(guessed),
            "journeyBots": self.options.journeys.bots,
            "journeyRequests": self.options.journeys.requests,
            "located": self.located,
            "sketchError": RELATIVE_ERROR,
            "funnel": steps,
            "trust": self._trust(totals),
        }
        parts = {
            "title": title[:_NOTE_CHARACTERS],
            "body": _asset("body.html") + (_world_map() if self.located else ""),
            "script": "\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
            "style": _asset("report.css"),
        }
        room = MOST_BYTES - len(offline_page(**parts, data=fixed))
        return FILE_NAME, offline_page(**parts, data=fixed | self._fit(shortlist, room))

    def _fit(self, shortlist: pl.DataFrame, room: int) -> dict[str, Any]:
        scale = 1.0
        while True:
            data = Packer(shortlist, self.options.timezone, scale).pack()
            if len(embedded_json(data).encode()) <= room or scale < 1e-4:
                return data
            scale *= _SHRINK

    def _trust(self, totals: Totals) -> dict[str, Any]:
        summary = totals.summary({})
        for name in ("reject_reasons", "counts"):
            summary[name] = dict(list(summary[name].items())[:_MOST_NOTES])
        return summary | {
            "damaged_files": len(totals.damaged),
            "warnings": _notes(summary["warnings"]),
            "examples": [_notes(example) for example in totals.examples],
            "settings": [_notes(setting) for setting in self.settings.items()],
        }


def _notes(texts: Sequence[Any]) -> list[str]:
    notes = [str(text) for text in texts[:_MOST_NOTES]]
    more = [f"and {len(texts) - _MOST_NOTES:,} more"] if len(texts) > _MOST_NOTES else []
    return [n if len(n) <= _NOTE_CHARACTERS else n[:_NOTE_CHARACTERS] + "…" for n in notes] + more


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _world_map() -> str:
    """An SVG whose groups have the country codes as classes."""
    svg = package_text("pygal_maps_world", "pygal_maps_world/worldmap.svg")
    return f'<template id="world">{svg}</template>'
