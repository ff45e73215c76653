"""`sql`, on made-up logs whose answers are plain. The cookbook's test has real ones."""

import io
import json
import os
import stat
import tempfile

import polars as pl
import pytest

import beamlogs
from beamlogs.analysis.sql.database import SqlDatabase
from pipelines.cli.main import main
from tests.stores import event
from tests.support import SAMPLE, as_bytes, hit, run_command

LINES = [
    hit(0, "/order/1?plan=a", "192.0.2.1", user="ann"),
    hit(10, "/order/2", "192.0.2.1", user="ann", status=500),
    hit(4000, "/", "192.0.2.2", user="bob"),
    hit(4001, "/", "198.51.100.9", agent="Googlebot/2.1"),
    "junk from 192.0.2.9",
]


@pytest.fixture
def ask(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.log").write_bytes(as_bytes(LINES))
    (tmp_path / "b.log").write_bytes(as_bytes([event(1)]))
    (tmp_path / "plans.csv").write_text("user,plan,route\nann,pro,/x\nbob,free,/\n")

    def ask(query, *flags, logs=("a.log", "b.log")):
        status = main(["sql", *logs, "--query", query, "--output_format", "jsonl", *flags])
        out, ask.err = capsys.readouterr()
        return status or [tuple(json.loads(line).values()) for line in out.splitlines()]

    return ask


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT count(*), sum(bytes), 0.5 FROM hits;", [(4, 40, 0.5)]),
        ("SELECT count(*) FROM hits a, hits b WHERE a.client = b.client", [(6,)]),
        (
            "SELECT Route, count(*) AS hits FROM hits WHERE NOT bot GROUP BY 1 ORDER BY hits",
            [("/", 1), ("/order/:id", 2)],
        ),
        (
            "SELECT plan, count(*) FROM hits JOIN 'plans.csv' USING (user) GROUP BY 1 ORDER BY 1",
            [("free", 1), ("pro", 2)],
        ),
        ("SELECT route FROM 'plans.csv' WHERE route NOT IN (SELECT route FROM hits)", [("/x",)]),
        (
            "WITH h AS (FROM hits) SELECT param_plan FROM h WHERE status_class = '2xx' LIMIT 1",
            [("a",)],
        ),
        (
            "WITH d AS (SELECT hour(time) // 12 AS day FROM hits GROUP BY day) SELECT day FROM d",
            [(0,)],
        ),
        ("SELECT 1 AS status FROM hits GROUP BY status", [(1,), (1,)]),
        ("SELECT to_json(h)->>'user' FROM hits h LIMIT 1", [("ann",)]),
        ("SELECT 'é', h.extra.nothing FROM hits h LIMIT 1", [("é", None)]),
        (
            "SELECT max(time) - min(time), min(time) FROM hits",
            [("01:06:41", "2024-03-05T10:00:00+00:00")],
        ),
        ("SELECT count(*), sum(hits), (SELECT count(*) FROM hits) FROM sessions", [(2, 2, 4)]),
        ("SELECT level, line FROM events, rejects", [("ERROR", LINES[-1])]),
        ("SELECT a.path, b.path FROM hits a, hits b WHERE false", []),
    ],
)
def test_answers(ask, query, rows):
    assert ask(query) == rows, ask.err
    assert "6 lines: 5 records, 1 rejected" in ask.err


@pytest.mark.parametrize(
    ("query", "told"),
    [
        ("SELECT rout FROM hits", "nearest is 'route'"),
        ("SELECT h.statsu FROM hits h", "nearest is 'status'"),
        ("SELECT plna FROM hits JOIN 'plans.csv' USING (user)", "nearest is 'plan'"),
        ("FROM sesions", "nearest is 'sessions'"),
        ("SELECT country_code FROM hits", "--geo_db"),
        ("SELEC 1", "syntax error"),
        ("FROM hits, 'none.csv'", "none.csv"),
        ("INSTALL httpfs", "one SELECT"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("FROM delta_scan('.')", "downloads nothing"),
    ],
)
def test_a_wrong_query_is_refused_before_the_run(ask, query, told, monkeypatch):
    monkeypatch.setattr(SqlDatabase, "add", lambda *_: pytest.fail("it has run"))
    assert ask(query) == 2
    assert told in ask.err


def test_a_fault_that_only_the_rows_show_fails_the_run(ask):
    assert ask("SELECT path::INT FROM hits") == 1
    assert "Could not convert" in ask.err


def test_no_piece_of_an_address_gets_out(ask):
    query = "SELECT DISTINCT split_part(client, '.', 4), line[-2:] FROM hits, rejects"
    assert ask(query, "--anonymize_ip", "--client", "192.0.2.1") == [("0", ".0")]
    assert "192.0.2.9" not in ask.err


def test_only_the_named_columns_are_kept_and_in_private(ask, tmp_path, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    rows = beamlogs.Query(beamlogs.Input("a.log")).sql("SELECT route FROM hits WHERE status < 500")
    assert next(rows).height == 3
    files = list(temporary.rglob("*.parquet"))
    assert {name for file in files for name in pl.read_parquet(file).columns} == {
        "time",
        "status",
        "route",
    }
    assert not any(stat.S_IMODE(each.stat().st_mode) & 0o077 for each in temporary.rglob("*"))
    rows.close()
    assert not list(temporary.iterdir())
    os.chmod("a.log", 0o600)
    assert main(["sql", "a.log", "--query", "FROM hits", "--output_file", "out.csv"]) == 0
    assert stat.S_IMODE(os.stat("out.csv").st_mode) == 0o600


def test_the_sessions_are_those_of_the_command(tmp_path, capsysbinary):
    flags = [str(SAMPLE / "access.log"), "--since", "2024-03-05", "--gap", "10m"]
    expected = run_command(tmp_path, "sessions", "--input", *flags).table("sessions")
    assert main(["sql", *flags, "--query", "FROM sessions", "--output_format", "parquet"]) == 0
    found = pl.read_parquet(io.BytesIO(capsysbinary.readouterr().out))
    assert found["is_returning"].any()
    assert found.sort("session_id").equals(expected.sort("session_id"))


@pytest.mark.parametrize(("rows", "more"), [(5, False), (1003, True)])
def test_the_table_has_the_rows_of_several_batches(ask, capsys, monkeypatch, rows, more):
    monkeypatch.setattr("beamlogs.analysis.sql.database._ROWS_AT_ONCE", 2)
    assert main(["sql", "a.log", "--query", f"FROM range({rows})"]) == 0
    out, err = capsys.readouterr()
    assert out.split()[1:] == [str(n) for n in range(min(rows, 1000))]
    assert ("... and 3 more" in err) == more
