"""Count hits by deployed version and status, by joining each hit to the period that holds its time.

python examples/deployments.py sample/access.log sample/deployments.csv out
"""

import sys

import apache_beam as beam
import polars as pl

from beamlogs.transforms import Histogram, RangeJoin, ReadLogs, WriteTables


def periods(path: str) -> pl.DataFrame:
    """A version runs until the next one is deployed. The last has no end."""
    columns = {"version": pl.String, "deployed": pl.Datetime(time_zone="UTC")}
    deployments = pl.read_csv(path, schema_overrides=columns).sort("deployed")
    return deployments.select("version", start="deployed", end=pl.col("deployed").shift(-1))


def main(logs_path: str, deployments: str, output: str) -> None:
    # The in-process runner, by its own name: Beam's default would download another.
    with beam.Pipeline("FnApiRunner", argv=[]) as pipeline:
        logs = pipeline | ReadLogs(logs_path)
        hits = logs.hits | RangeJoin(periods(deployments), on="time", inclusive_end=False)
        by_version = hits | Histogram("1d", by=["version", "status"])
        {"by_version": by_version} | WriteTables(output, logs=logs)


if __name__ == "__main__":
    main(*sys.argv[1:])
