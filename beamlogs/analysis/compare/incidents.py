"""Find the stretches of minutes that stand out from the time before and after them.

A rhythm is smooth, or comes back each day. An incident has edges, and does not.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ...model.tables import TIME, Table
from .evidence import CLEAR, Figures, burstiness, contrast, deviance, needed, ratio
from .minutes import MINUTE, SLOW, in_order

INCIDENTS = Table(
    "incidents",
    {
        "start": TIME,
        "end": TIME,
        "measure": pl.String,
        "rank": pl.Int64,
        "counted": pl.String,
        "seen": pl.Int64,
        "expected": pl.Float64,
    },
    ("rank",),
    ranked=True,
)
_DAY = 1440
_MOST_INCIDENTS, _MOST_EXAMINED = 20, 200
# A longer swell of traffic cannot be told from a working day.
_LONGEST_SWELL = 300
# A visit's requests come within about so many minutes.
_BLOCK = 10
# How many minutes on each side of an edge show that it is one.
_EDGE = 20


class _Found(NamedTuple):
    evidence: float
    start: int
    end: int
    seen: float
    expected: float


@dataclass(frozen=True)
class _Series:
    measure: str
    counted: str
    counts: np.ndarray
    # For a rate, the records that are counted from. For a volume, 1. Zero for a minute to ignore.
    among: np.ndarray
    # A volume follows the daily rhythm, and a rate hardly does.
    is_volume: bool
    # The least factor that is worth telling of.
    least: float
    falls_too: bool = False

    def flank(self, length: int) -> int:
        return max(length, 30) if self.is_volume else max(2 * length, 90)


def find_incidents(minutes: pl.DataFrame, step: int = 1) -> pl.DataFrame:
    """The table `incidents`, the largest first, from counts by minute.

    `minutes` has `start`, and any of `hits`, `errors`, `events`, `warning_events` (WARN and worse)
    and `error_events`. A minute may have several rows, or none. A row counts `step` minutes.
    """
    ordered, found = in_order([minutes]), []
    for table in ("hits", "events"):
        if (own := ordered.filter(pl.col(table) > 0)).height:
            clock, columns = _spread(own, step)
            for series in _series_of(table, columns, step):
                found += [
                    (each._replace(start=clock[each.start], end=clock[each.end - 1] + 1), series)
                    for each in _search(series)
                ]
    rows: list[tuple] = []
    for each, series in sorted(found, key=lambda pair: pair[0], reverse=True):
        start, end = int(each.start) * MINUTE, int(each.end) * MINUTE
        if not any(row[2] == series.measure and row[0] < end and start < row[1] for row in rows):
            figures = series.counted, round(each.seen), round(each.expected, 1)
            rows.append((start, end, series.measure, len(rows) + 1, *figures))
    return pl.DataFrame(rows[:_MOST_INCIDENTS], dict(INCIDENTS.schema), orient="row")


def _spread(minutes: pl.DataFrame, step: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Every minute's number and counts. Whole days of silence are cut, as after a stray 1970."""
    numbers = minutes["minute"].to_numpy()
    gaps = np.diff(numbers, prepend=numbers[0])
    places = np.cumsum(np.where(gaps > 2 * _DAY, _DAY + gaps % _DAY, gaps))
    every = np.arange(places[-1] + step)
    clock = every + (numbers - places)[np.searchsorted(places, every, "right") - 1]
    counted = (each for each in minutes.drop("start", "minute") if each.sum())
    shares = np.ones(step) / step
    return clock, {c.name: np.convolve(np.bincount(places, c.to_numpy()), shares) for c in counted}


def _series_of(table: str, columns: dict[str, np.ndarray], step: int) -> Iterator[_Series]:
    volume, whole = columns[table], np.ones(len(columns[table]))
    # The logs begin and end within a step.
    whole[:step] = whole[-step:] = 0
    if table == "events":
        yield _Series("events", "events", volume, whole, True, 1.3)
        for name, counted in (
            ("warning_events", "WARN or worse"),
            ("error_events", "ERROR or worse"),
        ):
            if name in columns:
                yield _Series("events", f"events of {counted}", columns[name], volume, False, 1.5)
        return
    yield _Series("traffic", "hits", volume, whole, True, 1.2, falls_too=True)
    if "errors" in columns:
        yield _Series("errors", "5xx answers", columns["errors"], volume, False, 1.5)
    for name in filter(columns.__contains__, SLOW):
        if (share := columns[name].sum() / columns["timed"].sum()) < 0.95:
            # Where most hits are over the limit, it is the odds that can still grow.
            least, counted = 1.3 / (1 + 0.3 * share), f"hits over {SLOW[name]:,} ms"
            yield _Series("latency", counted, columns[name], columns["timed"], False, least)


