"""Fold an application log's messages into a few templates."""

import sys
from typing import TYPE_CHECKING

from .cli.addresses import ANONYMIZE
from .cli.command import Command
from .cli.findings import show_patterns
from .cli.flags import switch, top_flag
from .cli.main import run_command

if TYPE_CHECKING:
    from .cli.job import Job

_FLAGS = (
    switch("assign", "also write pattern_events, which names each event's pattern"),
    top_flag("how many patterns to show; the table has all", "50"),
    ANONYMIZE,
)


def _build(job: "Job") -> None:
    from beamlogs.transforms import AnonymizeIps, MinePatterns

    mine = MinePatterns(assign=job.settings.assign)
    events = job.read(events=mine.columns).events
    job.write((events | AnonymizeIps() if job.settings.anonymize_ip else events) | mine)
    job.show = lambda: show_patterns(job)


COMMAND = Command("patterns", __doc__, _FLAGS, _build, prints=True)

if __name__ == "__main__":
    sys.exit(run_command(COMMAND))
