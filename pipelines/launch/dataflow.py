"""Defaults for Dataflow."""

from pathlib import Path
from typing import Any

from apache_beam.options import pipeline_options as beam_options

from beamlogs import UsageError

_SETUP_FILE = Path(__file__).parents[2] / "setup.py"


def dataflow_defaults(options: Any) -> list[str]:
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
