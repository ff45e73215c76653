"""Choose the runner, and give it the options that it needs."""

import os
from collections.abc import Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options import pipeline_options as beam_options

from beamlogs.model.errors import UsageError, unknown_name

from .dataflow import dataflow_defaults
from .internals import local_runner, share_stages
from .portable import flink_defaults, prism_defaults, spark_defaults

_DEFAULTS = {
    "Direct": lambda options: [],
    "Flink": flink_defaults,
    "Spark": spark_defaults,
    "Prism": prism_defaults,
    "Dataflow": dataflow_defaults,
    "Portable": lambda options: [],
}
# Each holds some hundreds of MB, and they share one GIL. Further cores read ahead for them.
_MOST_LOCAL_WORKERS = 4


def engine_of(runner: str | None) -> str:
    """`Flink` for `FlinkRunner`, in any letter case."""
    name = (runner or "direct").lower().removesuffix("runner").title()
    if name not in _DEFAULTS:
        raise unknown_name("runner", runner or "", (f"{engine}Runner" for engine in _DEFAULTS))
    return name


def new_pipeline(
    runner: str | None, beam_args: list[str], paths: Sequence[str] = ()
) -> beam.Pipeline:
    engine = engine_of(runner)
    try:
        defaults = _DEFAULTS[engine](beam_options.PipelineOptions(beam_args))
        options = beam_options.PipelineOptions([*defaults, *beam_args])
        # Before the pipeline is made, which for Dataflow already calls Google's services.
        _check_reachable(engine, options, paths)
        # Beam's DirectRunner would first try to download Prism.
        return beam.Pipeline(local_runner() if engine == "Direct" else f"{engine}Runner", options)
    except SystemExit:
        raise UsageError("Beam refused the value of one of its options") from None
    except ValueError as error:
        raise UsageError(str(error)) from None


def use_cores(pipeline: beam.Pipeline, runner: str | None, beam_args: list[str]) -> None:
    """Give the local runner a worker for each core, unless Beam's own flags say how it runs."""
    if engine_of(runner) == "Direct" and not any(arg.startswith("--direct_") for arg in beam_args):
        share_stages(pipeline.runner, min(os.cpu_count() or 1, _MOST_LOCAL_WORKERS))


def _check_reachable(engine: str, options: Any, paths: Sequence[str]) -> None:
    """Refuse local paths where the workers are sure to be elsewhere."""
    dry_run = options.view_as(beam_options.TestOptions).dry_run
    if dry_run and engine != "Dataflow":
        raise UsageError("--dry_run is Dataflow's: any other runner would ignore it, and run")
    if engine == "Dataflow" and not dry_run:
        for path in paths:
            if "://" not in path:
                raise UsageError(f"Dataflow's workers cannot see {path}: use gs://BUCKET/...")
