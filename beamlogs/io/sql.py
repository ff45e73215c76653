"""The statements that declare a folder of Parquet tables to Spark SQL, Hive and Athena."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from ..model.tables import Table

DAY_COLUMN = "dt"

_TYPES = {
    pl.String: "STRING",
    pl.Boolean: "BOOLEAN",
    pl.Date: "DATE",
    pl.Int64: "BIGINT",
    pl.Int32: "INT",
    pl.Float64: "DOUBLE",
    pl.Float32: "FLOAT",
}
# The names that all three engines take. Quoting does not make Athena or Hive take others.
_NAME = re.compile(r"\w{1,128}", re.ASCII)
# These would end a string or a statement, or start a ${variable}, in some engine's client.
_SPECIAL = re.compile(r"""[\x00-\x1f'"`\\;$]""")

# The columns of `accesses` after dt and tm, and the columns of `hits` behind them.
_ACCESSES = {
    "edgelocation": "edge_location",
    "bytessent": "bytes",
    "ipaddress": "client",
    "operation": "method",
    "domain": "host",
    "object": "path",
    "httpstatus": "status",
    "referrer": "referrer",
    "useragent": "user_agent",
    "querystring": "query",
    "cookie": "cookie",
    "resulttype": "result_type",
    "requestid": "request_id",
    "hostheader": "host_header",
    "protocol": "scheme",
    "bytes": "bytes_in",
}


class _Dialect(NamedTuple):
    engines: str
    time_type: str
    # What quotes a name in a view. In a table's statement it is always a backtick.
    quote: str
    # The UTC day, and time of day, of a hit.
    day: str
    clock: str


def _hive_dialect(engines: str, time_type: str, seconds: str) -> _Dialect:
    """By arithmetic, since these engines format a time stamp in the session's zone."""
    units = (f"pmod({seconds}, {whole}) DIV {unit}" for whole, unit in ((86400, 3600), (3600, 60)))
    return _Dialect(
        engines,
        time_type,
        "`",
        f"CAST(date_add('1970-01-01', CAST(floor({seconds} / 86400) AS INT)) AS STRING)",
        f"printf('%02d:%02d:%02d', {', '.join(units)}, pmod({seconds}, 60))",
    )


_DIALECTS = {
    "tables.sql": _hive_dialect("Spark SQL and Hive 4", "TIMESTAMP", "unix_timestamp(`time`)"),
    # They cannot read Parquet's standard time stamps, but can read the microseconds in them.
    "tables_hive3.sql": _hive_dialect("Hive 2 and 3", "BIGINT", "(`time` DIV 1000000)"),
    "tables_athena.sql": _Dialect(
        "Athena, one statement at a time",
        "TIMESTAMP",
        '"',
        """date_format("time", '%Y-%m-%d')""",
        """date_format("time", '%H:%i:%s')""",
    ),
}
SQL_FILES = tuple(_DIALECTS)


def sql_files(tables: Sequence[Table], root: str, cloudfront: bool) -> dict[str, bytes]:
    """The content of each of `SQL_FILES`, for tables that lie below `root`."""
    files = {}
    for name, dialect in _DIALECTS.items():
        statements = []
        for table in tables:
            statements.append(_create_table(table, root, dialect))
            if table.day_partition:
                statements.append(f"MSCK REPAIR TABLE `{table.name}`")
            if cloudfront and table.name == "hits":
                statements.append(_create_accesses(table, dialect))
        text = f"-- For {dialect.engines}.\n" + "\n".join(f"{each};\n" for each in statements)
        files[name] = text.encode(errors="replace")
    return files


def sql_warnings(tables: Sequence[Table], root: str) -> Iterator[str]:
    """Where the statements fall short of the files."""
    if re.search(r"[*?\[{\\]", root):
        yield f"Spark and Hive read the path {root} as a pattern: move the folder to query it there"
    for table in tables:
        for name in sorted(table.schema.keys() - _column_types(table, "").keys()):
            yield (
                f"tables.sql leaves out the column '{name}' of {table.name}: SQL needs a name "
                "of ASCII letters, digits and _ that no other column has"
            )


def _column_types(table: Table, time_type: str) -> dict[str, str]:
    types = {**_TYPES, pl.Datetime: time_type}
    taken, declared = {table.day_partition}, {}
    for name, dtype in table.empty().schema.items():
        if _NAME.fullmatch(name) and name.lower() not in taken and dtype.base_type() in types:
            declared[name] = types[dtype.base_type()]
        taken.add(name.lower())
    return declared


def _create_table(table: Table, root: str, dialect: _Dialect) -> str:
    columns = _column_types(table, dialect.time_type)
    lines = [
        f"CREATE EXTERNAL TABLE `{table.name}` (",
        ",\n".join(f"  `{name.lower()}` {type}" for name, type in columns.items()),
        ")",
        *([f"PARTITIONED BY (`{table.day_partition}` STRING)"] if table.day_partition else []),
        "STORED AS PARQUET",
        f"LOCATION {_literal(_location(root, table.name))}",
    ]
    return "\n".join(lines)


def _location(root: str, table: str) -> str:
    # With no scheme, a cluster would look on its own file system.
    return f"{'' if '://' in root else 'file://'}{root.rstrip('/')}/{table}/"


def _literal(text: str) -> str:
    escaped = _SPECIAL.sub(lambda found: f"\\{ord(found[0]):03o}", text)
    return f"'{escaped}'"


def _create_accesses(hits: Table, dialect: _Dialect) -> str:
    def quoted(name: str) -> str:
        return f"{dialect.quote}{name}{dialect.quote}"

    # The partition column itself, so that a query of one day reads only that day.
    day = quoted(hits.day_partition) if hits.day_partition else dialect.day
    values = {"dt": day, "tm": dialect.clock} | {
        name: quoted(column) if column in hits.schema else "CAST(NULL AS VARCHAR(1))"
        for name, column in _ACCESSES.items()
    }
    columns = ",\n".join(f"  {value} AS {quoted(name)}" for name, value in values.items())
    return f"CREATE VIEW {quoted('accesses')} AS\nSELECT\n{columns}\nFROM {quoted(hits.name)}"
