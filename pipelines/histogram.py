"""Count hits, bytes and other measures per interval and any columns."""

import sys
from typing import TYPE_CHECKING

from .cli.addresses import ANONYMIZE, GEO, geo_lookup, logged_columns, masked
from .cli.asking import table_to_measure
from .cli.command import Command
from .cli.flags import VISITOR, by_flag, interval_flag, measure_flag, request_flags
from .cli.main import run_command
from .cli.stream_flags import STREAM
from .cli.tables import show_table

if TYPE_CHECKING:
    from .cli.job import Job

_FLAGS = (
    interval_flag("1h"),
    by_flag("columns to count by, or none", "path"),
    measure_flag("more to measure, where count is for events"),
    VISITOR,
    *request_flags(),
    *GEO,
    ANONYMIZE,
)
_ROWS_SHOWN = 24


def _build(job: "Job") -> None:
    from beamlogs.transforms import Histogram

    settings = job.settings
    by = [name for name in settings.by if name != "none"]
    table = "events" if "count" in settings.measure else "hits"
    if settings.measure and not job.is_stream:
        table = table_to_measure(job.input, job.question, set(by) - {"path"}, settings.measure)
        job.input.check_measures(
            table, settings.measure, settings.visitor, added=job.question.columns
        )
    histogram = Histogram(
        settings.interval,
        by=["level"] if table == "events" and by == ["path"] else by,
        timezone=settings.timezone,
        measures=settings.measure,
        visitor=settings.visitor,
        table=table,
        anonymize_ip=settings.anonymize_ip and bool(settings.measure),
    )
    if table == "events":
        records = job.read(events=histogram.columns).events
    else:
        records = job.read_routed(logged_columns(job, histogram.columns))
        if lookup := geo_lookup(job, by):
            records |= lookup
    if not settings.measure:
        # Masked before they are counted, so that the addresses of one network share a row.
        records = masked(job, records, "hits")
    job.write({"histogram": records | histogram})
    job.show = lambda: _show(job, settings.measure[0] if settings.measure else "hits")


def _show(job: "Job", bar: str) -> None:
    if sys.stdout.isatty():
        rows = job.results.head("histogram", _ROWS_SHOWN, job.writer.tables["histogram"])
        if rows.height:
            show_table(rows, bar)
            print()
    else:
        job.show_rows("histogram")


COMMAND = Command("histogram", __doc__, (*_FLAGS, *STREAM), _build)

if __name__ == "__main__":
    sys.exit(run_command(COMMAND))