def _search(series: _Series) -> Iterator[_Found]:
    whole = replace(series, counts=series.counts * (series.among > 0))
    series = replace(series, counts=whole.counts.copy(), among=whole.among.copy())
    blocks = np.arange(0, len(series.counts), _BLOCK)
    # A share of a given number varies less than a free count does.
    calm = 1 if series.is_volume else max(1 - series.counts.sum() / series.among.sum(), 0.05)
    noise = burstiness(*(np.add.reduceat(n, blocks) for n in (series.counts, series.among)), calm)
    enough = needed(len(series.counts)) * noise
    starts, ends = _scan(series, enough * 0.7)
    for _ in range(_MOST_EXAMINED):
        if not len(starts):
            return
        start, end = starts[0], ends[0]
        if (found := _examine(series, start, end, noise)) and found.evidence > enough:
            if not _is_daily(whole, found):
                yield found._replace(evidence=round(found.evidence / noise, 3))
            # Else the calm between two floods would be a drop.
            series.counts[found.start : found.end] = series.among[found.start : found.end] = 0
            start, end = min(start, found.start), max(end, found.end)
            apart = (ends <= start) | (starts >= end)
        else:
            shared = np.minimum(ends, end) - np.maximum(starts, start)
            apart = 2 * shared < np.maximum(ends - starts, end - start)
        starts, ends = starts[apart], ends[apart]


def _stands_out(series: _Series, inside: Figures, beside: Figures, least: float) -> Figures:
    rises = inside > least * beside
    return rises | (inside * least < beside) if series.falls_too else rises


def _scan(series: _Series, enough: float) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of stretches that differ from their flanks, the clearest first."""
    size = len(series.counts)
    sums = np.pad(np.cumsum([series.counts, series.among], axis=1), ((0, 0), (1, 0)))

    def between(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return sums.take(ends, axis=1, mode="clip") - sums.take(starts, axis=1, mode="clip")

    longest = min(_LONGEST_SWELL if series.is_volume else 3 * _DAY, size - 10)
    found = [np.empty((3, 0))]
    for length in sorted({round(1.3**power) for power in range(33) if 1.3**power <= longest}):
        starts = np.append(np.arange(0, size - length, np.clip(length // 8, 1, 5)), size - length)
        ends, flank = starts + length, series.flank(length)
        inside = between(starts, ends)
        left, right = between(starts - flank, starts), between(ends, ends + flank)
        rate, beside = ratio(*inside), left + right
        passes = _stands_out(series, rate, ratio(*beside), series.least**0.8)
        for side in (left, right):
            passes &= (side[1] == 0) | ((rate > ratio(*side)) == (rate > ratio(*beside)))
        evidence = contrast(*inside[:, passes], *beside[:, passes])
        starts, ends, lift = starts[passes], ends[passes], ratio(rate, ratio(*beside))[passes]
        passes = evidence > enough
        for edge, inwards in ((starts, 1), (ends, -1)) if series.is_volume else ():
            width = min(length, _EDGE)
            within, without = (between(edge, edge + width), between(edge - width, edge))[::inwards]
            step = ratio(ratio(*within), ratio(*without))
            passes &= (without[1] == 0) | ((step > np.sqrt(lift.clip(0.2, 5))) == (lift > 1))
        found.append(np.array([evidence, starts, ends])[:, passes])
    evidence, starts, ends = np.concatenate(found, axis=1)
    order = np.argsort(-evidence.round(3), kind="stable")
    return starts[order].astype(int), ends[order].astype(int)


def _examine(series: _Series, start: int, end: int, noise: float) -> _Found | None:
    """Move a stretch's ends to where they fit best, and weigh it."""
    flank = series.flank(end - start)
    first = max(start - flank, 0)
    counts, among = (each[first : end + flank] for each in (series.counts, series.among))
    places = np.arange(len(counts)) + first
    for _ in range(3):
        inside = (places >= start) & (places < end)
        if np.count_nonzero(among[~inside]) < 5 or not among[inside].any():
            return None
        usual = _smooth(counts, among, inside, series.is_volume * 2)
        factor = max(counts[inside].sum(), 0.5) / usual[inside].sum()
        gains = np.cumsum(np.append(0, counts * np.log(factor) - usual * (factor - 1)))
        last = int(np.argmax(gains - np.minimum.accumulate(gains)))
        if not last:
            return None
        start, end = first + last - 1 - int(np.argmin(gains[:last][::-1])), first + last
    inside = (places >= start) & (places < end)
    sides = [side for side in (places < start, places >= end) if np.count_nonzero(among[side]) > 4]
    seen, exposed = counts[inside].sum(), among[inside].sum()
    # With one flank only, a volume may be the start of a working day.
    least = max(series.least, 2) if series.is_volume and len(sides) < 2 else series.least
    rates = [ratio(counts[side].sum(), among[side].sum()) for side in sides]
    usual = _smooth(counts, among, inside, series.is_volume * 2)
    expected = usual[inside].sum()
    if not (
        sides
        and _stands_out(series, seen, expected, least)
        and all(_stands_out(series, seen / exposed, rate, least**0.5) for rate in rates)
        and len({seen / exposed > rate for rate in rates}) == 1
    ):
        return None
    # Latency follows the load, and so the rhythm, though not far.
    is_rhythmic = series.is_volume or (series.measure == "latency" and seen < 3 * expected)
    if is_rhythmic and not _has_edges(counts, among, inside, noise, least):
        return None
    # A rate also rises when the healthy records stop coming.
    if not series.is_volume and seen / inside.sum() < least**0.5 * counts[~inside].mean():
        return None
    evidence = contrast(seen, expected, counts[~inside].sum(), usual[~inside].sum())
    return _Found(float(evidence), start, end, float(seen), float(expected))


