"""Say what changed between two windows, and which conditions explain it."""

from .cli.command import Command, Job, Outcome, from_flags
from .cli.findings import show_comparison
from .cli.flags import Flag, duration_flag, request_flags, to_time
from .cli.main import run_command

_FLAGS = (
    Flag("at", "TIME", "when the window starts (default: at the largest incident)", to_time),
    duration_flag("window", "how long it lasts (default: 30m)"),
    Flag("since", "TIME", "when the window starts, in place of --at", to_time),
    Flag("until", "TIME", "when it ends, in place of --window", to_time),
    Flag(
        "against",
        "previous|DURATION",
        "the baseline: the window before, or the same one so long ago, such as 1w",
        default="previous",
    ),
    *request_flags(),
)


def _build(job: Job) -> Outcome:
    from beamlogs import CompareOptions
    from beamlogs.analysis.anonymize import AnonymizeIpsStep
    from beamlogs.analysis.compare.step import CompareStep

    compare = CompareStep(from_flags(job.settings, CompareOptions), job.question.options)
    hits, events = (job.input.table(name).schema.keys() for name in ("hits", "events"))
    unused = compare.unused_columns
    logs = job.read((hits - unused) | job.databases.added.keys(), events - unused)
    tables = compare.on(
        AnonymizeIpsStep().on(logs) if job.settings.anonymize_ip else logs
    )._asdict()
    return Outcome(logs.with_totals(tables.pop("tallies")), tables, show_comparison, main="changes")


# The times name the window. The baseline lies outside it.
COMMAND = Command("compare", __doc__, _FLAGS, _build, prints=True, unselected=("since", "until"))

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
