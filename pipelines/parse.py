"""Turn log lines into tables of hits and events."""

from .cli.command import Command, Job, Outcome, Published
from .cli.flags import STREAM, choice, request_flags
from .cli.main import run_command

_PARTITION_BY = choice("partition_by", ("none", "day"), "a folder for each day in UTC", "none")


def _build(job: Job) -> Outcome:
    settings, logs = job.settings, job.read(hits=True, events=True)
    return Outcome(
        logs,
        {"hits": job.masked(logs.hits), "events": job.masked(logs.events)},
        _show,
        partition_by=None if settings.partition_by == "none" else settings.partition_by,
        sql=settings.output_format == "parquet",
    )


def _show(published: Published) -> None:
    published.show_rows("hits", ["time", "client", "method", "path", "status", "bytes"])
    published.show_rows("events", ["time", "level", "logger", "message"])


COMMAND = Command(
    "parse", __doc__, (*request_flags(), _PARTITION_BY, *STREAM), _build, one_worker=True
)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
