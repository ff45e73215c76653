from collections import Counter

import duckdb
import polars as pl

from beamlogs.io.sql import sql_files, sql_warnings
from beamlogs.model.tables import HITS
from tests.support import hit

DAY = 86_400


def test_duckdb_reads_the_days(run, write_log):
    # The last is on the 5th where it was logged, and on the 6th in UTC.
    late = hit(path="/d").replace("10:00:00 +0000", "23:30:00 -0500")
    log = write_log([hit(0, "/a"), hit(DAY, "/b"), hit(1, "/c"), late])
    result = run("parse", "--input", log, "--partition_by", "day", "--timezone", "Asia/Tokyo")
    days = duckdb.execute(
        "SELECT dt::VARCHAR, list(path ORDER BY time) FROM read_parquet(?) GROUP BY dt ORDER BY dt",
        [f"{result.folder}/hits/*/*.parquet"],
    )
    assert days.fetchall() == [("2024-03-05", ["/a", "/c"]), ("2024-03-06", ["/d", "/b"])]
    script = (result.folder / "tables.sql").read_text()
    assert f"LOCATION 'file://{result.folder}/hits/'" in script
    assert "`events`" not in script
    assert "accesses" not in script

    # A later run leaves neither the days nor their statements behind.
    run("parse", "--input", log, "--output_format", "csv")
    left = Counter(file.suffix for file in result.folder.rglob("*") if file.is_file())
    assert left == {".csv": 3, ".json": 2}
    assert [file.name for file in (result.folder / "hits").iterdir()] == ["part-00000.csv"]


def test_a_file_of_the_users_is_not_replaced(run, write_log, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/tables.sql").write_text("mine")
    result = run("parse", "--input", write_log([hit()]))
    assert (result.status, (tmp_path / "out/tables.sql").read_text()) == (2, "mine")


def test_names_and_paths_cannot_add_a_statement():
    odd = ["a` STRING); DROP TABLE b; --", "Path", "größe", "a\n"]
    table = HITS.with_columns(dict.fromkeys([*odd, "Select"], pl.String))
    wildcard, *left_out = sql_warnings([table], "/logs[1]")
    assert "as a pattern" in wildcard
    assert [warning.split("'")[1] for warning in left_out] == sorted(odd)
    for script in sql_files([table], "s3://logs/it's;${x}\\\n", cloudfront=True).values():
        assert script.count(b";") == 2
        assert b"`select` STRING" in script
        assert rb"LOCATION 's3://logs/it\047s\073\044{x}\134\012/hits/'" in script
