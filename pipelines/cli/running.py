"""One bounded run of a command: its steps, then its tables, then what a person is told."""

import contextlib
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from beamlogs import Results, RunFailed
from beamlogs.analysis.anonymize import AnonymizeIpsStep
from beamlogs.io.publishing import WriteTablesStep

from ..launch.execution import execution
from . import terminal
from .answers import DAMAGED, REJECTS_SHOWN, Answer, answer_of, tell_totals
from .command import Command, Outcome, Published
from .job import Job


@contextlib.contextmanager
def with_folder(settings: Namespace) -> Iterator[Namespace]:
    """The settings gain `answer`. If there is one, it is taken from a temporary folder."""
    answer = answer_of(settings)
    with contextlib.ExitStack() as stack:
        changed: dict[str, Any] = {"answer": answer}
        if answer:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="beamlogs-answer-"))
            changed |= {"output": folder, "output_format": "parquet"}
        yield Namespace(**vars(settings) | changed)


def run_job(command: Command, settings: Namespace, beam_args: list[str]) -> int:
    """The settings are those of `with_folder`."""
    assert command.build
    paths = [*settings.input, settings.output]
    with execution(settings, beam_args, paths, command.one_worker) as steps:
        job = Job(settings, command.selection(settings), steps.begin)
        outcome = command.build(job)
        writer = write(outcome, settings)
        with terminal.progress_bar(job.input.plan.stored_bytes, outcome.after_reading):
            if not steps.run(writer.discard):
                return 0
    published = Published(settings, Results(settings.output), writer.tables)
    if settings.answer:
        return _give(settings.answer, job, outcome, published)
    try:
        summary = published.summary
        outcome.show(published)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RunFailed(
            f"the new results are complete in {settings.output}, but could not be shown: {error}"
        ) from None
    terminal.show_totals(summary, settings.output)
    outcome.farewell(published)
    return DAMAGED if summary["damaged_files"] else 0


def write(outcome: Outcome, settings: Namespace, step: Any = WriteTablesStep) -> Any:
    logs = outcome.logs
    if settings.anonymize_ip:
        logs = AnonymizeIpsStep(records=False).on(logs, "Anonymize rejects")
    writer = step(
        settings.output,
        settings.output_format,
        logs=logs,
        max_bad_records=settings.max_bad_records,
        budget_window=getattr(settings, "interval", None),
        files=outcome.files,
        partition_by=outcome.partition_by,
        sql=outcome.sql,
    )
    writer.on(dict(outcome.tables))
    return writer


def _give(answer: Answer, job: Job, outcome: Outcome, published: Published) -> int:
    if answer.is_shown:
        outcome.show(published)
    else:
        names = [outcome.main] if outcome.main else list(outcome.tables)
        main, *others = list(filter(published.count, names)) or names[:1]
        answer.give(published.results.batches(published.tables[main]), job.input)
        if others:
            more = f"This is the table {main}. --output DIR also writes {', '.join(others)}."
            terminal.say(more)
    return tell_totals(published.summary, published.results.head("rejects", REJECTS_SHOWN).rows())
