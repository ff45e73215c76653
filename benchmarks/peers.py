"""What people would write instead: `python -m benchmarks.peers PEER JOB LOG OUTPUT`.

Each writes the same answer as beamlogs' defaults, as Parquet. None checks its input, and each
tells bots by a short pattern that is enough for the generated log.
"""

import re
import sys
from datetime import datetime
from pathlib import Path

_ASSET = r"\.(css|js|png|jpg|gif|svg|ico|woff2)$"
_BOT = r"(?i)bot|crawl|spider|curl|python|wget|http-client|facebookexternalhit"
_GAP_SECONDS = 1800
_FIELDS = ("client", "ident", "name", "stamp", "zone", "request", "status", "size", "referrer")
_COLUMNS = (*_FIELDS, "agent")

# Both engines run these on a view `hits`, whose `time` is in seconds.
_SQL = {
    "histogram": """
        SELECT time - time % 3600 AS start, path, count(*) AS hits, sum(bytes) AS bytes
        FROM hits GROUP BY 1, 2""",
    "sessions": f"""
        WITH views AS (
            SELECT client, agent, time, path, referrer FROM hits
            WHERE method = 'GET' AND (status BETWEEN 200 AND 299 OR status = 304)
                AND NOT is_asset AND NOT is_bot),
        marked AS (
            SELECT *, if(time - lag(time) OVER visitor < {_GAP_SECONDS}, 0, 1) AS new
            FROM views WINDOW visitor AS (PARTITION BY client, agent ORDER BY time)),
        numbered AS (
            SELECT *, sum(new) OVER (PARTITION BY client, agent ORDER BY time) AS number
            FROM marked)
        SELECT client, agent, min(time) AS start, max(time) AS stop, count(*) AS hits,
            min_by(path, time) AS entry_page, max_by(path, time) AS exit_page,
            min_by(referrer, time) AS referrer, {{trail}}
        FROM numbered GROUP BY client, agent, number""",
}
_JSON_COLUMNS = {"time_iso8601": "TIMESTAMP", "request_uri": "VARCHAR", "body_bytes_sent": "BIGINT"}


def duckdb(job: str, log: str, output: Path) -> None:
    import duckdb

    types = {name: "INTEGER" if name == "status" else "VARCHAR" for name in _COLUMNS}
    from_text = f"""
        SELECT client, agent, referrer, status,
            epoch(strptime(stamp || zone, '[%d/%b/%Y:%H:%M:%S%z]'))::BIGINT AS time,
            split_part(request, ' ', 1) AS method,
            split_part(split_part(request, ' ', 2), '?', 1) AS path,
            try_cast(size AS BIGINT) AS bytes,
            regexp_matches(path, '{_ASSET}') AS is_asset, regexp_matches(agent, '{_BOT}') AS is_bot
        FROM read_csv('{log}', delim=' ', quote='"', escape='"', header=false, auto_detect=false,
            columns={types})"""
    from_json = f"""
        SELECT epoch(time_iso8601)::BIGINT AS time, split_part(request_uri, '?', 1) AS path,
            body_bytes_sent AS bytes
        FROM read_ndjson('{log}', columns={_JSON_COLUMNS})"""
    duckdb.sql(f"CREATE VIEW hits AS {from_json if log.endswith('.json') else from_text}")
    trail = "list(path ORDER BY time) AS paths, list(time ORDER BY time) AS times"
    duckdb.sql(_SQL[job].format(trail=trail)).write_parquet(str(output / "part.parquet"))


def pyspark(job: str, log: str, output: Path) -> None:
    from pyspark.sql import SparkSession

    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.sql.shuffle.partitions": "8",
        "spark.sql.parser.escapedStringLiterals": "true",
    }
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    lines = spark.read.csv(log, ", ".join(f"{name} STRING" for name in _COLUMNS), sep=" ")
    lines.selectExpr(
        *("client", "agent", "referrer", "int(status) AS status", "bigint(size) AS bytes"),
        """unix_timestamp(concat(stamp, zone), "'['dd/MMM/yyyy:HH:mm:ssZ']'") AS time""",
        "split_part(request, ' ', 1) AS method",
        "substring_index(split_part(request, ' ', 2), '?', 1) AS path",
    ).selectExpr(
        "*", f"path RLIKE '{_ASSET}' AS is_asset", f"agent RLIKE '{_BOT}' AS is_bot"
    ).createTempView("hits")
    trail = "array_sort(collect_list(struct(time, path))) AS trail"
    spark.sql(_SQL[job].format(trail=trail)).write.parquet(str(output), mode="overwrite")


def beam(job: str, log: str, output: Path) -> None:
    """One Python object for each line, as Beam's own examples have it."""
    import apache_beam as beam
    import pyarrow as pa
    from apache_beam.runners.portability.fn_api_runner import FnApiRunner

    line = re.compile(r'(\S+) \S+ \S+ \[(.*?)\] "(\S+) ([^ ?]+).*?" (\d+) (\S+) "(.*?)" "(.*?)"')

    def parse(text: str) -> beam.window.TimestampedValue:
        client, stamp, method, path, status, size, _, agent = line.match(text).groups()
        time = datetime.strptime(stamp, "%d/%b/%Y:%H:%M:%S %z").timestamp()
        hit = (client, agent, time, method, path, int(status), int(size.replace("-", "0")))
        return beam.window.TimestampedValue(hit, time)

    def is_view(hit: tuple) -> bool:
        _, agent, _, method, path, status, _ = hit
        answered = method == "GET" and (status // 100 == 2 or status == 304)
        return answered and not re.search(_ASSET, path) and not re.search(_BOT, agent)

    with beam.Pipeline(FnApiRunner(), argv=[]) as pipeline:
        hits = pipeline | beam.io.ReadFromText(log) | beam.Map(parse)
        if job == "histogram":
            counts = (
                hits
                | beam.WindowInto(beam.window.FixedWindows(3600))
                | beam.Map(lambda hit: (hit[4], (1, hit[6])))
                | beam.CombinePerKey(beam.combiners.TupleCombineFn(sum, sum))
                | beam.MapTuple(lambda path, sums: {"path": path, "hits": sums[0]})
            )
        else:
            counts = (
                hits
                | beam.Filter(is_view)
                | beam.Map(lambda hit: (f"{hit[0]} {hit[1]}", (hit[2], hit[4])))
                | beam.WindowInto(beam.window.Sessions(_GAP_SECONDS))
                | beam.GroupByKey()
                | beam.MapTuple(lambda _, steps: {"path": min(steps)[1], "hits": len(steps)})
            )
        schema = pa.schema({"path": pa.string(), "hits": pa.int64()})
        (
            counts
            | "Unwindow" >> beam.WindowInto(beam.window.GlobalWindows())
            | beam.io.WriteToParquet(str(output / "part"), schema, file_name_suffix=".parquet")
        )


if __name__ == "__main__":
    peer, job, log, output = sys.argv[1:]
    Path(output).mkdir(parents=True, exist_ok=True)
    {"duckdb": duckdb, "pyspark": pyspark, "beam": beam}[peer](job, log, Path(output))
