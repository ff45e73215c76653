"""Count hits, bytes and other measures per interval and any columns."""

import sys
from functools import partial
from typing import TYPE_CHECKING

from beamlogs.model.measure_text import to_measure

from .cli.asking import table_to_measure
from .cli.command import Command, Job, Outcome, Published, from_flags
from .cli.flags import (
    HAVING,
    STREAM,
    VISITOR,
    Flag,
    by_flag,
    interval_flag,
    measure_flag,
    request_flags,
)
from .cli.main import run_command
from .cli.tables import show_measures, tell_of_more

if TYPE_CHECKING:
    from beamlogs.analysis.measures import Measures

_FLAGS = (
    interval_flag("1h"),
    by_flag("columns to count by, or none", "path"),
    measure_flag("more to measure, where count is for events"),
    HAVING,
    Flag("sort", "NAME", "a measure that orders each interval's rows", in_config=False),
    VISITOR,
    *request_flags(),
)
# As the answer, which holds the hours of a week, and as a glimpse of a folder.
_ROWS_SHOWN, _FIRST_ROWS = 200, 24


def _build(job: Job) -> Outcome:
    from beamlogs.analysis.histogram import HistogramStep

    settings = job.settings
    by = [name for name in settings.by if name != "none"]
    table = "events" if "count" in settings.measure else "hits"
    measured = bool(settings.measure or settings.having or settings.sort)
    if measured and not job.is_stream:
        table = table_to_measure(job, set(by) - {"path"})
    histogram = from_flags(
        settings,
        HistogramStep,
        by=["level"] if table == "events" and by == ["path"] else by,
        measures=settings.measure,
        table=table,
        anonymize_ip=settings.anonymize_ip and measured,
        options=job.question.options,
    )
    columns = histogram.columns
    logs = job.read(events=columns) if table == "events" else job.read_routed(columns)
    records = getattr(logs, table)
    # Masked before they are counted, so that the addresses of one network share a row.
    records = records if measured else job.masked(records)
    tables = {"histogram": histogram.on(records)}
    if not job.is_stream:
        logs = histogram.account(logs, job.selection)
    return Outcome(logs, tables, partial(_show, histogram.measures))


def _show(measures: "Measures", published: Published) -> None:
    settings, rows = published.settings, published.count("histogram")
    if not (settings.answer or sys.stdout.isatty()):
        published.show_rows("histogram")
    elif rows:
        table = published.table("histogram", _ROWS_SHOWN if settings.answer else _FIRST_ROWS)
        show_measures(table, measures, to_measure([*settings.measure, "hits"][0]).name)
        fewer = " --by none or a longer --interval gives fewer." * bool(settings.answer)
        tell_of_more(rows - table.height, f"{published.where_all}.{fewer}")


COMMAND = Command("histogram", __doc__, (*_FLAGS, *STREAM), _build, prints=True)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
