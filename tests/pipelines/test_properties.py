"""However the lines lie in files and ranges, the results equal those of plain Python."""

import json
import tempfile
from collections import Counter, defaultdict
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import polars as pl
from hypothesis import example, given, settings
from hypothesis import strategies as st

from beamlogs import ParseOptions, Selection
from beamlogs.analysis.sessions import SessionRules
from beamlogs.columns.visitors import Visitor
from beamlogs.io.listing import list_files
from beamlogs.io.planning import plan_reading
from beamlogs.io.storage import LocalStorage
from beamlogs.io.tasks import TaskReader
from beamlogs.model.totals import add_up
from beamlogs.parsing.parser import Parser
from tests.support import T0, as_bytes, hit, local_pipeline, parse
from transforms import Histogram, ReadLogs, SelectRecords, Sessionize, WriteTables

GAP = 1800
# Ties, pauses a second either side of the gap, and midnight.
SECONDS = st.builds(lambda gaps, off: gaps * GAP + off, st.integers(25, 30), st.integers(-1, 1))
HITS = st.tuples(
    SECONDS,
    st.sampled_from(["/", "/a", "/b", "/c"]),
    st.sampled_from(["192.0.2.1", "2001:db8::1"]),
    st.sampled_from(["Firefox", "-"]),
)
LINES = HITS | HITS | st.sampled_from(["", "# note", "junk"])
# Each file opens with a hit, as one with none is refused.
FILES = st.lists(
    st.builds(lambda a, b: [a, *b], HITS, st.lists(LINES, max_size=12)), min_size=1, max_size=3
)
GAPS = st.sampled_from([GAP, GAP + 1, None])


def as_text(line):
    return line if isinstance(line, str) else hit(*line[:3], agent=line[3])


def write_files(folder, files):
    paths = [Path(folder, f"{number}.log") for number in range(len(files))]
    for path, lines in zip(paths, files, strict=True):
        path.write_bytes(as_bytes(map(as_text, lines)))
    return [str(path) for path in paths]


def hits_of(files):
    return [line for lines in files for line in lines if not isinstance(line, str)]


def oracle(hits, gap):
    """Each session's visitor, times and paths. Hits that tie keep the order of their lines."""
    trails = defaultdict(list)
    for second, path, client, agent in sorted(hits, key=lambda hit: hit[0]):
        trails[client if agent == "-" else f"{client} {agent}"].append((second, path))
    sessions = []
    for visitor, trail in trails.items():
        pauses = [i for i in range(1, len(trail)) if gap and trail[i][0] - trail[i - 1][0] >= gap]
        for start, stop in pairwise([0, *pauses, len(trail)]):
            seconds, paths = zip(*trail[start:stop], strict=True)
            sessions.append((visitor, [T0 + timedelta(seconds=s) for s in seconds], list(paths)))
    return sorted(sessions)


def trails_of(sessions):
    return sorted(sessions.select("visitor", "times", "paths").rows())


@settings(max_examples=8)
@given(FILES, GAPS, st.integers(150, 900), st.randoms())
@example([[(50_000 + n * (GAP - 1), "/", "192.0.2.1", "-") for n in (2, 0, 4, 1)]], GAP, 150, None)
def test_both_methods_and_the_summary_through_beam(files, gap, split_bytes, random):
    until = 30 * GAP
    with tempfile.TemporaryDirectory() as folder:
        paths = write_files(folder, files)
        if random:
            random.shuffle(paths)
        with local_pipeline() as pipeline:
            select = SelectRecords(Selection(until=T0 + timedelta(seconds=until)))
            logs = pipeline | ReadLogs(paths, split_bytes=split_bytes) | select
            tables = {
                method: logs | method >> Sessionize(gap and f"{gap}s", method=method)
                for method in ("sort", "windows")
            }
            tables["histogram"] = logs | Histogram("1h")
            tables | WriteTables(f"{folder}/out", "parquet", logs=logs)
        found = {name: pl.read_parquet(f"{folder}/out/{name}") for name in [*tables, "rejects"]}
        summary = json.loads(Path(folder, "out/summary.json").read_text())

    hits = [line for line in hits_of(files) if line[0] < until]
    assert trails_of(found["sort"]) == oracle(hits, gap)
    assert found["windows"].equals(found["sort"])
    hours = Counter((T0 + timedelta(hours=second // 3600), path) for second, path, *_ in hits)
    assert found["histogram"].rows() == sorted((*key, n, n * 10) for key, n in hours.items())

    lines = [line for lines in files for line in lines]
    kinds = ("records", "continued", "skipped", "rejected")
    assert summary["lines"] == len(lines) == sum(summary[kind] for kind in kinds)
    assert summary["rejected"] == lines.count("junk") == found["rejects"].height
    assert summary["records"] - sum(summary["filtered"].values()) == len(hits)
    assert summary["tables"] == {name: table.height for name, table in found.items()}


@settings(max_examples=30)
@given(st.lists(HITS, min_size=1, max_size=30), GAPS, st.integers(0, 99))
def test_sessions_of_hits_in_any_order(hits, gap, seed):
    rules = SessionRules(Visitor("ip_ua"), gap and timedelta(seconds=gap))
    batch = parse(map(as_text, hits)).records["hits"]
    shuffled = batch.sample(fraction=1, shuffle=True, seed=seed)
    assert trails_of(rules.build(rules.steps(shuffled))) == oracle(hits, gap)


PARSER = Parser(ParseOptions())


def read(paths, split_bytes):
    def storage(path):
        return LocalStorage()

    plan = plan_reading(list_files(paths, storage), storage, PARSER, split_bytes)
    reader = TaskReader(storage, "utf-8", PARSER.find_record, split_bytes)
    blocks = [block for task in plan.tasks for block in reader.blocks(task)]
    parsed = [PARSER.parse(block.segments, [PARSER.table("hits")]) for block in blocks]
    hits = [row for each in parsed for batch in each.records.values() for row in batch.rows()]
    rejects = [row for each in parsed for row in each.rejects.rows()]
    return hits, rejects, add_up(each.totals for each in parsed)


@settings(max_examples=12)
@given(FILES, st.integers(40, 600))
def test_split_points_and_file_order_change_nothing(files, split_bytes):
    with tempfile.TemporaryDirectory() as folder:
        paths = write_files(folder, files)
        whole = read(paths, 1 << 20)
        assert len(whole[0]) == len(hits_of(files))
        assert read(paths[::-1], split_bytes) == whole
