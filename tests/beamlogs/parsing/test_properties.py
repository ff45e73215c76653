"""Damaged lines of every format. `FUZZ_EXAMPLES=5000` makes a long search of it."""

import json
import os
from dataclasses import replace
from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from beamlogs import ParseOptions, UsageError
from beamlogs.formats.catalog import built_in_formats
from beamlogs.parsing.parser import Parser
from beamlogs.parsing.segments import Segment
from tests.beamlogs.parsing.test_log_format import CASES
from tests.beamlogs.parsing.test_oddities import PREFIXES

FUZZ = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 8)))
LINES = [sample["line"] for format in built_in_formats().values() for sample in format.samples]
BITS = st.sampled_from(
    [
        *(bytes([byte]) for byte in b' \t"\\!-[]{}:,%+?#$()|.0\r\n\0\xff'),
        *(b"", b"  ", b'\\"', b"\\x", b"\\ud800", b"\xef\xbb\xbf", "é٣\u2028".encode(), b"9" * 25),
        *(prefix.encode() for prefix in PREFIXES[:5]),
    ]
)


@st.composite
def damaged(draw, texts):
    data = draw(st.sampled_from(texts)).encode()
    for _ in range(draw(st.integers(0, 3))):
        at, gone = draw(st.integers(0, len(data))), draw(st.sampled_from([0, 0, 1, 1, 5, 999]))
        data = data[:at] + draw(BITS | st.binary(max_size=3)) + data[at + gone :]
    return data


@cache
def parsers(log_format):
    return [Parser(ParseOptions(log_format=log_format), quick=quick) for quick in (True, False)]


def check(lines, log_format=None):
    block = [Segment("fuzz", 0, b"\n".join(lines) + b"\n")]
    quick, reference = parsers(log_format)
    tables = [quick.table(name, quick.formats) for name in ("hits", "events")]
    one, other = quick.parse(block, tables), reference.parse(block, tables)
    totals = one.totals
    assert totals.lines == block[0].data.count(b"\n")
    assert totals.lines == totals.records + totals.continued + totals.skipped + totals.rejected
    rows = totals.records + totals.counts["repeats"] + totals.counts["bundled"]
    assert rows - totals.filtered.total() == sum(batch.height for batch in one.records.values())
    # The scanner and the reference parser agree.
    assert (totals, one.rejects.rows()) == (other.totals, other.rejects.rows())
    for name, batch in one.records.items():
        assert batch.to_dicts() == other.records[name].to_dicts()
        assert all(isinstance(json.loads(extra), dict) for extra in batch["extra"].drop_nulls())
    # Which lines are accepted does not depend on the columns.
    narrow = quick.parse(block, [table.select(["offset"]) for table in tables])
    # Values that fit no type are counted only where they are read.
    assert narrow.totals == replace(totals, counts=narrow.totals.counts)
    for name, batch in one.records.items():
        assert narrow.records[name]["offset"].equals(batch["offset"])


def test_every_sample():
    check([line.encode() for line in LINES])


@FUZZ
@given(st.lists(damaged(LINES), min_size=20, max_size=40))
def test_built_in_formats(lines):
    check(lines)


@FUZZ
@given(st.data(), st.sampled_from(LINES))
def test_many_lines_of_one_format(data, line):
    check(data.draw(st.lists(damaged([line]), min_size=20, max_size=40)))


@FUZZ
@given(st.data(), st.sampled_from(CASES))
def test_log_formats(data, case):
    log_format, line, _ = case
    check(data.draw(st.lists(damaged([line]), min_size=20, max_size=40)), log_format)


@FUZZ
@given(damaged([case[0] for case in CASES]))
def test_a_damaged_log_format_works_or_is_refused(log_format):
    try:
        check([case[1].encode() for case in CASES], log_format.decode(errors="replace"))
    except UsageError as error:
        assert "--log_format" in str(error)
