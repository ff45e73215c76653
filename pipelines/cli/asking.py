"""From the flags to the input and the question, for a pipeline or for a query. It needs no Beam."""

import contextlib
from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from beamlogs import ColumnOptions, ParseOptions, Selection, UsageError
from beamlogs.model.measure_text import HIT_MEASURES, LATENCIES, Measure, measures_in, to_measures

from . import terminal
from .command import from_flags

if TYPE_CHECKING:
    from beamlogs import Input, Query, Question

    from .job import Job

_WRONG_KIND = {
    "hits": "the input holds application or error logs only. Try `beamlogs log_types`.",
    "events": "the input holds access logs only. Try `beamlogs histogram` or `beamlogs sessions`.",
}


def open_input(settings: Namespace, selection: Selection, raw: bool = False) -> "Input":
    from beamlogs import Input

    options = from_flags(settings, ParseOptions)
    source = from_flags(settings, Input, settings.input, options, selection=selection, raw=raw)
    # It may be an earlier answer, or a log that the user must not lose.
    if (file := getattr(settings, "output_file", None)) and source.reads(file):
        raise UsageError(
            f"--output_file {file} is among the input files, so it would be read and then "
            "replaced. Write it elsewhere, or leave it out with --exclude."
        )
    for name in ("since", "until"):
        typed, dated = getattr(selection, name), getattr(source.selection, name)
        if typed != dated:
            day = dated.astimezone(ZoneInfo(selection.timezone)).date()
            terminal.say(f"--{name} {typed} is taken on {day}, in {selection.timezone}.")
    return source


def check_kind(held: Collection[str], wanted: Collection[str]) -> None:
    """Refuse logs that hold none of the tables that a command reads."""
    if held and not set(held) & set(wanted):
        raise UsageError(_WRONG_KIND["hits" if "hits" in wanted else "events"])


def question_of(settings: Namespace, source: "Input | None" = None) -> "Question":
    """With `source`, the flags may name the keys that its `extra` has."""
    from beamlogs import Question

    if len(columns := dict(settings.column)) < len(settings.column):
        raise UsageError("--column: each column needs a name of its own")
    options = from_flags(settings, ColumnOptions)
    question = Question(columns=columns, where=settings.where, options=options)
    by = [name for name in getattr(settings, "by", ()) if name != "none"]
    named = sorted({name for measure in measures_of(settings) for name in measure.columns})
    question.check_kept(getattr(settings, "visitor", ""), named)
    if not source:
        return question
    of_any_type = ("min", "max", "distinct", "count", "rate")
    summed = {m.argument for m in measures_of(settings) if m.function not in of_any_type}
    question = source.with_extra_keys(question, [*by, *named])
    return question.with_numbers(summed.intersection(named).difference(by))


def measures_of(settings: Namespace) -> list[Measure]:
    """All that the flags name, in --sort and --having too."""
    if "having" not in settings:
        return []
    listed = to_measures(settings.measure)
    known = [*settings.by, *(measure.name for measure in listed)]
    others = filter(None, [*settings.having, settings.sort])
    return [*listed, *(each for text in others for each in measures_in(text, known)[1])]


@contextlib.contextmanager
def querying(settings: Namespace, beam_args: list[str]) -> Iterator["Query"]:
    """The flags' question, to be answered in this process under a progress bar."""
    from beamlogs import Query

    from ..launch.execution import reach_buckets

    reach_buckets(beam_args, settings.input)
    selection = from_flags(settings, Selection)
    source = open_input(settings, selection)
    question = question_of(settings, source)
    with terminal.progress_bar(source.plan.stored_bytes, "Merging") as advance:
        yield from_flags(settings, Query, source, question, selection, advance=advance)


def table_to_measure(job: "Job", by: Collection[str]) -> str:
    """The table that the flags ask about. It refuses a measure of what is not logged."""
    settings, measures = job.settings, measures_of(job.settings)
    table = _table_to_measure(job.input, job.question, by, measures)
    texts = [measure.text for measure in measures]
    job.input.check_measures(table, texts, settings.visitor, added=job.question.columns)
    return table


def _table_to_measure(
    source: "Input", question: "Question", by: Collection[str], measures: Sequence[Measure]
) -> str:
    """Hits or events: what the logs hold, or where they hold both, what the flags are about."""
    if len(source.plan.tables) == 1:
        return min(source.plan.tables)
    plain = {measure.function for measure in measures if not measure.argument}
    if plain & {*HIT_MEASURES, *LATENCIES}:
        return "hits"
    by = {*by, *(name for measure in measures for name in measure.columns)}
    hits, events = source.table("hits"), source.table("events")
    borrowed = {}
    for table, beside in ((hits, events), (events, hits)):
        with contextlib.suppress(UsageError):
            borrowed[table.name] = len(question.plan(table, beside, by).borrowed)
    preferred = "events" if "count" in plain else "hits"
    return min(borrowed, key=lambda name: (borrowed[name], name != preferred), default=preferred)
