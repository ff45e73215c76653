"""A column of one's own: the report of a shop's pages alone, with a table of hits by department.

python examples/own_column.py sample/access.log out
"""

import sys

import apache_beam as beam
import polars as pl
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from beamlogs import ReportOptions
from beamlogs.transforms import AddColumns, Histogram, ReadLogs, Report, Where, WriteTables

DEPARTMENTS = {"product": "catalogue", "category": "catalogue", "cart": "till", "checkout": "till"}


def build(pipeline: beam.Pipeline, source: str, output: str) -> None:
    first_segment = pl.col("path").str.extract(r"^/([^/]+)")
    logs = (
        pipeline
        | ReadLogs(source, events=False)
        | AddColumns(department=first_segment.replace_strict(DEPARTMENTS, default=None))
        | Where("department IS NOT NULL")
    )
    report = logs | Report(ReportOptions(routes=["/product/:id"]))
    tables = report.tables | {"departments": logs | Histogram("1d", by=["department"])}
    tables | WriteTables(output, logs=report.logs, files=[report.page])


if __name__ == "__main__":
    # Beam's DirectRunner would first try to download Prism.
    with beam.Pipeline(FnApiRunner(), PipelineOptions([])) as pipeline:
        build(pipeline, *sys.argv[1:])
