"""Start a stream, and stay with it until it fails or is stopped."""

import contextlib
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

from beamlogs import Results
from beamlogs.api.streams import LocalStream, StreamRun, WriteWindowsStep
from beamlogs.engine.logs import LogFlows
from beamlogs.model.brokers import Topic, is_broker, to_broker
from beamlogs.model.values import is_relative, to_instant

from ..cli import terminal
from ..cli.asking import check_kind
from ..cli.command import Command
from ..cli.job import Job
from ..cli.running import write
from .engines import engine_of
from .execution import reach_buckets
from .signals import on_first_interrupt

# These may change when a stream goes on: they do not change what its parts hold.
_FREE = {
    *("output", "runner", "config", "verbose", "notify", "metrics_port", "metrics_host"),
    *("max_bad_records", "idle_timeout", "kafka_options", "exclude", "cdn_ranges"),
}
_STARTED = "started"
_RESUMING = ("--savepoint_path", "--update")
_STATUS_SECONDS = 10


class StreamJob(Job):
    is_stream = True

    def _read(self, kinds: list[str], **columns: Any) -> LogFlows:
        self._open(LocalStream, kinds, columns)
        return self.reader.logs(self._begin)

    def _open(self, reader: Any, kinds: list[str], columns: dict[str, Any]) -> None:
        settings = self.settings
        self.reader = reader(
            settings.input,
            self.parse_options,
            directory=settings.output,
            exclude=settings.exclude,
            max_delay=settings.max_delay,
            idle_timeout=settings.idle_timeout,
            budget_window=getattr(settings, "interval", None),
            kafka_options=dict(settings.kafka_options),
            masked=any(getattr(settings, flag, False) for flag in ("anonymize_ip", "redact")),
            **columns,
        )
        check_kind(self.reader.plan.tables, kinds)


class _StreamJobOnBeam(StreamJob):
    def _read(self, kinds: list[str], **columns: Any) -> LogFlows:
        from beamlogs.transforms import FollowLogs
        from beamlogs.transforms.flow import as_collections, as_flows

        self._open(FollowLogs, kinds, columns)
        return as_flows(as_collections(self._begin) | self.reader)


def run_in_process(command: Command, settings: Namespace, beam_args: list[str]) -> int:
    assert command.build
    reach_buckets(beam_args, [p for p in (*settings.input, settings.output) if not is_broker(p)])
    results = Results(settings.output)
    kept, started = _with_fixed_times(settings, results)
    with StreamRun() as steps:
        job = StreamJob(kept, command.selection(kept), steps.begin)
        writer = write(command.build(job), settings, partial(WriteWindowsStep, steps))
        stream, resumes = job.reader, job.reader.resumes
        # Neither engine can go on from the other's checkpoint.
        fixed = _fixed(command, settings) | started | {"runner": "this process"}
        stream.claim(fixed, resumes=resumes)
        with on_first_interrupt(stream.stop), _status_lines(results):
            _greet(settings, resumes, "Ctrl-C stops.")
            stream.run(steps, writer)
    raise KeyboardInterrupt


def run_on_beam(command: Command, settings: Namespace, beam_args: list[str]) -> int:
    from beamlogs.transforms import only_submits

    from .flink_stream import FlinkStream
    from .on_beam import OnBeam

    assert command.build
    flink = None
    if engine_of(settings.runner) == "Flink":
        flink = FlinkStream(Results(settings.output).path(), beam_args)
    beam_args = ["--streaming", *(flink.defaults() if flink else []), *beam_args]
    beam = OnBeam(settings, beam_args, [*settings.input, settings.output])
    results = Results(settings.output)
    kept, started = _with_fixed_times(settings, results)
    # A stream that began to take stamps in UTC, as was once the default, goes on so.
    may_differ = settings.log_timezone is None and not only_submits(beam.pipeline)
    if may_differ and results.stream_settings().get("log_timezone") == "UTC":
        kept.log_timezone = settings.log_timezone = "UTC"
    job = _StreamJobOnBeam(kept, command.selection(kept), beam.begin)
    write(command.build(job), settings)
    if beam.only_translate():
        return 0
    with flink.held(job.reader.access.as_umask) if flink else contextlib.nullcontext():
        resumes = any(arg.startswith(_RESUMING) for arg in beam_args)
        fixed = _fixed(command, settings) | started | {"runner": "None"}
        job.reader.claim(fixed, resumes=resumes)
        result = beam.pipeline.run()
        _greet(
            settings, resumes, "Ctrl-C stops." if flink else "The job goes on if you press Ctrl-C."
        )
        with _status_lines(results):
            result.wait_until_finish()
    return 0


def _fixed(command: Command, settings: Namespace) -> dict[str, str]:
    """The settings that must stay as they are when the stream goes on."""
    fixed = {name: str(value) for name, value in vars(settings).items() if name not in _FREE}
    if isinstance(topic := to_broker(settings.input), Topic):
        # Brokers come and go.
        fixed["input"] = topic.name
    return {"command": command.name, **fixed}


def _greet(settings: Namespace, resumes: bool, ending: str) -> None:
    terminal.say(
        f"{'Going on with' if resumes else 'Following'} {', '.join(settings.input)}. "
        f"Closed windows appear in {settings.output}. {ending}"
    )


def _with_fixed_times(settings: Namespace, results: Results) -> tuple[Namespace, dict[str, str]]:
    """Count --since 1h from the stream's first start. Gives what to keep with its settings."""
    relative = {
        name: at for name in ("since", "until") if is_relative(at := getattr(settings, name))
    }
    if not relative:
        return settings, {}
    started = results.stream_settings().get(_STARTED) or datetime.now(UTC).isoformat()
    now = datetime.fromisoformat(started)
    fixed = {name: to_instant(at, settings.timezone, now) for name, at in relative.items()}
    return Namespace(**vars(settings) | fixed), {_STARTED: started}


def _status_line(summary: dict[str, Any]) -> str:
    until = summary["complete_until"]
    return (
        f"{summary['lines']:,} lines: {summary['rejected']:,} rejected, "
        f"{summary['filtered'].get('max_delay', 0):,} late. "
        + (f"Written until {until}." if until else "No window has closed yet.")
    )


@contextlib.contextmanager
def _status_lines(results: Results) -> Iterator[None]:
    """Show the running totals, and the warnings as they come."""
    stopped = threading.Event()
    threading.Thread(target=_watch, args=(results, stopped), daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _watch(results: Results, stopped: threading.Event) -> None:
    shown, warned = "", set[str]()
    while not stopped.wait(_STATUS_SECONDS):
        if not results.exist():
            continue
        summary = results.summary()
        if shown != (shown := _status_line(summary)):
            terminal.show(shown)
            sys.stdout.flush()
        terminal.warn(*sorted(set(summary["warnings"]) - warned))
        warned.update(summary["warnings"])
