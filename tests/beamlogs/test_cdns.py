"""Ranges files, and the warning for a log that was written behind a CDN."""

import json

import pytest

from beamlogs import ParseOptions, UsageError
from beamlogs.model.networks import by_name, inline_ranges, known_cdns
from tests.support import hit, parse

RANGES = ["66.249.64.0/27", "2001:4860:4801:10::/64"]
GOOGLE = {"creationTime": "x", "prefixes": [{"ipv4Prefix": RANGES[0]}, {"ipv6Prefix": RANGES[1]}]}
AMAZON = {
    "prefixes": [
        {"ip_prefix": RANGES[0], "service": "CLOUDFRONT"},
        {"ip_prefix": "3.80.0.0/12", "service": "EC2"},
    ],
    "ipv6_prefixes": [{"ipv6_prefix": RANGES[1], "service": "CLOUDFRONT_ORIGIN_FACING"}],
}


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "ranges").write_bytes(text.encode(encoding))
    return by_name(inline_ranges([f"x={tmp_path}/ranges"], "crawler_ranges"))["x"]


def warnings(clients, **options):
    return parse([hit(client=each) for each in clients], **options).totals.summary({})["warnings"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(GOOGLE),
        json.dumps(AMAZON),
        json.dumps({"addresses": RANGES[:1], "ipv6_addresses": RANGES[1:]}),
        json.dumps(RANGES),
        f"# Ours\r\n\r\n {RANGES[0]}  # the old one\r\n{RANGES[1].upper()}",
    ],
)
def test_every_form_gives_the_same_ranges(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == RANGES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("10.0.0.0/8\n# 10.0.0\n10.0.0\n", "line 3: '10.0.0' is no address"),
        (json.dumps(GOOGLE, indent=1).replace("/27", "/33"), "line 5: '66.249.64.0/33'"),
        ('{"prefixes": [\n{"ipv4Prefix": }]}', "line 2: bad JSON"),
        (json.dumps(GOOGLE, indent=1).replace("v6Prefix", "v6Prefx"), "line 8: 'ipv6Prefx'"),
        ("10.0.0.0/8\r66.249.64.0/2", "line 2: '66.249.64.0/2'"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        ("<html>\n<body>Moved", "line 1: '<html>'"),
        ('{"prefixes": []}', "holds no ranges"),
        ("", "holds no ranges"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, text)


def test_both_ends_of_every_built_in_range_are_counted():
    for name, networks in known_cdns().networks.items():
        ends = [str(network[end]) for network in networks for end in (0, -1)]
        assert parse([hit(client=each) for each in ends]).totals.by_cdn == {name: len(ends)}


def test_the_warning_names_the_cdn_and_what_to_log():
    (warning,) = warnings(["162.158.1.1", "::ffff:172.70.1.1", "2606:4700::1", "162.160.0.0"])
    assert warning.startswith("most hits come from addresses of Cloudflare")
    assert "CF-Connecting-IP" in warning


def test_a_few_visitors_through_a_relay_give_no_warning():
    assert warnings(["162.158.1.1", *["192.0.2.1"] * 9]) == []


def test_a_client_from_behind_the_cdn_gives_no_warning():
    line = hit(client="162.158.1.1") + ' "192.0.2.1"'
    for proxies in ("162.158.0.0/15", ["fd00::/8", "cloudflare"]):
        parsed = parse([line], trusted_proxies=proxies)
        assert parsed.records["hits"]["client"].to_list() == ["192.0.2.1"]
        assert parsed.totals.summary({})["warnings"] == []


def test_a_flag_replaces_the_ranges_and_workers_need_no_file(tmp_path):
    (file := tmp_path / "new.txt").write_text("192.0.2.0/24")
    one = ParseOptions(cdn_ranges=f"cloudflare={file}").cdn_ranges
    every = ParseOptions(cdn_ranges=file).cdn_ranges
    file.unlink()
    assert "Cloudflare" in warnings(["192.0.2.1"], cdn_ranges=one)[0]
    assert warnings(["162.158.1.1"], cdn_ranges=one) == []
    assert "Fastly" in warnings(["151.101.0.1"], cdn_ranges=one)[0]
    assert warnings(["151.101.0.1"], cdn_ranges=every) == []
