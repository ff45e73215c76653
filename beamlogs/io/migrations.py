"""What makes the tables that an earlier release stored read like today's."""

import polars as pl

from ..model.tables import EVENTS, Schema, Table
from ..parsing.clients import addresses
from ..parsing.event_clients import named_clients

# All that the rules for an event's client read, and what they fill.
_NAMING = ("message", "logger", "session", "extra", "client", "ip")
# rsyslog's way to log a message again. It was stored as one event, which the parser now unfolds.
_REPEATED = r"(?m)\Amessage repeated ([0-9]{1,9}) times: \[ ?(.*?) ?\]\s*$"
SENT_MESSAGE = pl.col("message").str.replace(_REPEATED, "${2}")
TIMES_SENT = pl.col("message").str.extract(_REPEATED, 1).cast(pl.Int64).fill_null(1)


def stored_schema(table: Table) -> Schema:
    """The table's columns, and those from which `migrated` fills them."""
    asked = table.name == EVENTS.name and {"client", "ip"} & set(table.schema)
    return {**dict.fromkeys(_NAMING if asked else (), pl.String), **table.schema}


def migrated(batch: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Events were stored with no `client` and `ip`."""
    if table.name == EVENTS.name and all(
        batch.schema.get(n) == pl.String for n in ("client", "ip")
    ):
        sent = batch.with_columns(SENT_MESSAGE)
        client = batch["client"].fill_null(named_clients(lambda name: sent[name].cast(pl.String)))
        batch = batch.with_columns(client, pl.col("ip").fill_null(addresses(client)))
    return batch.select(*table.schema)
