"""Fold an application log's messages into a few templates."""

from .cli.command import Command, Job, Outcome
from .cli.findings import show_patterns
from .cli.flags import switch, top_flag
from .cli.main import run_command

_FLAGS = (
    switch("assign", "also write pattern_events, which names each event's pattern"),
    top_flag("how many patterns to show; the table has all", "50"),
)


def _build(job: Job) -> Outcome:
    from beamlogs.analysis.patterns.step import MinePatternsStep

    mine = MinePatternsStep(assign=job.settings.assign)
    timed = {"duration_ms"} & set(job.input.table("events").schema)
    logs = job.read(events=mine.columns | timed)
    return Outcome(logs, mine.on(job.masked(logs.events)), show_patterns)


COMMAND = Command("patterns", __doc__, _FLAGS, _build, prints=True)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
