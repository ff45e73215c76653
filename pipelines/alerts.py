"""Raise the alarm, with its cause: on live logs, from cron, or as a backtest."""

from argparse import Namespace
from dataclasses import replace
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from beamlogs import UsageError

from .cli import alerting, terminal
from .cli.command import Command, Job, Outcome, Published
from .cli.flags import ALL, NOTIFY, READING, STREAM, Flag, request_flags, switch, to_count
from .cli.following import FOLLOW
from .cli.main import run_command

_SHARED = {flag.name: flag for flag in (*READING, *STREAM, *FOLLOW)}
_FLAGS = (
    replace(_SHARED["input"], required=False),
    Flag("rules", "FILE", "a YAML file of your rules, in place of the built-in ones"),
    Flag("state", "DIR", "where to remember what was read and told, for the next run"),
    NOTIFY,
    replace(switch("test_notify", "only send a test message to --notify"), in_config=False),
    *{flag.name: flag for flag in (*FOLLOW, *STREAM) if flag.name != "max_delay"}.values(),
    replace(_SHARED["max_delay"], help="how long to wait for lines that come late", default="5s"),
    # By default a flood of rejects is an alert, and no failure.
    Flag(
        "max_bad_records",
        "N|all",
        "fail a backtest past this",
        lambda text: ALL if text.lower() == "all" else to_count(text),
        "all",
        in_config=False,
    ),
    *request_flags(),
)


def _launch(settings: Namespace, beam_args: list[str]) -> int:
    from beamlogs import Results

    from .cli.running import run_job, with_folder
    from .cli.settings import is_piped

    if settings.test_notify:
        return alerting.try_notify(settings)
    if not (settings.input or is_piped()):
        raise UsageError("--input is required: files, folders or globs; - is standard input")
    settings.input = settings.input or ["-"]
    if settings.follow or settings.state:
        return alerting.watch(settings, beam_args)
    if settings.notify:
        terminal.say("A backtest sends nothing. --notify needs --follow or --state.")
    with with_folder(settings) as settings:
        status, results = run_job(COMMAND, settings, beam_args), Results(settings.output)
        try:
            return alerting.status_of(results.summary()["counts"]) or status
        except FileNotFoundError:
            # The job was only described, as for a template.
            return status


def _build(job: Job) -> Outcome:
    settings = job.settings
    if job.is_stream and (settings.notify or settings.state or not settings.output):
        raise UsageError("--streaming only writes to --output DIR. --follow sends alerts.")
    source = None if job.is_stream else job.input
    step = alerting.new_step(settings, source, job.question, with_totals=True)
    wanted: dict[str, Any] = {"hits": True, "events": True}
    for name in wanted if source else ():
        places = job.databases.added if name in {"hits", *job.input.plan.tables} else ()
        wanted[name] = {*job.input.table(name).schema, *places} - step.unused_columns
    logs = job.read(**wanted)
    if source:
        alerting.check_job(step, job, {name: each.table for name, each in logs.records().items()})
    alerts, totals = step.on(logs)
    logs = logs.with_totals(totals) if totals else logs
    return Outcome(logs, {"alerts": alerts}, partial(_show, step), main="alerts")


def _show(step: Any, published: Published) -> None:
    zone, count = ZoneInfo(published.settings.timezone), published.count("alerts")
    for row in published.table("alerts", count).iter_rows(named=True) if count else ():
        start, end = (
            f"{time.astimezone(zone):%F %T}" if hasattr(time, "tzinfo") else time
            for time in (row["start"], row["end"])
        )
        alerting.show_message(f"{start} to {end or 'the end of the logs'}", row["message"])
    if not count:
        terminal.show("No alerts.")
    alerting.tell_standing(step, published.summary["counts"])


COMMAND = Command("alerts", __doc__, _FLAGS, _build, launch=_launch, prints=True)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
