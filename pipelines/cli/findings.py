"""The answers of `compare` and `patterns`, in sentences. A condition or a template is never cut."""

import shlex
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from beamlogs.model.condition_words import in_words
from beamlogs.model.values import spell_span

from .command import Published
from .terminal import show

Row = Mapping[str, Any]
_LABELS = {
    "traffic": "traffic (hits)",
    "errors": "errors (5xx)",
    "error_rate": "error rate",
    "latency": "latency (p95)",
    "events": "events",
}
_INCIDENTS_SHOWN, _LONGEST_EXAMPLE = 5, 160
# A volume that differs by this share is not called unchanged, whatever may explain it.
_NOTICED = 0.1


def show_patterns(published: Published) -> None:
    rows, zone = _rows(published, "patterns", published.settings.top), published.settings.timezone
    width = max((len(f"{row['count']:,}") for row in rows), default=0)
    for row in rows:
        show(f"{row['count']:{width},}  {row['level'] or '-':5}  {row['template']}")
        seen = _span(zone, row["first_seen"], row["last_seen"])
        if total := row.get("total_ms"):
            seen = f"{total:,.0f} ms in all, {row['max_ms']:,.0f} at most, {seen}"
        example = (row["example"] or "").partition("\n")[0]
        cut = "..." * (len(example) > _LONGEST_EXAMPLE)
        show(f"{'':{width + 9}}{seen}, as in: {example[:_LONGEST_EXAMPLE]}{cut}")
    if (count := published.count("patterns")) > len(rows):
        show(f"... and {count - len(rows):,} more, which --top all shows")
    show()


def show_comparison(published: Published) -> None:
    comparison, changes = _rows(published, "comparison"), _rows(published, "changes")
    is_timed = any(
        getattr(published.settings, name) is not None for name in ("at", "since", "until")
    )
    if not is_timed:
        _show_incidents(published, _rows(published, "incidents"))
    if comparison:
        first, zone = comparison[0], published.settings.timezone
        show(f"Window    {_span(zone, first['since'], first['until'])}")
        show(f"Baseline  {_span(zone, first['baseline_since'], first['baseline_until'])}")
        show()
        _show_measures([row for row in comparison if row["before"] or row["after"]])
        _show_changes(changes)
        _show_verdict(comparison, changes)
    show()


def _rows(published: Published, table: str, most: int = 100) -> Sequence[Row]:
    return published.head(table, most).to_dicts() if published.count(table) else []


def _span(zone: str, start: str | datetime, end: str | datetime) -> str:
    first, last = (datetime.fromisoformat(str(each)) for each in (start, end))
    return spell_span(first, last, zone)


def _show_incidents(published: Published, incidents: Sequence[Row]) -> None:
    if not incidents:
        is_scant = any("too few" in each for each in published.summary["warnings"])
        slow = "There is no incident. To see a slow change, name a window, as with --since 7d."
        show("Too few records to tell." if is_scant else slow)
        return
    show("Incidents, the largest first")
    for row in incidents[:_INCIDENTS_SHOWN]:
        figures = f"{row['seen']:,} {row['counted']}, where about {row['expected']:,.0f} were due"
        span = _span(published.settings.timezone, row["start"], row["end"])
        show(f"  {span}  {row['measure']:7}  {figures}")
    if len(incidents) > _INCIDENTS_SHOWN:
        show(f"  ... and {len(incidents) - _INCIDENTS_SHOWN} more, which --output DIR writes")
    show()


def _has_moved(row: Row) -> bool | None:
    """A CSV has it as text."""
    return None if row["moved"] is None else str(row["moved"]).lower() == "true"


def _figure(measure: str, value: float | None) -> str:
    if value is None:
        return "-"
    if measure == "error_rate":
        return f"{value:.2%}"
    return f"{value:,.0f} ms" if measure == "latency" else f"{value:,.0f}"


def _show_measures(rows: Sequence[Row]) -> None:
    if rows:
        show(f"{'':14}{'before':>12}{'after':>12}{'change':>9}")
    for row in rows:
        before, after = (_figure(row["measure"], row[side]) for side in ("before", "after"))
        factor = (
            row["after"] / row["before"] if row["before"] and row["after"] is not None else None
        )
        change = (
            "" if factor is None else f"x{factor:,.0f}" if factor >= 10 else f"{factor - 1:+.0%}"
        )
        moved = "  moved" if _has_moved(row) else ""
        show(f"{_LABELS[row['measure']]:14}{before:>12}{after:>12}{change:>9}{moved}")
    if rows:
        show()


def _show_changes(changes: Sequence[Row]) -> None:
    for row in changes:
        measure = row["measure"]
        sides = [_figure(measure, row[side]) for side in ("before", "after")]
        if measure == "errors":
            among = row["records_before"], row["records_after"]
            sides = [f"{side} of {count:,}" for side, count in zip(sides, among, strict=True)]
        share = f"{row['share']:.0%} of the change in {_LABELS[measure]}"
        show(f"{row['rank']}. {row['condition']}")
        show(f"   In words: {in_words(row['condition'])}")
        show(f"   {share}: from {sides[0]} to {sides[1]}")


def _show_verdict(comparison: Sequence[Row], changes: Sequence[Row]) -> None:
    moved = {
        row["measure"]: _has_moved(row) for row in comparison if row["measure"] != "error_rate"
    }
    explained = {row["measure"] for row in changes}
    for measure in (name for name in moved if moved[name] and name not in explained):
        show(f"No condition stands out in {measure}: the change is spread widely, or is small.")
    judged = [name for name in moved if moved[name] is not None]
    unsure = [
        f"{row['measure']} {'rose' if row['change'] > 0 else 'fell'} by {abs(share):.0%}"
        for row in comparison
        if row["measure"] in ("traffic", "events", "latency") and _has_moved(row) is False
        if row["before"] and abs(share := (row["change"] or 0) / row["before"]) >= _NOTICED
    ]
    if not judged:
        show("These windows cannot be compared.")
    elif unsure and not any(moved.values()):
        show(f"{' and '.join(unsure).capitalize()}, which chance or the daily rhythm can do.")
    elif not any(moved.values()):
        part = "" if len(judged) == len(moved) else f" in {' or '.join(judged)}"
        show(f"Nothing changed{part}, beyond what chance and the daily rhythm do.")
    if changes:
        condition = changes[0]["condition"]
        # A shell leaves the text between double quotes alone, unless it holds one of these.
        is_plain = not set(condition) & set('"$`\\!')
        quoted = f'"{condition}"' if is_plain else shlex.quote(condition)
        show()
        show(f"To see its records, give `beamlogs search` the same logs and --where {quoted}")
