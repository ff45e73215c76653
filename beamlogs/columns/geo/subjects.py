"""What a database can tell of an address, and the names under which publishers give it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from ...model.tables import Schema


@dataclass(frozen=True)
class Subject:
    # The table that counts by it.
    table: str
    flag: str
    # What a database of this subject holds, for messages.
    holds: str
    schema: Schema

    @property
    def key(self) -> str:
        """The column without which the others are left null."""
        return next(iter(self.schema))


PLACES = Subject(
    "geo",
    "--geo_db",
    "country codes",
    {
        "country_code": pl.String,
        "region": pl.String,
        "city": pl.String,
        "latitude": pl.Float64,
        "longitude": pl.Float64,
    },
)
NETWORKS = Subject("networks", "--asn_db", "AS numbers", {"asn": pl.Int64, "as_owner": pl.String})

# In lower case, with letters and digits only. The first that a database has is the one read.
_SPELLINGS = {
    "start": "start startip ipstart startipnum ipfrom from first firstip iprangestart rangestart",
    "end": "end endip ipend endipnum ipto to last lastip iprangeend rangeend",
    "network": "network cidr prefix",
    "location": "geonameid locid",
    "country_code": "countrycode countryisocode countrycode2 countryiso isocode cc country",
    "region": "regionname subdivision1name stateprov state1 state region",
    "city": "cityname city town",
    "latitude": "latitude lat",
    "longitude": "longitude lon lng long",
    "asn": "autonomoussystemnumber asn asnumber",
    "as_owner": "autonomoussystemorganization asowner asorganization asorg asname as owner",
}


def recognise(names: Iterable[str]) -> dict[str, int]:
    """The position of each known column among a publisher's names."""
    plain = [re.sub(r"[^a-z0-9]", "", name.lower()) for name in names]
    return {
        column: plain.index(found[0])
        for column, spellings in _SPELLINGS.items()
        if (found := [spelling for spelling in spellings.split() if spelling in plain])
    }
