import csv
import gzip
import ipaddress
import json
import shutil
import zipfile

import geoip2.database
import geoip2.errors
import pytest

from beamlogs.columns.geo.shipping import ship
from beamlogs.columns.geo.subjects import NETWORKS
from beamlogs.io.storage import LocalStorage
from beamlogs.model.errors import BeamlogsError, UsageError
from tests.ranges import look_up, open_database
from tests.support import SAMPLE, shared

NOWHERE = (None,) * 5
WINDHOEK = ("NA", "Khomas", "Windhoek", -22.56, 17.08)
NAMIBIA = ("NA", None, None, None, None)
# 192.0.2.0 and 192.0.2.255 as numbers, and then as IPv4-mapped ones.
FIRST, LAST = 3221225984, 3221226239
MAPPED = [number + (0xFFFF << 32) for number in (FIRST, LAST)]


@pytest.fixture
def save(tmp_path):
    def write(content, name="db.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def networks_of(name):
    records = json.loads(shared(f"data/maxmind/{name}.json").read_text())
    return [(ipaddress.ip_network(n, strict=False), r) for each in records for n, r in each.items()]


def test_every_network_of_maxminds_city_database_gets_its_record():
    networks = networks_of("GeoLite2-City-Test")
    database = open_database(shared("data/maxmind/GeoLite2-City-Test.mmdb"))
    found = look_up(database, [str(network[0]) for network, _ in networks])
    assert len(found) > 200
    assert [(row[0], row[2]) for row in found] == [
        (r.get("country", {}).get("iso_code"), r.get("city", {}).get("names", {}).get("en"))
        for _, r in networks
    ]


def test_every_network_of_maxminds_asn_database_gets_its_record():
    networks = networks_of("GeoLite2-ASN-Test")
    # The folder holds both databases.
    database = open_database(shared("data/maxmind"), subject=NETWORKS)
    assert look_up(database, [str(network[-1]) for network, _ in networks]) == [
        (r["autonomous_system_number"], r.get("autonomous_system_organization"))
        for _, r in networks
    ]


def test_an_mmdb_is_read_as_geoip2_reads_it_around_every_bound():
    path = shared("data/maxmind/GeoLite2-City-Test.mmdb")
    bounds = [(net[0] - 1, net[0], net[-1], net[-1] + 1) for net, _ in networks_of(path.stem)]
    # London, also as an IPv4-mapped, a 6to4 and a Teredo address.
    london = ["81.2.69.160", "::ffff:81.2.69.160", "2002:5102:45a0::1", "2001:0:5102:45a0::"]
    ips = [*london, *(str(ip) for each in bounds for ip in each)]

    def place(ip):
        try:
            r = reader.city(ip)
        except geoip2.errors.AddressNotFoundError:
            return NOWHERE
        region = r.subdivisions[0].name if r.subdivisions else None
        values = (
            r.country.iso_code,
            region,
            r.city.name,
            r.location.latitude,
            r.location.longitude,
        )
        return values if values[0] else NOWHERE

    with geoip2.database.Reader(path) as reader:
        assert look_up(open_database(path), ips) == list(map(place, ips))


@pytest.mark.parametrize("name", ["ipv4", "ipv6"])
def test_ip2locations_samples(name):
    path = shared(f"data/ip2location/sample-{name}.csv")
    rows = list(csv.reader(path.read_text().splitlines()))
    ips = [str(ipaddress.ip_address(int(bound))) for row in rows for bound in row[:2]]
    expected = [None if row[2] == "-" else row[2] for row in rows for _ in range(2)]
    assert [row[0] for row in look_up(open_database(path), ips)] == expected


@pytest.mark.parametrize(
    ("table", "place"),
    [
        ("192.0.2.0,192.0.2.255,NA", NAMIBIA),
        ("192.000.002.000\t192.000.002.255\tna\r", NAMIBIA),
        (
            "\ufeffMine\r\n\r\nStart IP; End IP; Country\r\n192.0.2.0; 192.0.2.255; NA\r\n;;\r\n",
            NAMIBIA,
        ),
        ("country,cidr\n# a comment\nNA,192.0.2.0/24\n", NAMIBIA),
        (f'"0","{FIRST - 1}","-","-"\n"{FIRST}","{LAST}","NA","Namibia"\n', NAMIBIA),
        (f'"{MAPPED[0]}","{MAPPED[1]}","NA","Namibia"\n', NAMIBIA),
        (f'"192.0.2.0","192.0.2.255","{FIRST}","{LAST}","NA","Namibia"\n', NAMIBIA),
        ("192.0.2.0,192.0.2.255,NA\n::ffff:0:0,1fff::,JP\n", NAMIBIA),
        ("192.0.2.0,192.0.2.255,NA\n::,::ffff:c000:300,JP\n", NAMIBIA),
        ("192.0.2.0,192.0.2.255,NA,Windhoek", ("NA", None, "Windhoek", None, None)),
        ("192.0.2.0/24,NA,Namibia,Windhoek", ("NA", None, "Windhoek", None, None)),
        ("192.0.2.0,192.0.2.255,NA,Khomas,Windhoek", (*WINDHOEK[:3], None, None)),
        ("192.0.2.0,192.0.2.255,NA,Windhoek,-22.56,17.08", ("NA", None, *WINDHOEK[2:])),
        ("192.0.2.0,192.0.2.255,NA,-22.56,17.08", ("NA", None, None, *WINDHOEK[3:])),
        ("::,1fff::,JP\n192.0.2.0,192.0.2.255,NA\n", NAMIBIA),
        (
            "0.0.0.0,1.0.0.0,ZZ,ZZ,,,0,0\n"
            "192.0.2.0,192.0.2.255,AF,NA,Khomas,Windhoek,-22.56,17.08\n",
            WINDHOEK,
        ),
        (
            f'"{FIRST}","{LAST}","NA","Namibia","Khomas","Windhoek","-22.56","17.08","-","-"',
            WINDHOEK,
        ),
        ("192.0.2.0,192.0.2.255,NA,Khomas,,Windhoek,,-22.56,17.08,Africa/Windhoek", WINDHOEK),
        (
            "from;to;country;city;state;lat;lon\n"
            "192.0.2.0;192.0.2.255;NA;Windhoek;Khomas;-22,56;17,08",
            WINDHOEK,
        ),
    ],
)
def test_plain_tables(save, table, place):
    inside = ["192.0.2.0", "192.0.2.255", "::ffff:192.0.2.7"]
    # As 6to4 and Teredo hold it.
    inside += ["2002:c000:207::1", "2001:0:c000:207::"]
    outside = ["192.0.1.255", "192.0.3.0", "2001:db8::1", "host.example", None]
    assert look_up(open_database(save(table)), inside + outside) == [place] * 5 + [NOWHERE] * 5


def test_a_table_may_list_a_tunnel_whose_ipv4_address_it_lacks(save):
    database = open_database(save("192.0.2.0/24,NA\n2002::/16,JP\n::1/128,DE\n"))
    found = look_up(database, ["2002:c000:207::1", "2002:c633:6401::1", "::1"])
    assert [place[0] for place in found] == ["NA", "JP", "DE"]


def test_guessed_columns_are_told_and_names_of_countries_are_no_cities(save):
    cities = open_database(save("1.0.0.0,1.0.0.9,SG,Singapore\n2.0.0.0,2.0.0.9,FR,Paris\n"))
    assert "taken for start, end, country_code, city" in cities.warnings[0]
    countries = open_database(
        save('0,9,US,United States of America\n10,19,KR,"Korea (Republic of)"\n20,29,TR,Turkiye\n')
    )
    assert (countries.warnings, look_up(countries, ["0.0.0.1"])[0][2]) == ((), None)


def test_na_is_a_continent_before_a_country(save):
    database = open_database(save("192.0.2.0,192.0.2.9,NA,US,Ohio,Akron,41.1,-81.5\n"))
    assert look_up(database, ["192.0.2.1"]) == [("US", "Ohio", "Akron", 41.1, -81.5)]


def test_columns_that_are_left_unread_are_warned_of(save):
    database = open_database(save("192.0.2.0,192.0.2.255,NA,1,2,3,4,5,6,7,8,9,10,11,12\n"))
    assert look_up(database, ["192.0.2.1"]) == [NAMIBIA]
    assert "Add a header" in database.warnings[0]


@pytest.mark.parametrize(
    "table",
    [
        "network,autonomous_system_number,autonomous_system_organization\n"
        '192.0.2.0/24,64500,"A, Inc"',
        f'"{FIRST}","{LAST}","192.0.2.0/24","64500","A, Inc"',
        '192.0.2.0,192.0.2.255,AS64500,"A, Inc"',
    ],
)
def test_tables_of_networks(save, table):
    database = open_database(save(table), subject=NETWORKS)
    assert look_up(database, ["192.0.2.9", "192.0.3.0"]) == [(64500, "A, Inc"), (None, None)]


@pytest.mark.parametrize("packing", ["folder", "zip", "gztar"])
def test_maxminds_csv_edition(save, tmp_path, packing):
    blocks = "network,geoname_id,registered_country_geoname_id,postal_code,latitude,longitude\n"
    names = "geoname_id,continent_code,country_iso_code,subdivision_1_name,city_name\n"
    for name, content in {
        "Blocks-IPv4": blocks + "192.0.2.0/25,1,2,,-22.56,17.08\n192.0.2.128/25,,2,,,\n",
        "Blocks-IPv6": blocks + "2001:db8::/32,2,2,,48.1,11.6\n",
        "Locations-de": names + "1,AF,NA,Khomas,Windhuk\n2,EU,DE,Bayern,München\n",
        "Locations-en": names + "1,AF,NA,Khomas,Windhoek\n2,EU,DE,Bavaria,Munich\n",
    }.items():
        path = save(content, f"edition/GeoLite2-City-{name}.csv").parent
    save("Terms", "edition/LICENSE.txt")
    if packing != "folder":
        path = shutil.make_archive(tmp_path / "edition", packing, tmp_path, "edition")
    assert look_up(open_database(path), ["192.0.2.127", "192.0.2.128", "2001:db8:ffff::1"]) == [
        WINDHOEK,
        NOWHERE,
        ("DE", "Bavaria", "Munich", 48.1, 11.6),
    ]


def test_legacy_geolite(save):
    copyright = "Copyright (c) 2012 Somebody, Inc.  All Rights Reserved.\n"
    blocks = f'startIpNum,endIpNum,locId\n"{FIRST}","{FIRST}","7"\n"{LAST}","{LAST}","8"\n'
    places = (
        "locId,country,region,city,postalCode,latitude,longitude,metroCode,areaCode\n"
        '7,"CA","QC","Montréal","",45.5,-73.57,,\n8,"NA","","","",-22.0,17.0,,\n'
    )
    save(copyright + blocks, "old/GeoLiteCity-Blocks.csv")
    path = save((copyright + places).encode("latin-1"), "old/GeoLiteCity-Location.csv")
    assert look_up(open_database(path.parent), ["192.0.2.0", "192.0.2.1", "192.0.2.255"]) == [
        ("CA", "QC", "Montréal", 45.5, -73.57),
        NOWHERE,
        ("NA", None, None, -22.0, 17.0),
    ]


def test_a_compressed_table_and_a_second_file(save):
    ipv4 = save(gzip.compress(b"192.0.2.0,192.0.2.255,NA\n"), "v4.csv.gz")
    database = open_database(ipv4, save("2001:db8::,2001:db8::ff,NA\n"))
    assert look_up(database, ["192.0.2.1", "2001:DB8::FF"]) == [NAMIBIA] * 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("10.0.0.9,10.0.1.0,DE", r"10.0.0.9 to 10.0.1.0 \(.*line 4\) overlaps .*line 2"),
        ("10.0.2.9,10.0.2.0,DE", r"line 4\) is reversed"),
        ("10.0.2.0,10.0.2.256,DE", "line 4: '10.0.2.256' is no IP address"),
        ("10.0.2.0,3.2E+09,DE", r"line 4: '3.2E\+09' is no IP address"),
        ("10.0.2.0,2001:db8::,DE", "line 4: .* different IP versions"),
        ("10.0.2.0,10.0.2.9,Germany", "line 4: 'Germany' is no two-letter country code"),
        ("10.0.2.0,10.0.2.9", "line 4: the row does not have the table's 3 columns"),
    ],
)
def test_a_bad_row_is_named(save, row, message):
    database = open_database(save(f"start,end,country\n10.0.0.0,10.0.0.9,NA\n\n{row}\n"))
    with pytest.raises(BeamlogsError, match=message):
        look_up(database, ["10.0.0.1"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("db.csv", b"", "is no geo database"),
        ("db.csv", b"start,end,country\n,,\n", "has a header, but no rows"),
        ("access.log", (SAMPLE / "access.log").read_bytes()[:2000], "is no geo database"),
        ("db.mmdb", b"<html>Invalid license key</html>", "is no MaxMind DB"),
        ("GeoLiteCity.dat", b"\1\0\0\2" * 99, "is no MaxMind DB"),
        ("db.zip", b"PK\3\4 cut short", "cannot read"),
        ("db.csv", "10.0.0.0,10.0.0.9,NA".encode("utf-16"), "Save a table as UTF-8"),
        ("db.csv", b"10.0.0.0,10.0.0.9,64500,A", "belongs after --asn_db"),
        ("db.csv", b"network,geoname_id\n10.0.0.0/8,1", "needs one locations file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_database_is_refused_at_once(save, name, content, message):
    with pytest.raises(UsageError, match=f"^--geo_db: .*{message}"):
        open_database(save(content, name))


@pytest.mark.parametrize("is_copied", [False, True])
def test_a_database_that_is_shipped_is_read_without_its_file(tmp_path, is_copied):
    archive = tmp_path / "places.zip"
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("v4.csv", "192.0.2.0/24,NA\n")
        members.writestr("v6.csv", "2001:db8::/32,JP\n")
    shared = (LocalStorage(), str(tmp_path / "shared")) if is_copied else None
    shipped = ship(open_database(archive), shared)
    archive.unlink()
    assert [place[0] for place in look_up(shipped, ["192.0.2.1", "2001:db8::1"])] == ["NA", "JP"]
    assert len(list(tmp_path.glob("shared/*"))) == is_copied
