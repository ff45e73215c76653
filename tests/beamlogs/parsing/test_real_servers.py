"""Lines that a real nginx and a real Apache wrote parse to what was sent."""

import base64
import contextlib
import socket
import subprocess
import time
from pathlib import Path

import pytest

from tests.needs import need_program
from tests.support import parse

# The target, the user name, the referrer and the user agent.
SENT = [
    ("/plain?a=1&b=%20", "ada", "http://example.com/", "Demo/1.0 (X11; Linux)"),
    ('/quo"te?"=1', 'a"b', 'http://example.com/" "x', 'Slate 8" 200 1 "-" "'),
    ("/back\\slash\\x41", "CORP\\nina", "\\", "ends in \\"),
    ("/café/日本", "zoë", "http://example.com/é", "tab\there ☃"),
    ("/[a]!{b}|c", "two words", "a, b", "[05/Mar/2024:10:00:00 +0000] $host %h"),
    ("/?" + "long" * 1000, "x [y] - z", "-x", "-" * 3000),
]
NO_REQUESTS = [b"\x16\x03\x01\x02\x00\x01\r\n\r\n", b'what "is" this\r\n\r\n']

NGINX_FORMAT = """log_format own '$remote_addr:$remote_port [$time_iso8601] $status $request_time '
    '"$request" "$remote_user" ref="$http_referer" "$http_user_agent"';"""
NGINX = """daemon off; master_process off; pid {folder}/pid; error_log {folder}/error.log notice;
events {{}}
http {{
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  {own}
  log_format json escape=json '{{"time_local":"$time_local","remote_addr":"$remote_addr",'
    '"remote_user":"$remote_user","request":"$request","status":$status,'
    '"http_referer":"$http_referer","http_user_agent":"$http_user_agent"}}';
  access_log {folder}/combined.log combined;
  access_log {folder}/own.log own;
  access_log {folder}/json.log json;
  server {{ listen 127.0.0.1:{port}; return 200; }}
}}"""
APACHE_FORMAT = (
    r'LogFormat "%v:%p %a %{%Y-%m-%d %T}t.%{usec_frac}t %{%z}t \"%u\" \"%r\" %>s %D '
    r'\"%{Referer}i\" \"%{User-Agent}i\"" own'
)
APACHE_MODULES = ("mpm_event", "authz_core", "authn_core", "authn_file", "auth_basic", "authz_user")
APACHE = r"""ServerName localhost
ServerRoot {folder}
PidFile pid
Listen 127.0.0.1:{port}
{modules}
ErrorLog error.log
{own}
CustomLog own.log own
CustomLog combined.log "%h %l %u %t \"%r\" %>s %b \"%{{Referer}}i\" \"%{{User-Agent}}i\""
<Location />
  AuthType Basic
  AuthName test
  AuthUserFile /dev/null
  Require valid-user
</Location>
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def send(port, request):
    with socket.create_connection(("127.0.0.1", port), timeout=20) as connection:
        connection.sendall(request)
        return int(connection.makefile("rb").read().split()[1])


def request(target, user, referrer, agent):
    secret = base64.b64encode(f"{user}:x".encode()).decode()
    return (
        f"GET {target} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nReferer: {referrer}\r\n"
        f"Authorization: Basic {secret}\r\nUser-Agent: {agent}\r\n\r\n"
    ).encode()


def visit(command, port, log):
    """Send everything to the server, and give the statuses that it answered with."""
    requests = [*(request(*sent) for sent in SENT), *NO_REQUESTS]
    statuses = []
    with subprocess.Popen(command, start_new_session=True) as server:
        try:
            for _ in range(1000):
                with contextlib.suppress(ConnectionRefusedError):
                    # One at a time, so that the lines are in order.
                    if not statuses or log.read_bytes().count(b"\n") == len(statuses):
                        if len(statuses) == len(requests):
                            return statuses
                        statuses.append(send(port, requests[len(statuses)]))
                assert server.poll() is None
                time.sleep(0.02)
            pytest.fail("the server did not log every request")
        finally:
            server.terminate()


def check(log, statuses, **options):
    hits = parse(log.read_bytes(), **options).records["hits"]
    assert hits["status"].to_list() == statuses
    assert set(hits["ip"]) == {"127.0.0.1"}
    rows = hits.select("path", "query", "user", "referrer", "user_agent").rows()
    logged = [
        (path and path + (f"?{query}" if query else ""), *rest) for path, query, *rest in rows
    ]
    assert logged == SENT + [(None,) * 4] * len(NO_REQUESTS)


def test_nginx(tmp_path):
    port, config = free_port(), tmp_path / "nginx.conf"
    config.write_text(NGINX.format(folder=tmp_path, port=port, own=NGINX_FORMAT))
    command = [need_program("nginx"), "-e", tmp_path / "error.log", "-c", config]
    statuses = visit(command, port, tmp_path / "json.log")
    check(tmp_path / "combined.log", statuses)
    check(tmp_path / "json.log", statuses)
    check(tmp_path / "own.log", statuses, log_format=NGINX_FORMAT)
    errors = parse((tmp_path / "error.log").read_bytes()).totals
    assert errors.formats == {"nginx_error": errors.lines}


def test_apache(tmp_path):
    program, folder = need_program("apache2"), Path("/usr/lib/apache2/modules")
    modules = "\n".join(f"LoadModule {m}_module {folder}/mod_{m}.so" for m in APACHE_MODULES)
    port, config = free_port(), tmp_path / "apache.conf"
    config.write_text(APACHE.format(folder=tmp_path, port=port, own=APACHE_FORMAT, modules=modules))
    statuses = visit([program, "-X", "-f", config], port, tmp_path / "combined.log")
    check(tmp_path / "combined.log", statuses)
    check(tmp_path / "own.log", statuses, log_format=APACHE_FORMAT)
    errors = parse((tmp_path / "error.log").read_bytes()).totals
    assert errors.formats == {"apache_error": errors.lines}
