"""Choose the runner, and give it the options that it needs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.options import pipeline_options as beam_options

from beamlogs import UsageError

from ..cli.beam_options import check_beam_values
from .engines import engine_of
from .internals import local_runner
from .portable import flink_defaults, prism_defaults, spark_defaults

_SETUP_FILE = Path(__file__).parents[2] / "setup.py"


def _dataflow_defaults(options: Any) -> list[str]:
    cloud = options.view_as(beam_options.GoogleCloudOptions)
    # Without these, Beam would ask Google's services for a default, or make a bucket.
    missing = [name for name in ("project", "region", "temp_location") if not getattr(cloud, name)]
    if missing:
        raise UsageError(f"DataflowRunner needs --{', --'.join(missing)}")
    if not cloud.temp_location.startswith("gs://"):
        raise UsageError("--temp_location must be a folder in Cloud Storage: gs://BUCKET/FOLDER")
    setup = options.view_as(beam_options.SetupOptions)
    if options.view_as(beam_options.WorkerOptions).sdk_container_image:
        return ["--sdk_location=container"]
    if setup.setup_file or setup.extra_packages:
        return []
    if not _SETUP_FILE.exists():
        raise UsageError(
            "Dataflow's workers need beamlogs. Pass --sdk_container_image IMAGE, "
            "--setup_file with the setup.py of a clone, or --extra_package with its wheel."
        )
    return [f"--setup_file={_SETUP_FILE}"]


_DEFAULTS = {
    "Direct": lambda options: [],
    "Flink": flink_defaults,
    "Spark": spark_defaults,
    "Prism": prism_defaults,
    "Dataflow": _dataflow_defaults,
    "Portable": lambda options: [],
}


def new_pipeline(
    runner: str | None, beam_args: list[str], paths: Sequence[str] = ()
) -> beam.Pipeline:
    engine = engine_of(runner)
    check_beam_values(beam_args)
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


def _check_reachable(engine: str, options: Any, paths: Sequence[str]) -> None:
    """Refuse local paths where the workers are sure to be elsewhere."""
    dry_run = options.view_as(beam_options.TestOptions).dry_run
    if dry_run and engine != "Dataflow":
        raise UsageError("--dry_run is Dataflow's: any other runner would ignore it, and run")
    if engine == "Dataflow" and not dry_run:
        for path in paths:
            if "://" not in path:
                raise UsageError(f"Dataflow's workers cannot see {path}: use gs://BUCKET/...")
