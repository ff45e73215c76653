"""Run a bounded job to its end, and leave things in order if it does not get there."""

from collections.abc import Callable
from typing import Any

from apache_beam.options import pipeline_options as beam_options

from ..cli import terminal
from .choice import engine_of
from .memory_watch import memory_watch

_FILES_STAY = "Its unfinished files stay in the output folder, and the next run removes them."


def run_to_end(pipeline: Any, runner: str | None, discard: Callable[[], None]) -> None:
    """`discard` removes the job's unfinished files, so it is not called while the job may live."""
    engine, result = engine_of(runner), None
    try:
        with memory_watch():
            result = pipeline.run()
            result.wait_until_finish()
    except BaseException as error:
        interrupted = isinstance(error, KeyboardInterrupt)
        if engine == "Dataflow" and result is not None and not result.is_in_terminal_state():
            terminal.say(f"{_leave_dataflow(result, pipeline.options, interrupted)} {_FILES_STAY}")
        elif interrupted and _is_elsewhere(engine, pipeline.options):
            terminal.say(f"If the job has started, it may go on: cancel it there. {_FILES_STAY}")
        else:
            discard()
        raise


def _leave_dataflow(result: Any, options: Any, cancel: bool) -> str:
    cloud, job = options.view_as(beam_options.GoogleCloudOptions), result.job_id()
    try:
        if cancel:
            result.cancel()
            return f"Dataflow is cancelling the job {job}."
    except (Exception, KeyboardInterrupt):  # noqa: BLE001 (the user is told below)
        pass
    return (
        f"Dataflow's job {job} goes on. This stops it:\n"
        f"  gcloud dataflow jobs cancel {job} --project {cloud.project} --region {cloud.region}\n"
    )


def _is_elsewhere(engine: str, options: Any) -> bool:
    flink = options.view_as(beam_options.FlinkRunnerOptions).flink_master
    spark = options.view_as(beam_options.SparkRunnerOptions).spark_master_url
    return (
        engine in ("Dataflow", "Portable")
        or (engine != "Direct" and bool(options.view_as(beam_options.PortableOptions).job_endpoint))
        or (engine == "Flink" and flink not in ("[auto]", "[local]"))
        or (engine == "Spark" and not spark.startswith("local"))
    )
