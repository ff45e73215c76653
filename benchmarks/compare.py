"""`compare`: how often it is right on seeded days, and its time beside `histogram`."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import product

import polars as pl

from beamlogs import Compared, compare_records, compare_windows
from beamlogs.columns.plan import ColumnPlan
from beamlogs.model.tables import Table

from . import logs
from .days import KINDS, SIZES, Day, make_day
from .timing import Bench, Yardstick

_ROUNDS, _QUIET_DAYS = 3, 100


def names_the_cause(day: Day, found: Compared) -> bool:
    """Whether rank 1 has the right measure, and the cause's records: nine tenths of both sets."""
    if found.changes.is_empty() or found.changes["measure"][0] != day.measure:
        return False
    table = "events" if day.measure == "events" else "hits"
    around = pl.col("time").is_between(day.start - (day.end - day.start), day.end)
    records = getattr(day, table).filter(around).with_columns(_planted=day.cause)
    plan = ColumnPlan(Table(table, records.schema), where=[found.changes["condition"][0]])
    named = plan.apply(records)["_planted"]
    return named.sum() >= 0.9 * max(len(named), records["_planted"].sum())


def judge(day: Day) -> dict[str, bool]:
    """With no time given, and with the day's window."""
    alone = compare_records(day.hits, day.events)
    before = day.start - (day.end - day.start), day.start
    told = compare_windows(day.hits, day.events, before=before, after=(day.start, day.end))
    if not day.measure:
        raised = told.changes.height > 0 or told.comparison["moved"].any()
        return {"raises an incident": alone.incidents.height > 0, "raises a change": raised}
    found = alone.incidents.filter(pl.col("start") < day.end, pl.col("end") > day.start, rank=1)
    off = [max(abs(a - day.start), abs(b - day.end)) for a, b in found["start", "end"].rows()]
    return {
        "cause first, window given": names_the_cause(day, told),
        "cause first, no time given": names_the_cause(day, alone),
        "incident found": bool(off),
        "ends within ten minutes": bool(off) and off[0] <= timedelta(minutes=10),
    }


def planted_days(rounds: int, first_seed: int) -> Iterable[tuple[int, str, str]]:
    cases = product(range(rounds), KINDS, SIZES)
    return ((seed, kind, size) for seed, (_, kind, size) in enumerate(cases, first_seed))


def compare_accuracy(bench: Bench | None = None, first_seed: int = 50_000) -> None:
    planted = pl.DataFrame(
        {"size": size, **judge(make_day(seed, kind, size))}
        for seed, kind, size in planted_days(_ROUNDS, first_seed)
    )
    quiet = pl.DataFrame(judge(make_day(first_seed - 1 - n)) for n in range(_QUIET_DAYS))
    for name in planted.columns[1:]:
        sizes = ", ".join(f"{s} {planted.filter(size=s)[name].sum()}" for s in SIZES)
        print(
            f"| `compare`, {name} | | | {planted[name].sum()} of {planted.height} days ({sizes}) |"
        )
    for name in quiet.columns:
        print(f"| `compare`, a quiet day {name} | | | {quiet[name].sum()} of {quiet.height} days |")


def compare(bench: Bench) -> None:
    log = logs.generated(bench.folder, bench.lines)
    usual = Yardstick(bench, "histogram", log)
    for flags in ([], ["--at", "2024-03-07T13:45"], ["--at", "2024-03-07", "--window", "3d"]):
        usual.row(f"`{' '.join(['compare', *flags])}`", "`histogram`", "compare", log, *flags)


if __name__ == "__main__":
    compare_accuracy()
