"""The same requests as ingress-nginx and HAProxy log them, beside the combined log."""

from pathlib import Path

import polars as pl

from . import logs
from .timing import Bench, Yardstick, row

_COMBINED = (
    r"^(?P<client>\S+) \S+ \S+ \[(?P<time>\S+) \S+ "
    r'"(?P<request>[^"]*)" (?P<status>\d+) (?P<bytes>\S+)'
)
_LINE, _NUMBER = pl.col("line"), pl.col("number")
_PARTS = _LINE.str.extract_groups(_COMBINED).struct
_MS, _SERVER = _NUMBER * 7919 % 900 + 100, _NUMBER % 7 + 1
_BYTES = _PARTS["bytes"].replace("-", "0")


def _as_ingress(log: Path) -> Path:
    request_id = pl.format("{}{}", _NUMBER.hash(1), _NUMBER.hash(2)).str.head(32)
    line = pl.format(
        "{} {} 0.{} [shop-web-80] [] 10.0.0.{}:8080 {} 0.{} {} {}",
        *(_LINE, _MS + 200, _MS, _SERVER, _BYTES, _MS, _PARTS["status"], request_id),
    )
    return logs.rewritten(log, "ingress", line)


def _as_haproxy(log: Path) -> Path:
    time = _PARTS["time"]
    line = pl.format(
        "{} {} {} lb1 haproxy[812]: {}:{} [{}.{}] front~ shop/web{} 0/0/1/{}/{} {} {} - - ---- "
        '3/3/1/1/0 0/0 "{}"',
        *(time.str.slice(3, 3), time.str.head(2), time.str.tail(8), _PARTS["client"]),
        *(_NUMBER * 31 % 30_000 + 30_000, time, _MS, _SERVER, _MS - 1, _MS),
        *(_PARTS["status"], _BYTES, _PARTS["request"]),
    )
    return logs.rewritten(log, "haproxy", line)


def stacks(bench: Bench) -> None:
    log = logs.generated(bench.folder, bench.lines)
    usual = Yardstick(bench, "histogram", log)
    for name, format, given in (
        ("ingress-nginx", "ingress_nginx", _as_ingress(log)),
        ("HAProxy through syslog", "haproxy", _as_haproxy(log)),
    ):
        run, ratio = usual.measure("histogram", given)
        assert run.summary["formats"] == {format: bench.lines}
        share = given.stat().st_size / log.stat().st_size / ratio
        row(f"`histogram`, {name}", run, f"{share:.2f} times the usual bytes a second")
