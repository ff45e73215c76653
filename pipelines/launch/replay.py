"""The two ways to run: a plan that sends nothing, and a replay that Ctrl-C ends in good order."""

import threading
from argparse import Namespace
from dataclasses import replace
from functools import partial
from typing import Any

from beamlogs import Totals
from beamlogs.api.reading import CheckBudgetStep
from beamlogs.engine.news import listen
from beamlogs.replay.scheduling import ReplayPlan
from beamlogs.replay.sending import StopFile
from beamlogs.replay.step import PlanReplayStep, ReplayStep

from ..cli import terminal
from ..cli.answers import DAMAGED
from ..cli.command import Command
from ..cli.job import Job
from ..cli.main import INTERRUPTED
from ..cli.replay_results import describe, show_plan
from ..cli.running import run_job
from .engines import engine_of
from .execution import execution
from .signals import on_first_interrupt

# By default Flink cuts a bundle after some seconds. A worker would then send its lanes in turn.
_ONE_BUNDLE = "--max_bundle_time_millis=86400000"


def plan(command: Command, replay: ReplayStep, settings: Namespace, beam_args: list[str]) -> int:
    """It runs in this process whatever the runner, as it has no folder to report through."""
    plans, totals = list[ReplayPlan](), list[Totals]()
    with execution(Namespace(runner=None), beam_args, settings.input) as steps:
        logs = Job(settings, command.selection(settings), steps.begin).read(hits=replay.columns)
        _, left_out = PlanReplayStep(replay).on(logs)
        CheckBudgetStep(settings.max_bad_records).on(logs.with_totals(left_out))
        with listen(ReplayPlan, plans.append), listen(Totals, totals.append):
            steps.run(lambda: None)
    show_plan(plans[-1], totals[-1], replay.target, settings)
    return DAMAGED if totals[-1].damaged else 0


def replay_until_interrupted(
    command: Command, target: str, settings: Namespace, beam_args: list[str]
) -> int:
    stop_file = StopFile(settings.output)
    interrupted, engine = threading.Event(), engine_of(settings.runner)
    # Ctrl-C also reaches the job server of any other runner, and the run ends with that.
    keeps = engine == "Direct"

    def stop() -> None:
        interrupted.set()
        stop_file.set()
        if keeps:
            terminal.say("Stopping, and keeping what was measured. Another Ctrl-C discards it.")

    def announce(plan: ReplayPlan) -> None:
        if plan.methods:
            hint = " Ctrl-C stops and keeps the results." if keeps else ""
            terminal.say(f"Sending {describe(plan, target)}.{hint}")

    if engine == "Flink":
        beam_args = [_ONE_BUNDLE, *beam_args]
    build: Any = command.build
    stoppable = replace(command, build=partial(build, stop=stop_file))
    try:
        with on_first_interrupt(stop), listen(ReplayPlan, announce):
            status = run_job(stoppable, settings, beam_args)
    except Exception:
        if keeps or not interrupted.is_set():
            raise
        terminal.say("Interrupted. This runner keeps no results after Ctrl-C.")
        return INTERRUPTED
    if not interrupted.is_set():
        return status
    stop_file.clear()
    return INTERRUPTED
