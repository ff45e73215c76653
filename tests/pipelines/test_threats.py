"""The command, its block lists in real servers, and the warning of every command behind a CDN."""

import contextlib
import subprocess
import time

import pytest

from beamlogs import ThreatOptions
from beamlogs.analysis.threats.blocking import blocklist
from pipelines.cli.main import main
from tests.beamlogs.parsing.test_real_servers import free_port, send
from tests.needs import need_program
from tests.support import hit, shared

SCANNERS = ["45.77.0.1", "2a01:4f8::1"]
PROBES = [hit(0, "/.env?\x1b[2J", client, status=404) for client in [*SCANNERS, "10.0.0.1"]]

# Both take the client from a header, so that requests on loopback can stand for any address.
NGINX = """daemon off; master_process off; pid {folder}/pid; error_log {folder}/error.log;
events {{}}
http {{
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder}; access_log off;
  set_real_ip_from 127.0.0.1; real_ip_header X-Forwarded-For;
  include {folder}/blocklist.conf;
  server {{ listen 127.0.0.1:{port}; root {folder}; location /private {{ deny all; }} }}
}}"""
APACHE = """ServerName localhost
ServerRoot {folder}
PidFile pid
Listen 127.0.0.1:{port}
LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule authz_host_module /usr/lib/apache2/modules/mod_authz_host.so
LoadModule remoteip_module /usr/lib/apache2/modules/mod_remoteip.so
ErrorLog error.log
DocumentRoot /usr/lib/apache2
RemoteIPHeader X-Forwarded-For
<Location /private>
  Require all denied
</Location>
"""
INCLUDES = [
    "Include blocklist.conf",
    "<Directory />\nRequire all granted\nInclude blocklist.conf\n</Directory>",
]


def statuses(command, port):
    """Of a missing page for each scanner and for a visitor, and of a private page for a visitor."""
    asked = [*(("/none", client) for client in [*SCANNERS, "45.77.0.2"]), ("/private", "45.77.0.2")]
    requests = [f"GET {p} HTTP/1.0\r\nX-Forwarded-For: {c}\r\n\r\n".encode() for p, c in asked]
    with subprocess.Popen(command, start_new_session=True) as server:
        try:
            for _ in range(1000):
                with contextlib.suppress(ConnectionRefusedError):
                    return [send(port, request) for request in requests]
                assert server.poll() is None
                time.sleep(0.02)
        finally:
            server.terminate()


@pytest.mark.parametrize(("clients", "status"), [(SCANNERS, 403), ([], 404)])
def test_nginx_blocks_the_list_and_no_more(tmp_path, clients, status):
    (tmp_path / "blocklist.conf").write_text(blocklist(clients, "nginx", ThreatOptions()))
    port, config = free_port(), tmp_path / "nginx.conf"
    config.write_text(NGINX.format(folder=tmp_path, port=port))
    command = [need_program("nginx"), "-e", tmp_path / "error.log", "-c", config]
    assert statuses(command, port) == [status, status, 404, 403]


@pytest.mark.parametrize("include", INCLUDES)
@pytest.mark.parametrize(("clients", "status"), [(SCANNERS, 403), ([], 404)])
def test_apache_blocks_the_list_and_opens_nothing(tmp_path, clients, status, include):
    (tmp_path / "blocklist.conf").write_text(blocklist(clients, "apache", ThreatOptions()))
    port, config = free_port(), tmp_path / "apache.conf"
    config.write_text(APACHE.format(folder=tmp_path, port=port) + include + "\n")
    command = [need_program("apache2"), "-X", "-f", config]
    assert statuses(command, port) == [status, status, 404, 403]


def test_the_block_list_of_a_real_log_behind_cloudflare(run):
    result = run(
        "threats", "--input", shared("data/rootly/apache_access.log"), "--blocklist", "plain"
    )
    blocked = (result.folder / "blocklist.conf").read_text().split()
    assert "143.198.91.39" in blocked
    assert not [each for each in blocked if each.startswith(("162.158.", "172.", "141.101.", ":"))]
    assert "most hits come from addresses of Cloudflare" in result.err


def test_it_prints_its_answer(write_log, capsys):
    assert main(["threats", str(write_log(PROBES))]) == 0
    out = capsys.readouterr().out
    assert "45.77.0.1        scanner           1 hit, 2024-03-05 10:00 UTC\n" in out
    assert "    1 probe: GET /.env?\\x1b[2J 404\n" in out
    assert "never blocked: private address" in out


def test_with_no_folder_the_block_list_is_the_answer(write_log, capsys):
    log = str(write_log(PROBES))
    assert main(["threats", log, "--blocklist", "plain", "--allow", "2a01::/16"]) == 0
    assert capsys.readouterr().out == "45.77.0.1\n"


def test_no_threats_are_an_empty_table(write_log, capsys):
    assert main(["threats", str(write_log([hit(agent="curl/8")])), "--output", "-"]) == 0
    (header,) = capsys.readouterr().out.splitlines()
    assert header.startswith("client,kind,hits,first_seen,last_seen,evidence")


def test_masked_addresses_are_listed_but_make_no_block_list(write_log, run):
    flags = ["threats", "--input", write_log(PROBES), "--anonymize_ip"]
    refused = run(*flags, "--blocklist", "nginx")
    assert (refused.status, "cannot go with --anonymize_ip" in refused.err) == (2, True)
    assert run(*flags).rows("threats", "client") == [("10.0.0.0",), ("2a01:4f8::",), ("45.77.0.0",)]


@pytest.mark.parametrize(
    ("command", "warns"),
    [
        (["sessions"], True),
        (["funnel", "--step", "/", "/cart"], True),
        (["top", "--by", "client"], True),
        (["histogram", "--measure", "visitors"], True),
        (["histogram"], False),
    ],
)
def test_commands_that_count_clients_warn_behind_a_cdn(command, warns, write_log, run):
    result = run(*command, "--input", write_log([hit(client="151.101.0.1")]))
    assert any("Fastly" in each for each in result.summary["warnings"]) == warns
    assert ("Fastly" in result.err) == warns


def test_parsed_tables_warn_too(write_log, run, capsys):
    parsed = run("parse", "--input", write_log([hit(client="151.101.0.1")])).folder
    assert main(["top", str(parsed), "--by", "client"]) == 0
    assert "most hits come from addresses of Fastly" in capsys.readouterr().err
