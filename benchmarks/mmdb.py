"""The search of a MaxMind DB's tree with NumPy, beside its own reader's for each address."""

import time

import maxminddb
import numpy as np
import polars as pl

from beamlogs.columns.geo.addresses import to_numbers
from beamlogs.columns.geo.mmdb import Mmdb
from beamlogs.columns.geo.subjects import PLACES

from .geo_databases import fetch_databases
from .timing import Bench, print_row


def mmdb(bench: Bench) -> None:
    path = fetch_databases()["geolite2-city"] / "GeoLite2-City.mmdb"
    octets = np.random.default_rng(1).integers(1, 224, (bench.lines // 10, 4))
    addresses = pl.DataFrame(octets).select(pl.concat_str(pl.all(), separator=".")).to_series()
    start = time.process_time()
    ours = Mmdb(path.name, [(0, path.read_bytes())], PLACES).find(to_numbers(addresses))
    middle = time.process_time()
    with maxminddb.open_database(path) as reader:
        records = (reader.get(address) or {} for address in addresses)
        theirs = [record.get("country", {}).get("iso_code") for record in records]
    ratio = (time.process_time() - middle) / (middle - start)
    assert ours["country_code"].to_list() == theirs
    name = f"{len(addresses):,} addresses in GeoLite2 City, processor time"
    print_row(name, middle - start, None, f"geoip2's reader in C takes {ratio:.1f} times this")
