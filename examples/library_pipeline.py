"""beamlogs' transforms beside Beam's own: server errors per day, and sessions with statuses.

python examples/library_pipeline.py sample/access.log out
"""

import sys

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from beamlogs import Selection
from beamlogs.transforms import (
    FromRows,
    Histogram,
    ReadLogs,
    SelectRecords,
    Sessionize,
    ToRows,
    WriteTables,
)


def build(pipeline: beam.Pipeline, source: str, output: str) -> None:
    logs = pipeline | ReadLogs(source, events=False) | SelectRecords(Selection(bots="exclude"))

    # Rows are ordinary Beam elements, so any transform takes them.
    errors = logs.hits | ToRows() | beam.Filter(lambda hit: (hit.status or 0) >= 500) | FromRows()

    tables = {
        "errors_per_day": errors | Histogram("1d", by=["status"]),
        "sessions": logs.hits | Sessionize("30m", lists={"statuses": "status"}),
    }
    tables | WriteTables(output, "parquet", logs=logs)


if __name__ == "__main__":
    # Beam's DirectRunner would first try to download Prism.
    with beam.Pipeline(FnApiRunner(), PipelineOptions([])) as pipeline:
        build(pipeline, *sys.argv[1:])
