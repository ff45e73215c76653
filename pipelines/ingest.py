"""Add the new lines of logs to a store, which keeps years of them."""

from argparse import Namespace
from functools import partial
from typing import TYPE_CHECKING, Any

from beamlogs import ParseOptions
from beamlogs.model.values import to_period

from .cli import terminal
from .cli.answers import DAMAGED
from .cli.command import Command, from_flags
from .cli.flags import PARSING, READING, RUNNER, Flag, switch
from .cli.following import FOLLOW
from .cli.live_ingest import follow_ingest
from .cli.main import run_command

if TYPE_CHECKING:
    from beamlogs.api.ingesting import IngestStep

# A rotation spoils the run that it meets, and seldom the next.
_ATTEMPTS = 3
_FLAGS = (
    Flag("input", "PATH", "files, folders or globs", many=True, required=True),
    Flag("store", "DIR", "the store's folder, on a disk or in a bucket", required=True),
    Flag("keep", "DURATION", "remove the records that are older, as in 400d or 13mo", to_period),
    switch("anonymize_ip", "store every address masked to its /24 or /48"),
    switch("redact", "store no secrets, e-mail addresses, user names or cookies"),
    *(flag for flag in READING if flag.name in ("exclude", "where", "max_bad_records")),
    *PARSING,
    *FOLLOW,
    RUNNER,
)


def _launch(settings: Namespace, beam_args: list[str]) -> int:
    return _attempt(settings, beam_args, _new_step(settings, settings.input))


def _follow(settings: Namespace, beam_args: list[str]) -> int:
    return follow_ingest(settings, beam_args, _new_step, partial(_attempt, settings, beam_args))


def _new_step(settings: Namespace, paths: list[str]) -> "IngestStep":
    from beamlogs.api.ingesting import IngestStep

    return from_flags(settings, IngestStep, paths, options=from_flags(settings, ParseOptions))


def _attempt(settings: Namespace, beam_args: list[str], ingest: "IngestStep") -> int:
    for _ in range(_ATTEMPTS - 1):
        try:
            return _run(ingest, settings, beam_args)
        except Exception as error:
            if not ingest.may_be_repeated(error):
                raise
    return _run(ingest, settings, beam_args)


def _run(ingest: "IngestStep", settings: Namespace, beam_args: list[str]) -> int:
    from .launch.execution import execution

    paths = [path for path in (*settings.input, settings.store) if not path.startswith("kafka:")]
    with execution(settings, beam_args, paths, one_worker=True) as steps, ingest.held(terminal.say):
        ingest.on(steps.begin)
        with terminal.progress_bar(ingest.stored_bytes, "Committing"):
            if not steps.run(ingest.discard):
                return 0
        summary = ingest.summary()
    _show(summary, settings.store)
    return DAMAGED if summary["damaged_files"] else 0


def _show(summary: dict[str, Any], folder: str) -> None:
    store = summary["store"]
    if summary["lines"]:
        terminal.show_lines(summary)
    terminal.show(f"Added {name_rows(summary['tables']) or 'nothing'}.")
    if recovered := store["recovered"]:
        terminal.show(f"Of the lines that earlier runs rejected, this one read {recovered:,}.")
    if removed := name_rows(store["removed"]):
        terminal.show(f"Removed {removed}, by --keep.")
    first, last, horizon = (
        str(store[key])[:19].replace("T", " ") for key in ("first", "last", "horizon")
    )
    span = f", from {first} to {last} UTC" if store["first"] else ""
    size = f" in {store['bytes'] / 1e6:,.1f} MB" if store["bytes"] >= 100_000 else ""
    terminal.show(f"{folder} holds {name_rows(store['rows']) or 'nothing'}{size}{span}.")
    if store["horizon"]:
        terminal.show(f"By --keep, it takes no record from before {horizon} UTC.")
    terminal.warn(*summary["warnings"])


def name_rows(tables: dict[str, int]) -> str:
    names = [name for name in ("hits", "events", "rejects") if tables[name] > 0]
    return ", ".join(
        f"{tables[name]:,} {name[:-1] if tables[name] == 1 else name}" for name in names
    )


COMMAND = Command("ingest", __doc__, _FLAGS, launch=_launch, follow=_follow)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
