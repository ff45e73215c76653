import ipaddress
from datetime import UTC, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beamlogs.columns.geo.addresses import FIRST_IPV4, LAST_IPV4, AddressScale
from beamlogs.columns.range_rows import conform_ranges
from beamlogs.columns.ranges import END, START, RangeRules
from beamlogs.columns.scales import scale_for
from beamlogs.model.errors import RunFailed, UsageError
from beamlogs.model.tables import TIME
from tests.ranges import by_shuffle, by_side_input, look_up, open_database, scan
from tests.support import T0

VALUES = {"name": pl.String}
JOINS = pytest.mark.parametrize("join", [by_side_input, by_shuffle])
# A type of key, a block size, and a rising map from whole numbers to keys.
KEYS = {
    "int": (pl.Int64, 7, lambda n: n),
    "vast int": (pl.Int64, 1, lambda n: n + (2**62 if n > 0 else -(2**62))),
    "float": (pl.Float64, 0.3, lambda n: n / 10),
    "time": (TIME, "1s", lambda n: T0 + timedelta(milliseconds=250 * n)),
    "date": (pl.Date, "7d", lambda n: T0.astimezone(UTC).date() + timedelta(days=n)),
    "text": (pl.String, 3, lambda n: f"é{n + 500}"),
}


@st.composite
def disjoint(draw, points):
    """Ranges in any order. They may touch, leave gaps, or hold one point."""
    ranges, free = [], sorted(draw(st.sets(points, max_size=10)))
    while free:
        taken = free[: draw(st.integers(1, 2))]
        ranges.append((taken[0], taken[-1], f"r{len(ranges)}"))
        free = free[len(taken) :]
    return draw(st.permutations(ranges))


def around(ranges):
    return [bound + step for *bounds, _ in ranges for bound in bounds for step in (-1, 0, 1)]


def joined(join, ranges, keys, dtype=pl.Int64, size=None, inclusive_end=True):
    rows = pl.DataFrame({"key": keys}, {"key": dtype})
    rules = RangeRules("key", VALUES, scale_for(rows["key"].dtype, size), inclusive_end)
    table = pl.DataFrame(ranges, {START: dtype, END: dtype, **VALUES}, orient="row")
    return join(rules, rows, list(table.iter_slices(3)))["name"].to_list()


@pytest.mark.parametrize("kind", KEYS)
@settings(max_examples=20)
@given(disjoint(st.integers(-30, 30)), st.booleans(), st.booleans(), st.booleans())
def test_both_joins_equal_a_linear_scan(kind, ranges, inclusive_end, open_start, open_end):
    dtype, size, to_key = KEYS[kind]
    keys = [None, *map(to_key, [-99, 99, *around(ranges)])]
    first, last = (edge(ranges, default=None) for edge in (min, max))
    ranges = [
        (
            None if open_start and each == first else to_key(each[0]),
            None if open_end and each == last else to_key(each[1]),
            each[2],
        )
        for each in ranges
    ]
    expected = [scan(ranges, key, inclusive_end) for key in keys]
    for join in (by_side_input, by_shuffle):
        assert joined(join, ranges, keys, dtype, size, inclusive_end) == expected


def near_blocks(first, bits):
    """Addresses at the edges of blocks of every size, and beside them."""
    edges = st.builds(int.__lshift__, st.integers(1, 7), st.integers(0, bits - 3))
    return st.builds(lambda edge, step: first + edge + step, edges, st.integers(-1, 1))


def spelled(number):
    address = ipaddress.IPv6Address(number)
    return str(address.ipv4_mapped or address)


@settings(max_examples=30)
@given(
    disjoint(near_blocks(FIRST_IPV4, 32)),
    disjoint(near_blocks(LAST_IPV4 + 1, 128)),
    st.sampled_from([1, 16, 24, 32]),
)
def test_both_joins_of_addresses_equal_a_linear_scan(tmp_path, ipv4, ipv6, block_bits):
    ranges = [(start, end, f"c{n}") for n, (start, end, _) in enumerate(ipv4 + ipv6)]
    rows = [f"{spelled(start)},{spelled(end)},NA,{city}" for start, end, city in ranges]
    (tmp_path / "db.csv").write_text("\n".join(["start,end,country,city", *rows, "::2,::2,NA,x"]))
    keys = [FIRST_IPV4, LAST_IPV4, 2**128 - 1, *around(ranges)]
    found = look_up(open_database(tmp_path / "db.csv"), list(map(spelled, keys)), block_bits)
    assert [row[2] for row in found] == [scan(ranges, key) for key in keys]


def test_a_vast_range_has_one_piece_for_each_bucket(tmp_path):
    (tmp_path / "db.csv").write_text("2000::,ffff::,NA\n10.0.0.0,10.1.0.0,DE\n")
    (ranges,) = open_database(tmp_path / "db.csv").ranges()
    pieces = RangeRules("ip", VALUES, AddressScale()).deal_ranges(ranges, 11)
    countries = pl.concat(piece for _, piece in pieces)["country_code"]
    assert dict(countries.value_counts().rows()) == {"NA": 11, "DE": 2}


@JOINS
@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ([(1, 5, "a"), (5, 9, "b")], "5 to 9 overlaps the range 1 to 5. Both bounds are inclusive"),
        ([(40, 41, "a"), (0, 99, "b")], "40 to 41 overlaps the range 0 to 99"),
        ([(0, None, "a"), (70, 71, "b")], "70 to 71 overlaps the range 0 to no limit"),
        ([(None, 1, "a"), (None, 9, "b")], "overlaps"),
        ([(9, 1, "a")], "9 to 1 is reversed"),
    ],
)
def test_overlapping_and_reversed_ranges_are_named(join, ranges, message):
    with pytest.raises(RunFailed, match=message):
        joined(join, ranges, [3])


@JOINS
def test_nan_is_in_no_range(join):
    keys = [float("nan"), float("inf")]
    assert joined(join, [(0.0, None, "a")], keys, pl.Float64) == [None, "a"]


@pytest.mark.parametrize("start", [1.5, "1", T0])
def test_a_bound_is_never_bent_to_fit_the_key(start):
    ranges = pl.DataFrame({"from": [start], "to": [9], "name": ["a"]})
    with pytest.raises(UsageError, match="does not fit the key's type"):
        conform_ranges(ranges, ("from", "to"), pl.Int64(), VALUES)
