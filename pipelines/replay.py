"""Send a log's requests to a server of your own, as a load test."""

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from beamlogs import UsageError

from .cli.answers import Answer
from .cli.command import Command, Job, Outcome, from_flags
from .cli.flags import NO_REDACT, ROUTES, Flag, duration_flag, request_flags, switch, to_positive
from .cli.main import run_command

if TYPE_CHECKING:
    from beamlogs.replay.sending import StopFile
    from beamlogs.replay.step import ReplayStep


def _to_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UsageError(f"'{text}' is no number like 100 or 0.5") from None


def _to_header(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    if not colon:
        raise UsageError("write it in quotes, like 'Host: example.org'")
    return name.strip(), value.strip()


_FLAGS = (
    NO_REDACT,
    Flag("target", "URL", "the only server that gets requests", required=True),
    Flag("output", "DIR", "the folder for the tables and replay.html; required without --plan"),
    switch("allow_remote_target", "allow a target outside loopback, which must be yours to load"),
    switch("plan", "say what would be sent, and neither send nor write anything"),
    Flag("rate", "N", "requests a second in all, in place of the log's timing", _to_number),
    Flag("speed", "FACTOR", "run this many times as fast as the log", _to_number),
    Flag("concurrency", "N", "the most requests in flight, in all", to_positive, "100"),
    Flag("max_requests", "N", "send the first N requests only", to_positive),
    duration_flag("max_duration", "stop sending after this long"),
    duration_flag("timeout", "give up a request after this long", "30s"),
    Flag(
        "methods",
        "METHOD",
        "send these methods only, with no body",
        str,
        ("GET", "HEAD"),
        many=True,
        words=True,
    ),
    Flag("header", "'NAME: VALUE'", "add this to every request", _to_header, many=True),
    Flag("lanes", "N", "shares of the load (default: by the runner's workers)", to_positive),
    *request_flags(),
    ROUTES[0],
)


def _replayer(settings: Namespace, **wiring: Any) -> "ReplayStep":
    from beamlogs.replay.step import ReplayStep

    return from_flags(settings, ReplayStep, headers=dict(settings.header), **wiring)


def _build(job: Job, stop: "StopFile | None" = None) -> Outcome:
    from beamlogs.api.reading import CheckBudgetStep
    from beamlogs.replay.step import PlotReplayStep

    from .cli.replay_results import show_results

    logs = job.read(hits=_replayer(job.settings).columns)
    # Checked only at the end, too many bad records would throw a whole load test away.
    sound = CheckBudgetStep(job.settings.max_bad_records).on(logs)
    replay = _replayer(job.settings, wait_for=[sound], stop=stop)
    replayed = replay.on(logs)
    tables, page = replayed._asdict(), PlotReplayStep(replay.target).on(replayed)
    logs = logs.with_totals(tables.pop("tallies"))
    return Outcome(logs, tables, show_results, files=[page], after_reading="Sending")


def _launch(settings: Namespace, beam_args: list[str]) -> int:
    from .cli.running import with_folder
    from .launch.replay import plan, replay_until_interrupted

    replay = _replayer(settings)
    with with_folder(settings) as settings:
        if settings.plan:
            return plan(COMMAND, replay, settings, beam_args)
        if settings.answer == Answer():
            raise UsageError("--output is required: the folder for the tables and replay.html")
        return replay_until_interrupted(COMMAND, replay.target, settings, beam_args)


COMMAND = Command("replay", __doc__, _FLAGS, _build, launch=_launch, one_worker=True)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
