"""Run your own Python class on every record."""

import json
import sys
from typing import TYPE_CHECKING

from beamlogs import ParseOptions, Selection, UsageError

from .cli import terminal
from .cli.addresses import ANONYMIZE, masked
from .cli.command import Command
from .cli.flags import Flag, request_flags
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
    from beamlogs.model.budget import Budget
    from beamlogs.processing.loading import load, load_processor
    from transforms import Process

    settings = job.settings
    processor = load_processor(settings.processor)
    process = Process(processor, parser=settings.parser and load("parser", settings.parser))
    if settings.parser:
        _read_raw_lines(job)
    else:
        job.read(hits=processor.reads != "events", events=processor.reads != "hits")
    process._budget = Budget(settings.max_bad_records, job.plan.most_lines)
    rows, job.logs = job.logs | process
    job.write({"processed": masked(job, rows, "processed")})
    job.show = lambda: _show(job)


def _read_raw_lines(job: "Job") -> None:
    from transforms.raw_lines import ReadRawLines

    settings = job.settings
    plain = ParseOptions(encoding=settings.encoding), Selection(timezone=settings.timezone)
    if (job.parse_options, job.selection) != plain:
        raise UsageError(
            "with --parser, your function alone reads the lines. Leave out the flags that describe "
            "or choose records, such as --format, --log_format, --since and --bots."
        )
    reader = ReadRawLines(settings.input, settings.encoding, settings.exclude)
    job.plan, job.logs = reader.plan, job.pipeline | reader


def _show(job: "Job") -> None:
    from beamlogs.io.folder import SUMMARY

    summary = json.loads(job.folder.read(SUMMARY))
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
