"""Read files as a pipeline does, but with no Beam."""

import polars as pl

from beamlogs import ParseOptions
from beamlogs.io.listing import list_files
from beamlogs.io.planning import plan_reading
from beamlogs.io.storage import LocalStorage
from beamlogs.io.tasks import TaskReader
from beamlogs.model.totals import add_up
from beamlogs.parsing.parser import Parser


def storage_for(path):
    return LocalStorage()


def read(path, table="hits", split_bytes=1 << 20, **options):
    """The table and the totals."""
    parser = Parser(ParseOptions(**options))
    plan = plan_reading(list_files([str(path)], storage_for), storage_for, parser, split_bytes)
    reader = TaskReader(storage_for, parser.options.encoding, parser.find_record, split_bytes)
    tables = [parser.table(table, plan.formats)]
    blocks = [block for task in plan.tasks for block in reader.blocks(task)]
    parts = [parser.parse(block.segments, tables) for block in blocks]
    totals = add_up(part.totals for part in parts)
    totals.damaged = {name: cause for block in blocks for name, cause in block.damaged.items()}
    return pl.concat(part.records[table] for part in parts if part.records), totals
