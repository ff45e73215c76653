"""Run your own Python class on every record."""

import sys
from typing import TYPE_CHECKING

from beamlogs import Budget, ParseOptions, Selection, UsageError

from .cli import terminal
from .cli.addresses import ANONYMIZE, masked
from .cli.command import Command
from .cli.flags import Flag, request_flags
from .cli.loading import load, load_processor
from .cli.main import run_command
from .cli.stream_flags import STREAM

if TYPE_CHECKING:
    from .cli.job import Job

_FLAGS = (
    Flag("processor", "MODULE:CLASS", "a Processor subclass; also file.py:Class", required=True),
    Flag("parser", "MODULE:FUNCTION", "your own function from a line to a record"),
    *request_flags(),
    ANONYMIZE,
)
_COUNTERS_SHOWN = 20


def _build(job: "Job") -> None:
    from beamlogs.transforms import Process

    settings, job.needs_one_worker = job.settings, True
    processor = load_processor(settings.processor)
    parser = settings.parser and load("parser", settings.parser)
    if parser:
        _check_raw_lines(job)
        job.read(events=True, select=False)
    else:
        job.read(hits=processor.reads != "events", events=processor.reads != "hits")
    budget = Budget(settings.max_bad_records, job.plan.most_lines)
    rows, job.logs = job.logs | Process(processor, parser=parser, budget=budget)
    job.write({"processed": masked(job, rows, "processed")})
    job.show = lambda: _show(job)


def _check_raw_lines(job: "Job") -> None:
    settings = job.settings
    plain = ParseOptions(encoding=settings.encoding), Selection(timezone=settings.timezone)
    if (job.parse_options, job.selection) != plain or settings.where or settings.column:
        raise UsageError(
            "with --parser, your function alone reads the lines. Leave out the flags that describe "
            "or choose records, such as --format, --log_format, --since and --bots."
        )


def _show(job: "Job") -> None:
    summary = job.results.summary()
    # With no rows, the part may have no columns to read either.
    if summary["tables"]["processed"]:
        job.show_rows("processed")
    if counts := summary["counts"]:
        largest = sorted(counts.items(), key=lambda counter: -counter[1])
        terminal.show_rows(["counter", "total"], largest[:_COUNTERS_SHOWN])
        terminal.show()


COMMAND = Command("process", __doc__, (*_FLAGS, *STREAM), _build)

if __name__ == "__main__":
    sys.exit(run_command(COMMAND))
