import polars as pl
import pytest

from beamlogs.model.batches import decode, detach, encode
from beamlogs.model.distinct import aggregated, as_views, distinct, per_text
from beamlogs.model.tables import Table

LONG = "a text that does not fit into its view"
SOME = pl.Series("text", [LONG, None, "", "é", LONG + "!", "é", None, LONG] * 20)
COLUMNS = {
    "plain": SOME,
    "sliced": SOME.slice(3, 101),
    "in chunks": pl.concat([SOME, SOME.reverse(), SOME + ""]),
    "gathered": SOME.gather([0, 0, 4, 0] * 30),
    "views that start alike": SOME.to_frame()
    .select(pl.col("text").str.slice(0, pl.int_range(pl.len()) % 30))
    .to_series(),
    "nulls over texts": pl.select(pl.when(pl.int_range(160) % 3 > 0).then(SOME)).to_series(),
    "only nulls": pl.Series("text", [None] * 100, pl.String),
    "empty": SOME.clear(),
}


@pytest.mark.parametrize("texts", COLUMNS.values(), ids=COLUMNS)
def test_a_column_comes_back_from_its_distinct_texts(texts):
    few, codes = distinct(texts)
    assert len(few) == texts.n_unique()
    assert few.gather(codes).to_list() == texts.to_list()
    assert per_text(pl.Series.is_null, texts).to_list() == texts.is_null().to_list()
    batch = pl.DataFrame({"text": texts})
    assert decode(encode(batch)).equals(batch) and detach(batch).equals(batch)


def test_a_detached_batch_lets_go_of_other_rows():
    whole = pl.select(text=pl.format(LONG + "{}", pl.int_range(10_000)))
    assert as_views(detach(whole.slice(5, 3))["text"]).get_total_buffer_size() < 1000


@pytest.mark.parametrize("texts", COLUMNS.values(), ids=COLUMNS)
def test_numbers_group_and_sort_as_their_texts_do(texts):
    rows = pl.DataFrame({"text": texts}).with_row_index("n").with_columns(odd=pl.col("n") % 2)
    sums = aggregated(rows, ["odd", "text"], pl.sum("n"))
    assert sums.sort(pl.all()).equals(rows.group_by("odd", "text").agg(pl.sum("n")).sort(pl.all()))
    table = Table("rows", rows.schema, order=("-text", "odd"))
    ordered = rows.sort("text", "odd", "n", descending=[True, False, False], nulls_last=True)
    assert table.sort(rows).equals(ordered)


@pytest.mark.parametrize("texts", [1 << 16, (1 << 16) + 1])
def test_a_batch_travels_with_any_number_of_distinct_texts(texts):
    batch = pl.select(text=(pl.int_range(2 * texts) // 2).cast(pl.String))
    assert decode(encode(batch)).equals(batch)
