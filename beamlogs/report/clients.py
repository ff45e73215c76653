"""What each listed client did. It is read from the requests that are shuffled to find threats."""

import polars as pl

from ..columns.agents import name_agents
from ..columns.bots import is_bot
from ..columns.masking import mask_batch
from ..columns.selection import is_page_view
from ..model.groups import unique
from .aggregates import aggregate, masked, of_kind, words
from .options import ReportOptions
from .shortlist import fold_details

_LOADED = "Files that its pages loaded"


def client_aggregates(
    requests: pl.DataFrame, shortlist: pl.DataFrame, options: ReportOptions
) -> pl.DataFrame:
    """From all the `to_requests` of some clients. Those hold a page's assets as one row."""
    clients = unique(requests[["client"]])
    names = mask_batch(clients, "") if options.anonymize_ip else clients
    listed = clients.filter(names["client"].is_in(of_kind(shortlist, "client")["name"].implode()))
    rows = requests.join(listed, "client", how="semi")
    rows = _counted(rows.with_columns(bot=is_bot(rows["user_agent"])), options)
    rows = rows.with_columns(day=None, count="hits", views=0, amount=0)

    loaded = pl.col("asset") & pl.col("path").is_null()
    status = pl.when(loaded).then(pl.lit("2xx or 304")).otherwise(pl.col("status").cast(pl.String))
    request = pl.when(loaded).then(pl.lit(_LOADED)).otherwise(words("method", "path", "status"))
    agents = rows.group_by("client", "user_agent", "bot", "day").agg(
        pl.sum("count", "views", "amount")
    )
    agent = pl.coalesce("crawler", pl.concat_str("browser", "system", separator=", "))
    found = pl.concat(
        [
            aggregate(rows, "client_request", "client", request),
            aggregate(rows, "client_status", "client", status),
            aggregate(name_agents(agents), "client_agent", "client", agent),
        ]
    )
    return masked(fold_details(found)) if options.anonymize_ip else fold_details(found)


def _counted(requests: pl.DataFrame, options: ReportOptions) -> pl.DataFrame:
    selection = options.traffic
    tests = [is_page_view(selection.asset_extensions)] if selection.requests == "pages" else []
    if selection.bots != "include":
        tests.append(pl.col("bot") == (selection.bots == "only"))
    return requests.filter(True, *tests)
