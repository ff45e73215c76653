"""Count hits and bytes per interval and any columns."""

import sys
from typing import TYPE_CHECKING

from .cli.addresses import ANONYMIZE, GEO, geo_lookup, logged_columns, masked
from .cli.command import Command
from .cli.flags import ROUTES, Flag, interval_flag, request_flags
from .cli.main import run_command
from .cli.stream_flags import STREAM

if TYPE_CHECKING:
    from .cli.job import Job

_FLAGS = (
    interval_flag("1h"),
    Flag(
        "by",
        "COLUMN",
        "columns of hits to count by, or none",
        str.lower,
        ("path",),
        many=True,
        words=True,
    ),
    *request_flags(),
    *ROUTES,
    *GEO,
    ANONYMIZE,
)


def _build(job: "Job") -> None:
    from beamlogs.transforms import Histogram

    settings = job.settings
    by = [name for name in settings.by if name != "none"]
    histogram = Histogram(settings.interval, by=by, timezone=settings.timezone)
    hits = job.read_routed(logged_columns(job, histogram.columns))
    if lookup := geo_lookup(job, by):
        hits |= lookup
    # Masked before they are counted, so that the addresses of one network share a row.
    job.write({"histogram": masked(job, hits, "hits") | histogram})
    job.show = lambda: job.show_rows("histogram")


COMMAND = Command("histogram", __doc__, (*_FLAGS, *STREAM), _build)

if __name__ == "__main__":
    sys.exit(run_command(COMMAND))
