import re
from collections import Counter
from datetime import timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beamlogs import UsageError
from beamlogs.analysis import levels as analysis
from beamlogs.analysis.levels import LevelRules
from tests.support import T0


def rules(pattern, top=100):
    return LevelRules(pattern, timedelta(minutes=1), "UTC", top)


def events(rows):
    timed = [(T0 + timedelta(seconds=at), level, message) for at, level, message in rows]
    schema = {"time": pl.Datetime("us", "UTC"), "level": pl.String, "message": pl.String}
    return pl.DataFrame(timed, schema=schema, orient="row")


def test_lengths_are_in_characters_and_the_longest_match_need_not_be_the_first():
    rows = [(0, "INFO", "é1 é222"), (1, "INFO", "a long message that does not match")]
    assert rules(r"é\d+").count(events(rows)).levels.rows() == [("INFO", 2, 1, 7, 4)]


def test_with_no_pattern_every_message_matches():
    counted = rules(None).count(events([(0, "WARN", "abc"), (1, "WARN", None)]))
    assert counted.levels.rows() == [("WARN", 2, 2, 3, None)]
    assert counted.matches.is_empty()


def test_empty_matches_are_not_ranked():
    counted = rules("x*").count(events([(0, "INFO", "axxb"), (0, "INFO", "")]))
    assert counted.matches.rows() == [("INFO", "xx", 1)]


def test_levels_go_from_mild_to_grave():
    rows = [(0, level, "") for level in ("FATAL", None, "INFO", "WARN", "DEBUG")]
    levels = rules(None).count(events(rows)).levels["level"]
    assert levels.to_list() == ["DEBUG", "INFO", "WARN", "FATAL", None]


def test_top_is_per_level_and_ties_go_by_text():
    rows = [(0, "INFO", "c c b a"), (0, "ERROR", "z")]
    two = rules("[a-z]", top=2)
    top = two.keep_top(two.count(events(rows)).matches)
    assert top.rows() == [("INFO", "c", 2, 0), ("ERROR", "z", 1, 0), ("INFO", "a", 1, 1)]
    more = two.keep_top(two.count(events([(0, "INFO", "d d d e f g")])).matches)
    both = two.keep_top(pl.concat([top, more])).filter(level="INFO")
    assert both.rows() == [("INFO", "d", 3, 0), ("INFO", "c", 2, 5)]


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [("(?<=a)b", "look-around"), (r"(a)\1", "backreferences"), ("(a", "unclosed group")],
)
def test_a_pattern_is_refused_with_the_reason(pattern, reason):
    with pytest.raises(UsageError, match=reason):
        rules(pattern)


ROWS = st.lists(
    st.tuples(st.integers(0, 200), st.sampled_from(["INFO", "ERROR", "FATAL"]), st.text("ab1\n")),
    max_size=20,
)


@given(ROWS, ROWS)
def test_merged_batches_agree_with_plain_python(first, second):
    parts = [rules("[ab]+1").count(events(rows)) for rows in (first, second)]
    found = [(at // 60, level, re.findall("[ab]+1", text)) for at, level, text in first + second]

    matches = analysis.add_counts(pl.concat(part.matches for part in parts))
    assert {(level, text): n for level, text, n in matches.rows()} == Counter(
        (level, text) for _, level, texts in found for text in texts
    )
    intervals = analysis.merge_intervals(pl.concat(part.intervals for part in parts))
    assert {start.minute: n for start, n in analysis.count_errors(intervals).rows()} == Counter(
        minute for minute, level, texts in found if texts and level != "INFO"
    )
    levels = analysis.merge_levels(pl.concat(part.levels for part in parts))
    assert dict(levels.select("level", "count").rows()) == Counter(level for _, level, _ in found)
