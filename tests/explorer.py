"""`beamlogs explore` as a user starts it, and logs with something to find."""

import contextlib
import http.client
import io
import json
import os
import shlex
import signal
import subprocess
import sys
from dataclasses import dataclass
from datetime import timedelta
from random import Random
from urllib.parse import urlencode, urlsplit

import polars as pl

from pipelines.cli.main import main
from tests.support import ROOT, T0, as_bytes, hit

HOSTILE = "/<img/src=x/onerror=alert(1)>'--$(id)"
SCANNER = "143.198.91.39"
OUTAGE = T0 + timedelta(hours=5), T0 + timedelta(hours=5, minutes=30)
EXPLORE = [sys.executable, "-m", "beamlogs", "explore"]


def write_logs(folder):
    """Eight hours of a shop whose /pay fails for a while, in two files that overlap in time."""
    chance, lines = Random(1), []
    for second in range(0, 8 * 3600, 3):
        time, path = T0 + timedelta(seconds=second), chance.choice(["/", "/", "/pay", "/item/7"])
        fails = chance.random() < (
            0.8 if path == "/pay" and OUTAGE[0] <= time < OUTAGE[1] else 0.002
        )
        client = f"198.51.{chance.randrange(3)}.{chance.randrange(1, 60)}"
        referrer = chance.choice(["-", "https://news.example.org/"])
        line = hit(time, path, client, status=502 if fails else 200, referrer=referrer)
        lines.append(f"{line} rt={chance.expovariate(8):.3f}")
    probes = [
        "/.env",
        "/.git/config",
        "/wp-login.php",
        "/phpmyadmin/",
        "/.aws/credentials",
        HOSTILE,
    ]
    lines += (
        hit(n, p, SCANNER, status=404, agent="=1+1") + " rt=0.001" for n, p in enumerate(probes)
    )
    events = (
        f"{T0 + timedelta(minutes=n):%Y-%m-%d %H:%M:%S},250 - shop.pay - "
        + (f"ERROR - Connection to db{n} timed out" if n % 4 == 0 else f"INFO - Order {n} placed")
        for n in range(480)
    )
    folder.mkdir()
    for name, own in {"a.log": lines[::2], "b.log": lines[1::2], "app.log": events}.items():
        (folder / name).write_bytes(as_bytes(own))
    return folder


@dataclass
class Explored:
    process: subprocess.Popen
    address: str

    def request(self, path, method="GET", body=None, **headers):
        """The status, the headers and the body. A path with no slash in front is the page's own."""
        url = urlsplit(self.address)
        with contextlib.closing(http.client.HTTPConnection(url.hostname, url.port)) as connection:
            connection.request(method, path if path[:1] == "/" else url.path + path, body, headers)
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def ask(self, name, expect=200, **parameters):
        status, _, body = self.request(f"{name}?{urlencode(parameters, doseq=True)}")
        assert status == expect, body
        return body if name == "download" and status == 200 else json.loads(body)

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.process.wait(60)


@contextlib.contextmanager
def exploring(*args, **environment):
    line = [*EXPLORE, *map(str, args), "--no_browser"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        line, cwd=ROOT, env=os.environ | environment, text=True, **pipes
    ) as child:
        try:
            address = child.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:"), child.stderr.read()
            yield Explored(child, address)
        finally:
            child.terminate()


def run_shown(command):
    """The table that a command from the page gives."""
    out = io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()) as err:
        status = main([*shlex.split(command)[1:], "--output_format", "jsonl"])
    assert status == 0, err.getvalue()
    text = out.getvalue().encode()
    return pl.read_ndjson(text, infer_schema_length=None) if text else pl.DataFrame()
