"""Run your own Python class on every record."""

from beamlogs import ParseOptions, Selection, UsageError

from .cli import terminal
from .cli.command import Command, Job, Outcome, Published
from .cli.flags import STREAM, Flag, request_flags
from .cli.main import run_command

_FLAGS = (
    Flag("processor", "MODULE:CLASS", "a Processor subclass; also file.py:Class", required=True),
    Flag("parser", "MODULE:FUNCTION", "your own function from a line to a record"),
    *request_flags(),
)
_COUNTERS_SHOWN = 20


def _build(job: Job) -> Outcome:
    from beamlogs.processing.loading import load, load_processor
    from beamlogs.processing.step import ProcessStep

    settings = job.settings
    processor = load_processor(settings.processor)
    parser = settings.parser and load("parser", settings.parser)
    if parser:
        _check_raw_lines(job)
        logs = job.read(events=True, select=False)
    else:
        logs = job.read(hits=processor.reads != "events", events=processor.reads != "hits")
    budget = None if job.is_stream else job.input.budget
    rows, logs = ProcessStep(processor, parser=parser, budget=budget).on(logs)
    return Outcome(logs, {"processed": job.masked(rows)}, _show)


def _check_raw_lines(job: Job) -> None:
    settings = job.settings
    plain = ParseOptions(encoding=settings.encoding), Selection(timezone=settings.timezone)
    if (job.parse_options, job.selection) != plain or settings.where or settings.column:
        raise UsageError(
            "with --parser, your function alone reads the lines. Leave out the flags that describe "
            "or choose records, such as --format, --log_format, --since and --bots."
        )


def _show(published: Published) -> None:
    summary = published.summary
    # With no rows, the part may have no columns to read either.
    if summary["tables"]["processed"]:
        published.show_rows("processed")
    if counts := summary["counts"]:
        largest = sorted(counts.items(), key=lambda counter: -counter[1])
        terminal.show_rows(["counter", "total"], largest[:_COUNTERS_SHOWN])
        terminal.show()


COMMAND = Command("process", __doc__, (*_FLAGS, *STREAM), _build, one_worker=True)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
