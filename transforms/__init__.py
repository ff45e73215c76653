"""Composite PTransforms over batches of log records. `__all__` is the public API."""

import sys

if __name__ == "transforms":
    # One copy under both names, so that classes are the same, and pickles name beamlogs.
    import beamlogs.transforms  # noqa: F401

    for _name in [name for name in sys.modules if name.startswith("beamlogs.transforms")]:
        sys.modules[_name.removeprefix("beamlogs.")] = sys.modules[_name]

from .anonymize import AnonymizeIps
from .columns import AddColumns, Where
from .funnel import Funnel, FunnelTables
from .geo import CountPlaces, GeoLookup
from .graph import PageEdges, PageGraph
from .histogram import Histogram
from .levels import CountLevels
from .logs import Logs
from .process import Process, Processed
from .range_join import RangeJoin
from .read import ParseLines, ReadLogs
from .replay import Replay, Replayed
from .routes import FoldRoutes
from .rows import FromRows, ToRows
from .select import SelectRecords
from .sessions import Sessionize
from .write import WriteTables

__all__ = [
    "AddColumns",
    "AnonymizeIps",
    "CountLevels",
    "CountPlaces",
    "FoldRoutes",
    "FromRows",
    "Funnel",
    "FunnelTables",
    "GeoLookup",
    "Histogram",
    "Logs",
    "PageEdges",
    "PageGraph",
    "ParseLines",
    "Process",
    "Processed",
    "RangeJoin",
    "ReadLogs",
    "Replay",
    "Replayed",
    "SelectRecords",
    "Sessionize",
    "ToRows",
    "Where",
    "WriteTables",
]
