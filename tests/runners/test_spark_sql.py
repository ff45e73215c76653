"""The statements that `parse` writes, run by Spark SQL with its Hive metastore."""

from collections import defaultdict

import pytest

from pipelines.cli.main import main
from tests.needs import need_program
from tests.support import SAMPLE, hit, run_command

COLUMNS = (
    "dt tm edgelocation bytessent ipaddress operation domain object httpstatus referrer useragent "
    "querystring cookie resulttype requestid hostheader protocol bytes"
)
FIRST = (
    "2024-03-01 23:59:58 AMS1 120 192.0.2.1 GET d1.example.net /a 404 https://example.com/ "
    "Demo/1.0 q=1 a=1 Miss id1 example.org https 34"
)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    need_program("java")
    from pyspark.sql import SparkSession

    home = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.driver.extraJavaOptions": f"-Dderby.stream.error.file={home}/derby.log",
        "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "spark.ui.enabled": "false",
        "spark.sql.warehouse.dir": str(home),
        "spark.sql.shuffle.partitions": "1",
        # The view is in UTC whatever the session's zone.
        "spark.sql.session.timeZone": "Asia/Kolkata",
    }
    builder = SparkSession.builder.master("local[1]").config(map=settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = builder.enableHiveSupport().getOrCreate()
    with session:
        yield session


@pytest.fixture(scope="module")
def cloudfront(tmp_path_factory):
    """A folder of logs, and the cells of its lines."""
    folder = tmp_path_factory.mktemp("cloudfront")
    main(["generate", "--kind", "cloudfront", "--days", "3", "--output", str(folder / "new.log")])
    (folder / "old.log").write_text(FIRST.replace(" ", "\t") + "\n")
    lines = [line for file in folder.iterdir() for line in file.read_text().splitlines()]
    return folder, [line.split("\t") for line in lines if not line.startswith("#")]


def declare(spark, script):
    spark.sql("DROP DATABASE IF EXISTS logs CASCADE")
    spark.sql("CREATE DATABASE logs")
    spark.sql("USE logs")
    for statement in script.read_text().split(";")[:-1]:
        spark.sql(statement)


def query(spark, text):
    return [tuple(row) for row in spark.sql(text).collect()]


def distinct_times(lines, key):
    times = defaultdict(set)
    for cells in lines:
        times[key(cells)].add(cells[1])
    return {(*group, len(distinct)) for group, distinct in times.items()}


@pytest.mark.parametrize(
    ("partition_by", "script"),
    [("day", "tables.sql"), ("none", "tables.sql"), ("day", "tables_hive3.sql")],
)
def test_existing_hive_queries(spark, cloudfront, tmp_path, partition_by, script):
    folder, lines = cloudfront
    out = tmp_path / "it's; $5 100% é"
    assert run_command(out, "parse", "--input", folder, "--partition_by", partition_by).status == 0
    # Off, Spark reads through the Parquet reader of the Hive 2 that it ships.
    spark.conf.set("spark.sql.hive.convertMetastoreParquet", script == "tables.sql")
    declare(spark, out / script)

    by_day = query(spark, "SELECT dt, COUNT(DISTINCT tm) FROM accesses GROUP BY dt")
    assert set(by_day) == distinct_times(lines, lambda cells: (cells[0],))
    by_both = "SELECT dt, referrer, COUNT(DISTINCT tm) FROM accesses GROUP BY dt, referrer"
    assert set(query(spark, by_both)) == distinct_times(
        lines, lambda cells: (cells[0], None if cells[9] == "-" else cells[9])
    )
    first = spark.sql("SELECT * FROM accesses WHERE dt = '2024-03-01'")
    assert first.columns == COLUMNS.split()
    assert [" ".join(map(str, row)) for row in first.collect()] == [FIRST]


def test_every_column_of_every_table_reads_back(spark, write_log, tmp_path):
    logs = [SAMPLE / "access.log", SAMPLE / "app.log", write_log([hit(), "junk"])]
    result = run_command(tmp_path / "out", "parse", "--input", *logs, "--partition_by", "day")
    spark.conf.set("spark.sql.hive.convertMetastoreParquet", True)
    declare(spark, result.folder / "tables.sql")
    for name in ("hits", "events", "rejects"):
        expected = result.table(name).sort("source", "offset")
        found = spark.table(name).drop("dt").orderBy("source", "offset").collect()
        rows = [row.asDict() for row in found]
        for row in rows if "time" in expected.columns else ():
            row["time"] = row["time"].astimezone()
        assert rows == expected.to_dicts()
