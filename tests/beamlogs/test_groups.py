"""Grouping and sorting by way of numbers give what Polars gives, for keys of every type."""

import datetime as dt
import random

import polars as pl
import pytest

from beamlogs.engine.groups import Groups, counted, on_distinct
from beamlogs.engine.ordering import sorted_by
from beamlogs.model.tables import TIME

pytestmark = pytest.mark.usefixtures("with_and_without_scanner")

VALUES = [
    pl.Series(["", "a", "é", "a text that does not fit into its view", "B"]),
    pl.Series([0, 1, -1, 200]),
    pl.Series([-(2**63), 2**63 - 1, 0, 2**32]),
    pl.Series([0, 2**31, 2**32 - 2]),
    pl.Series([0, 2**63, 2**64 - 1], dtype=pl.UInt64),
    pl.Series([-128, 127, 0], dtype=pl.Int8),
    pl.Series([0, 2**100], dtype=pl.Int128),
    pl.Series([True, False]),
    pl.Series([0.0, -1.5, float("nan"), float("inf")]),
    pl.Series([dt.date(1969, 1, 1), dt.date(1970, 1, 1), dt.date(2024, 3, 5)]),
    pl.Series([0, 1, 1_700_000_000_000_000]).cast(TIME),
    pl.Series(["WARN", "INFO"], dtype=pl.Enum(["WARN", "INFO"])),
    pl.Series(["b", "a"], dtype=pl.Categorical),
    pl.Series([["a"], ["a", "b"], []]),
    pl.Series([b"a", b"\xff"]),
    pl.Series([None], dtype=pl.String),
]


def random_keys(seed):
    dice = random.Random(seed)
    rows = dice.choice([0, 1, 2500, 2500, 4096])
    columns = []
    for index in range(dice.randint(1, 6)):
        values = VALUES[seed % len(VALUES)] if index == 0 else dice.choice(VALUES)
        picks = [*range(len(values)), *dice.choice([[], [None]])]
        codes = pl.Series(dice.choices(picks, k=rows), dtype=pl.UInt32)
        columns.append(values.gather(codes).alias(f"key{index}"))
    keys = pl.DataFrame(columns)
    return pl.concat([keys.head(700), keys.slice(700)])


@pytest.mark.parametrize("seed", range(48))
def test_groups_are_those_of_polars(seed):
    keys = random_keys(seed)
    row = pl.int_range(pl.len())
    rows = keys.with_columns(n=pl.when(row % 5 > 1).then(row - 50), row=row)
    rows = rows.with_columns(time=pl.col("n").cast(TIME))
    wanted = rows.group_by(keys.columns, maintain_order=True).agg(
        pl.sum("n"),
        "row",
        first=pl.min("time"),
        last=pl.max("time"),
        count=pl.len(),
        kinds=(pl.col("n") % 7).filter(pl.col("row") % 2 == 0).n_unique(),
    )
    groups = Groups(keys)
    assert groups.keys.schema == keys.schema and groups.keys.equals(wanted[keys.columns])
    assert groups.sum(rows["n"]).equals(wanted["n"])
    assert groups.min(rows["time"]).equals(wanted["first"], check_dtypes=True)
    assert groups.max(rows["time"]).equals(wanted["last"], check_dtypes=True)
    kinds = groups.n_unique(rows.select(pl.col("n") % 7), rows["row"] % 2 == 0)
    assert kinds.equals(wanted["kinds"])
    assert [each.tolist() for each in groups.rows()] == wanted["row"].to_list()
    assert counted(keys, "count")["count"].to_list() == wanted["count"].to_list()
    assert on_distinct(keys, lambda few: few).equals(keys)


@pytest.mark.parametrize("seed", range(48))
def test_the_order_is_that_of_polars(seed):
    keys = random_keys(seed)
    descending = random.Random(seed).choices([True, False], k=keys.width)
    rows, last = keys.with_row_index(), seed % 3 > 0
    wanted = rows.sort(keys.columns, descending=descending, nulls_last=last, maintain_order=True)
    assert sorted_by(rows, keys.get_columns(), descending, last)["index"].equals(wanted["index"])


@pytest.mark.parametrize("kinds", [5_000, 40_000, 10**9])
@pytest.mark.parametrize("type", [pl.Int64, pl.String])
def test_many_distinct_keys_are_told_apart(kinds, type):
    key = (pl.int_range(100_000).hash(seed=1) % kinds * 1_000_003).cast(pl.Int64).cast(type)
    keys = pl.select(key=pl.when(pl.int_range(100_000) % 99 > 0).then(key))
    assert counted(keys, "len").equals(keys.group_by("key", maintain_order=True).len())


@pytest.mark.parametrize("type", [pl.Float32, pl.Float64, pl.Decimal(10, 2)])
def test_fractions_are_added_as_they_are(type):
    groups = Groups(pl.DataFrame({"key": ["a", "b", "a", "b"]}))
    assert groups.sum(pl.Series([1.5, None, 2.25, 4]).cast(type)).to_list() == [3.75, 4]
