import polars as pl
import pytest

from beamlogs import UsageError
from beamlogs.model.totals import add_up
from tests.support import collect, hit, local_pipeline
from transforms import AddColumns, Histogram, ReadLogs, Where

LINES = [
    hit(0, "/p/1", status=500),
    hit(1, "/p/2", status=503),
    hit(2, "/"),
    "2024-03-05 10:00:00,000 ERROR a.B - broke",
]


def test_added_columns_reach_later_transforms(write_log):
    def build(pipeline):
        logs = pipeline | ReadLogs(write_log(LINES))
        logs |= AddColumns("route", failed="status >= 500", twice=pl.col("bytes") * 2)
        return logs | Histogram(by=["route", "failed", "twice"]) | Where("hits > 1")

    assert pl.concat(collect(build)).drop("start").rows() == [("/p/:id", True, 20, 2, 20)]


def test_where_counts_what_it_leaves_out(write_log):
    where = Where("status = 500 OR level = 'ERROR'")
    tallies = collect(lambda pipeline: (pipeline | ReadLogs(write_log(LINES)) | where).tallies)
    assert add_up(tallies).filtered == {"where": 2}


def test_a_mistake_is_refused_as_the_pipeline_is_built(write_log):
    with pytest.raises(UsageError, match="nearest is 'status'"):
        local_pipeline() | ReadLogs(write_log(LINES)) | Where("statsu = 500")
