"""Count application logs by level, and find the bursts of errors."""

import sys
from typing import TYPE_CHECKING

from .cli.addresses import ANONYMIZE, masked
from .cli.command import Command
from .cli.flags import Flag, interval_flag, top_flag
from .cli.main import run_command
from .cli.stream_flags import STREAM

if TYPE_CHECKING:
    from .cli.job import Job

_FLAGS = (
    Flag("pattern", "REGEX", "what to look for in the messages (default: any message)"),
    interval_flag("1m"),
    top_flag("the most frequent matches to keep for each level", "100"),
    ANONYMIZE,
)


def _build(job: "Job") -> None:
    from beamlogs.transforms import CountLevels

    settings = job.settings
    count = CountLevels(
        pattern=settings.pattern,
        interval=settings.interval,
        timezone=settings.timezone,
        top=settings.top,
    )
    events = job.read(events=count.columns).events
    job.write(masked(job, events, "events") | count)

    def show() -> None:
        for table in ("level_counts", "error_intervals", "top_matches"):
            job.show_rows(table)

    job.show = show


COMMAND = Command("log_types", __doc__, (*_FLAGS, *STREAM), _build)

if __name__ == "__main__":
    sys.exit(run_command(COMMAND))
