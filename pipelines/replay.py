"""Send a log's requests to a server of your own, as a load test."""

import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from beamlogs.model.errors import UsageError
from beamlogs.model.values import to_duration
from beamlogs.replay.options import SAFE_METHODS, check_target

from .cli.addresses import ANONYMIZE
from .cli.command import Command
from .cli.flags import ROUTES, Flag, request_flags, switch, to_positive
from .cli.main import run_command

if TYPE_CHECKING:
    from transforms.replay import Replay

    from .cli.job import Job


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
    Flag("target", "URL", "the only server that gets requests", required=True),
    Flag("output", "DIR", "the folder for the tables and replay.html; required without --plan"),
    switch("allow_remote_target", "allow a target outside loopback, which must be yours to load"),
    switch("plan", "say what would be sent, and neither send nor write anything"),
    Flag("rate", "N", "requests a second in all, in place of the log's timing", _to_number),
    Flag("speed", "FACTOR", "run this many times as fast as the log", _to_number),
    Flag("concurrency", "N", "the most requests in flight, in all", to_positive, "100"),
    Flag("max_requests", "N", "send the first N requests only", to_positive),
    Flag("max_duration", "DURATION", "stop sending after this long", to_duration),
    Flag("timeout", "DURATION", "give up a request after this long", to_duration, "30s"),
    Flag(
        "methods",
        "METHOD",
        "send these methods only, with no body",
        str,
        SAFE_METHODS,
        many=True,
        words=True,
    ),
    Flag("header", "'NAME: VALUE'", "add this to every request", _to_header, many=True),
    Flag("lanes", "N", "shares of the load (default: by the runner's workers)", to_positive),
    *request_flags(),
    ROUTES[0],
    ANONYMIZE,
)


def _replayer(settings: Namespace) -> "Replay":
    from transforms.replay import Replay

    return Replay(
        settings.target,
        allow_remote_target=settings.allow_remote_target,
        rate=settings.rate,
        speed=settings.speed,
        concurrency=settings.concurrency,
        max_requests=settings.max_requests,
        max_duration=settings.max_duration,
        timeout=settings.timeout,
        methods=settings.methods,
        headers=dict(settings.header),
        routes=settings.routes,
        lanes=settings.lanes,
    )


def _build(job: "Job") -> None:
    from transforms.replay.scheduling import CheckBudget
    from transforms.replay.summaries import PlotReplay

    from .cli.replay_results import show_results

    settings = job.settings
    replay = _replayer(settings)
    logs = job.read(hits=replay.columns)
    # Checked only at the end, too many bad records would throw a whole load test away.
    replay._after = [logs.tallies | CheckBudget(settings.max_bad_records)]
    replay._must_stop, replay._anonymize = settings.must_stop, settings.anonymize_ip
    tables = (logs | replay)._asdict()
    job.count(tables.pop("tallies"))
    plot = PlotReplay(tables["replay_summary"], str(replay._options.target))
    job.write(tables, [tables["replay"] | plot])
    job.show = lambda: show_results(job)
    job.after_reading = "Sending"


def _launch(settings: Namespace, beam_args: list[str]) -> int:
    check_target(settings.target, settings.allow_remote_target)
    if not (settings.output or settings.plan):
        raise UsageError("--output is required: the folder for the tables and replay.html")
    from .launch.replay import plan, replay_until_interrupted

    replay = _replayer(settings)
    if settings.plan:
        return plan(replay, settings, beam_args)
    return replay_until_interrupted(COMMAND, replay._options, settings, beam_args)


COMMAND = Command("replay", __doc__, _FLAGS, _build, launch=_launch)

if __name__ == "__main__":
    sys.exit(run_command(COMMAND))