def _smooth(counts: np.ndarray, among: np.ndarray, apart: np.ndarray, degree: int) -> np.ndarray:
    """What a curve through the other minutes expects of each minute."""
    # With one flank, a slope would be carried too far.
    has_both = (
        min(np.count_nonzero(part) for part in np.split(among * ~apart, [apart.argmax()])) > 4
    )
    terms = np.vander(np.linspace(-1, 1, len(counts)), degree * has_both + 1)
    return np.exp((terms @ _fit(terms, counts * ~apart, among * ~apart)[0]).clip(-30, 30)) * among


def _fit(terms: np.ndarray, counts: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Poisson regression: the weights, and the fitted counts. Half a count keeps it off zero."""
    counts = counts + 0.5 * among / among.sum()
    logs = np.log(ratio(counts, among) / 2 + counts.sum() / among.sum() / 2)
    for _ in range(6):
        expected = np.exp(logs) * among
        root, working = np.sqrt(expected), logs + ratio(counts - expected, expected)
        weights = np.linalg.lstsq(terms * root[:, None], working * root)[0]
        logs = np.clip(terms @ weights, -30, 30)
    return weights, np.exp(logs) * among


def _has_edges(
    counts: np.ndarray, among: np.ndarray, inside: np.ndarray, noise: float, least: float
) -> bool:
    """Whether steps explain the stretch far better than a smooth peak or trough does."""
    first, last = np.flatnonzero(inside)[[0, -1]]
    reach = 3 * _EDGE
    around = [(first - reach, last + reach)]
    if last - first > 2 * reach:
        around = [(edge - reach, edge + reach) for edge in (first, last)]
    gain, steps = 0.0, []
    for part in (slice(max(start, 0), end) for start, end in around):
        if np.count_nonzero(among[part] * ~inside[part]) > 4:
            curve = np.vander(np.linspace(-1, 1, len(counts[part])), 4)
            for sign, terms in ((1, curve), (-1, np.column_stack([curve, inside[part]]))):
                weights, fitted = _fit(terms, counts[part], among[part])
                gain += sign * deviance(counts[part], fitted).sum()
            steps.append(weights[-1])
    return gain > 1.2 * CLEAR * noise and abs(np.mean(steps)) > 0.8 * np.log(least)


def _is_daily(series: _Series, found: _Found) -> bool:
    """Whether most of the nearest other days have the like at that time, as of a nightly job."""
    flank, factor = series.flank(found.end - found.start), ratio(found.seen, found.expected)
    alike = []
    for days in (*range(-7, 0), *range(1, 8)):
        start, end = found.start + days * _DAY, found.end + days * _DAY
        if start < 0 or end > len(series.counts):
            continue
        parts = slice(start, end), slice(max(start - flank, 0), end + flank)
        (seen, around), (among, among_around) = (
            [each[part].sum() for part in parts] for each in (series.counts, series.among)
        )
        if among and around:
            then = ratio(seen / among, ratio(around - seen + 0.5, among_around - among))
            alike.append((then - 1) / (factor - 1) > 1 / 3)
    return 2 * sum(alike) > len(alike)
