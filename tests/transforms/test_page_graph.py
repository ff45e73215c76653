"""`PageEdges` and `Funnel` on the output of `Sessionize`."""

import io
import random
from datetime import timedelta

import apache_beam as beam
import networkx
import polars as pl
import pytest

from beamlogs import UsageError
from tests import graph_oracle as oracle
from tests.support import T0, collect, local_pipeline
from transforms import FromRows, Funnel, PageEdges, Sessionize
from transforms.graph import ExportGraphml

_random = random.Random(5)
TRAILS = [[f"/{_random.randrange(12)}" for _ in range(_random.randint(1, 9))] for _ in range(60)]


def sessions_of(pipeline, method=None):
    rows = [
        {"time": T0 + timedelta(seconds=at * at), "client": f"host{number}", "path": path}
        for number, trail in enumerate(TRAILS)
        for at, path in enumerate(trail)
    ]
    return pipeline | beam.Create(rows) | FromRows() | Sessionize(method=method)


@pytest.mark.parametrize("method", ["sort", "windows"])
def test_both_agree_with_the_oracle_by_either_route(method):
    def build(pipeline):
        sessions = sessions_of(pipeline, method)
        graph = sessions | PageEdges(max_session_pages=6, min_count=2, top=3)
        funnel = sessions | Funnel(["/1", "/2", "/3"], top=20)
        return [*graph[:3], *funnel[:2]] | beam.Flatten()

    batches = collect(build)

    def rows(marker, *columns):
        table = pl.concat(batch for batch in batches if marker in batch.columns)
        return table.select(columns or pl.all()).rows()

    edges = oracle.page_edges(TRAILS, 6, 2)
    assert len(edges) > 20
    assert sorted(rows("lift")) == edges
    assert sorted(rows("to_page")) == oracle.transitions(TRAILS, 2)
    assert sorted(rows("rank", "page", "rank", "related")) == oracle.related_pages(edges, 3)
    timed = [[(at * at, path) for at, path in enumerate(trail)] for trail in TRAILS]
    reached, lost = oracle.funnel(timed, [{"/1"}, {"/2"}, {"/3"}])
    assert rows("from_start", "sessions", "median_seconds") == reached
    assert {row[:2]: row[2] for row in rows("share", "step", "next_page", "sessions")} == lost


def test_a_cut_export_keeps_the_strongest_pairs_and_warns():
    def build(pipeline):
        file, tallies = (sessions_of(pipeline) | PageEdges()).page_edges | ExportGraphml(5)
        return file | beam.Map(lambda file, said: (file, said), beam.pvalue.AsSingleton(tallies))

    [((_, data), totals)] = collect(build)
    strongest = sorted(oracle.page_edges(TRAILS), key=lambda edge: -edge[2])[:5]
    found = networkx.read_graphml(io.BytesIO(data)).edges
    assert set(map(frozenset, found)) == {frozenset(edge[:2]) for edge in strongest}
    assert "only the 5 pairs" in totals.warnings.pop()


def test_wrong_input_is_refused_when_the_pipeline_is_built():
    with pytest.raises(UsageError, match="methods"):
        sessions_of(local_pipeline()) | Funnel(["POST /checkout"])
    for transform in (PageEdges(), Funnel(["/"])):
        with pytest.raises(TypeError, match="takes batches of sessions"):
            local_pipeline() | beam.Create([{"time": T0}]) | FromRows() | transform
