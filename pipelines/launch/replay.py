"""The two ways to run: a plan that sends nothing, and a replay that Ctrl-C ends in good order."""

import contextlib
import signal
import threading
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from beamlogs.io.folder import OutputFolder
from beamlogs.model.totals import Totals
from beamlogs.replay.options import ReplayOptions
from beamlogs.replay.schedule import Outline
from transforms.logs import join_totals
from transforms.replay import Replay, scheduling
from transforms.storage import storage_for

from ..cli import terminal
from ..cli.command import Command
from ..cli.job import DAMAGED, Job, run_pipeline
from ..cli.main import INTERRUPTED
from ..cli.replay_results import describe, show_plan
from .choice import engine_of

# By default Flink cuts a bundle after some seconds. A worker would then send its lanes in turn.
_ONE_BUNDLE = "--max_bundle_time_millis=86400000"


def plan(replay: Replay, settings: Namespace, beam_args: list[str]) -> int:
    """It runs in this process whatever the runner, as it has no folder to report through."""
    here = Namespace(**vars(settings) | {"runner": None})
    job = Job(here, [*beam_args, "--direct_running_mode=in_memory"])
    logs = job.read(hits=replay.columns)
    schedule = logs.hits | scheduling.ScheduleRequests(replay._options)
    join_totals(logs.tallies, schedule.tallies) | scheduling.CheckBudget(settings.max_bad_records)
    heard: dict[type, Any] = {}
    with _listening(lambda news: heard.update({type(news): news})):
        job.pipeline.run().wait_until_finish()
    show_plan(heard[Outline], heard[Totals], replay._options)
    return DAMAGED if heard[Totals].damaged else 0


def replay_until_interrupted(
    command: Command, options: ReplayOptions, settings: Namespace, beam_args: list[str]
) -> int:
    # Workers may be on other machines, but all see the output folder. So a file tells them to stop.
    storage = storage_for(settings.output)
    folder = OutputFolder(storage, storage.resolve(settings.output))
    stop_file = folder.path(f".beamlogs/staging/{folder.run}/stop")
    settings.must_stop = partial(storage.exists, stop_file)
    interrupted, engine = threading.Event(), engine_of(settings.runner)
    # Ctrl-C also reaches the job server of any other runner, and the run ends with that.
    keeps = engine == "Direct"

    def stop() -> None:
        interrupted.set()
        storage.write(stop_file, b"")
        if keeps:
            terminal.say("Stopping, and keeping what was measured. Another Ctrl-C discards it.")

    def announce(news: Outline | Totals) -> None:
        if isinstance(news, Outline) and news.requests:
            hint = " Ctrl-C stops and keeps the results." if keeps else ""
            terminal.say(f"Sending {describe(news, options)}.{hint}")

    if engine == "Flink":
        beam_args = [_ONE_BUNDLE, *beam_args]
    try:
        with _on_first_interrupt(stop), _listening(announce):
            status = run_pipeline(command, settings, beam_args)
    except Exception:
        if keeps or not interrupted.is_set():
            raise
        terminal.say("Interrupted. Only the local runner keeps the results after Ctrl-C.")
        return INTERRUPTED
    if not interrupted.is_set():
        return status
    folder.discard_staged()
    return INTERRUPTED


@contextlib.contextmanager
def _listening(listener: Callable[[Outline | Totals], None]) -> Iterator[None]:
    scheduling.listeners.append(listener)
    try:
        yield
    finally:
        scheduling.listeners.remove(listener)


@contextlib.contextmanager
def _on_first_interrupt(action: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def handle(*details: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        action()

    earlier = signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
