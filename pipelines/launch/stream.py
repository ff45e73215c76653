"""Start a stream, and stay with it until it fails or is stopped."""

import contextlib
from argparse import Namespace

from beamlogs import Results
from beamlogs.model.brokers import Topic, to_broker

from ..cli import terminal
from ..cli.command import Command
from ..cli.job import Job
from .choice import engine_of
from .flink_stream import FlinkStream
from .stream_status import status_lines

# These may change when a stream goes on: they do not change what its parts hold.
_FREE = {
    *("output", "runner", "config", "verbose"),
    *("max_bad_records", "idle_timeout", "kafka_options", "exclude"),
}
_RESUMING = ("--savepoint_path", "--update")


def run_stream(command: Command, settings: Namespace, beam_args: list[str]) -> int:
    assert command.build
    flink = None
    if engine_of(settings.runner) == "Flink":
        flink = FlinkStream(Results(settings.output).path(), beam_args)
    beam_args = ["--streaming", *(flink.defaults() if flink else []), *beam_args]
    job = Job(settings, beam_args)
    command.build(job)
    if job.only_translate():
        return 0
    with flink or contextlib.nullcontext():
        fixed = {name: str(value) for name, value in vars(settings).items() if name not in _FREE}
        if isinstance(topic := to_broker(settings.input), Topic):
            # Brokers come and go.
            fixed["input"] = topic.name
        resumes = any(arg.startswith(_RESUMING) for arg in beam_args)
        job.reader.claim({"command": command.name, **fixed}, resumes=resumes)
        result = job.pipeline.run()
        terminal.say(
            f"{'Going on with' if resumes else 'Following'} {', '.join(settings.input)}. "
            f"Closed windows appear in {settings.output}."
            + (" Ctrl-C stops." if flink else " The job goes on if you press Ctrl-C.")
        )
        with status_lines(job.results):
            result.wait_until_finish()
    return 0
