"""Count application logs by level, and find the bursts of errors."""

from .cli.command import Command, Job, Outcome, Published, from_flags
from .cli.flags import STREAM, Flag, interval_flag, top_flag
from .cli.main import run_command

_FLAGS = (
    Flag("pattern", "REGEX", "what to look for in the messages (default: any message)"),
    interval_flag("1m"),
    top_flag("the most frequent matches to keep for each level", "100"),
)


def _build(job: Job) -> Outcome:
    from beamlogs.analysis.levels import CountLevelsStep

    count = from_flags(job.settings, CountLevelsStep)
    logs = job.read(events=count.columns)
    return Outcome(logs, count.on(job.masked(logs.events)), _show)


def _show(published: Published) -> None:
    for table in ("level_counts", "error_intervals"):
        published.show_rows(table)
    published.show_rows("top_matches", ["level", "match", "count"])
    published.tell_of_top("top_matches")


COMMAND = Command("log_types", __doc__, (*_FLAGS, *STREAM), _build, prints=True)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
