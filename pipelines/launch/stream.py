"""Start a stream, and stay with it until it fails or is stopped."""

import contextlib
import signal
import threading
from argparse import Namespace
from collections.abc import Iterator

from apache_beam.runners.worker import sdk_worker

from beamlogs.io.folder import OutputFolder
from beamlogs.model.errors import UsageError
from beamlogs.streaming.brokers import Topic, to_broker
from beamlogs.streaming.journal import Journal
from beamlogs.streaming.output import claim, has_results
from transforms.storage import storage_for

from ..cli import terminal
from ..cli.command import Command
from .choice import engine_of, only_submits
from .flink_stream import FlinkStream
from .stream_job import StreamJob
from .stream_status import status_lines

# These may change when a stream goes on: they do not change what its parts hold.
_FREE = {
    *("output", "runner", "config", "verbose"),
    *("max_bad_records", "idle_timeout", "kafka_options", "exclude"),
}
_RESUMING = ("--savepoint_path", "--update")


def run_stream(command: Command, settings: Namespace, beam_args: list[str]) -> int:
    assert command.build
    storage = storage_for(settings.output)
    folder = OutputFolder(storage, storage.resolve(settings.output))
    flink = FlinkStream(folder.root, beam_args) if engine_of(settings.runner) == "Flink" else None
    beam_args = ["--streaming", *(flink.defaults() if flink else []), *beam_args]
    job = StreamJob(settings, beam_args, folder)
    command.build(job)
    if only_submits(job.pipeline):
        job.pipeline.run()
        terminal.show("The job was translated, and has not run.")
        return 0
    with flink or contextlib.nullcontext(), _stopped_by_sigterm():
        fixed = {name: str(value) for name, value in vars(settings).items() if name not in _FREE}
        if isinstance(topic := to_broker(settings.input), Topic):
            # Brokers come and go.
            fixed["input"] = topic.name
        claim(folder, {"command": command.name, **fixed}, job.formats)
        resumes = any(arg.startswith(_RESUMING) for arg in beam_args)
        if has_results(folder) and not (resumes or Journal(folder).read(0)):
            raise UsageError(
                f"{folder.root} holds a stream's results, and no checkpoint to go on from. "
                "Pass one with --savepoint_path, or choose another --output."
            )
        if not settings.verbose:
            # A stream always ends in mid-bundle, and Beam's worker prints a traceback for that.
            sdk_worker.print = lambda *args, **kwargs: None
        result = job.pipeline.run()
        terminal.say(
            f"{'Going on with' if resumes else 'Following'} {', '.join(settings.input)}. "
            f"Closed windows appear in {settings.output}."
            + (" Ctrl-C stops." if flink else " The job goes on if you press Ctrl-C.")
        )
        with status_lines(folder):
            result.wait_until_finish()
    return 0


@contextlib.contextmanager
def _stopped_by_sigterm() -> Iterator[None]:
    """A service manager's signal must stop the engine too."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
