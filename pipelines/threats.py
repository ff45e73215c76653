"""Find the clients that abuse a site or a server, and write a block list that is safe to use."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from beamlogs import UsageError

from .cli import terminal
from .cli.command import Command, Job, Outcome, Published, from_flags
from .cli.flags import NO_REDACT, Flag, choice, to_mapping, top_flag
from .cli.main import run_command
from .cli.tables import show_table

if TYPE_CHECKING:
    import polars as pl

_FLAGS = (
    NO_REDACT,
    Flag(
        "crawler_ranges",
        "NAME=FILE",
        "a crawler's published addresses, as in googlebot=googlebot.json",
        many=True,
    ),
    Flag("allow", "CIDR", "never put these in the block list", many=True, words=True),
    choice(
        "blocklist", ("nginx_geo", "nginx", "apache", "plain"), "also write blocklist.conf", None
    ),
    Flag(
        "threat_rules",
        "MAPPING",
        "changes to the rules: a YAML file, or as in '{flood: {in_a_minute: 1000}}'",
        to_mapping,
        nested=True,
    ),
    top_flag("how many rows of each table to show; the files have all", "20"),
)
_BLOCKLIST = "blocklist.conf"
_CRAWLERS_NAMED = 3


def _build(job: Job) -> Outcome:
    from beamlogs import ThreatOptions
    from beamlogs.analysis.threats.step import ExportBlocklistStep, FindThreatsStep

    settings, answer = job.settings, job.settings.answer
    options = from_flags(settings, ThreatOptions)
    export = ExportBlocklistStep(settings.blocklist, options) if settings.blocklist else None
    if export and answer and not answer.is_shown:
        raise UsageError("--blocklist goes to --output DIR, or with no --output to standard output")
    find = FindThreatsStep(options)
    logs = job.read(hits=find.columns, events=find.event_columns)
    tables, show = find.on(logs), partial(_show, "hits" in job.input.plan.tables)
    return Outcome(
        logs,
        tables._asdict(),
        _print_blocklist if export and answer else show,
        main="threats",
        files=[export.on(tables.threats)] if export else [],
        farewell=_farewell,
    )


def _print_blocklist(published: Published) -> None:
    print(Path(published.results.path(_BLOCKLIST)).read_text(), end="")


def _farewell(published: Published) -> None:
    if published.settings.blocklist:
        path = published.results.path(_BLOCKLIST)
        terminal.show(f"The block list is {path}. Read it before you apply it.")


def _show(has_hits: bool, published: Published) -> None:
    top, counts = published.settings.top, published.summary["tables"]

    def section(name: str, title: str, show: Any) -> None:
        if counts[name]:
            terminal.show(title)
            show(published.head(name, top))
            if counts[name] > top:
                terminal.show(f"... and {counts[name] - top:,} more, which --top all shows")
            terminal.show()

    section(
        "leaks", "Possible leaks: the site answered these probes. Check them first.", show_table
    )
    if not has_hits:
        terminal.show("With no access log, only sign-ins such as sshd's could be judged.")
        terminal.show()
    elif not counts["leaks"]:
        terminal.show("Among the site's answers, no leak was found.")
        terminal.show()
    section("threats", "Threats", _show_threats)
    if not counts["threats"]:
        terminal.show("No client was found to be a threat.")
        terminal.show()
    section(
        "proxied_threats",
        "Sent through a proxy. The address is the proxy's, and is never blocked.",
        _show_threats,
    )
    if rows := counts["crawler_costs"]:
        terminal.show("Crawlers by purpose")
        costs = published.head("crawler_costs", rows)
        show_table(_by_purpose(costs))
        if not published.settings.crawler_ranges:
            terminal.show("These names are unchecked. --crawler_ranges finds the impostors.")
        terminal.show()


def _show_threats(threats: "pl.DataFrame") -> None:
    for row in threats.iter_rows(named=True):
        first, last = (row[end][:16].replace("T", " ") for end in ("first_seen", "last_seen"))
        notes = [
            f"{row['hits']:,} {'hit' if row['hits'] == 1 else 'hits'}",
            f"{first} UTC" if first == last else f"{first} to {last} UTC",
            row.get("proxy") and f"through {row['proxy']}",
            row.get("never_blocked") and f"never blocked: {row['never_blocked']}",
        ]
        terminal.show(f"{row['client']:15}  {row['kind']:16}  {', '.join(filter(None, notes))}")
        terminal.show(f"    {row['evidence']}")


def _by_purpose(costs: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    busiest = pl.col("crawler").head(_CRAWLERS_NAMED).str.join(", ")
    kinds = costs.group_by("crawler_kind").agg(pl.sum("hits", "bytes"), busiest=busiest)
    return kinds.sort("hits", "crawler_kind", descending=[True, False])


COMMAND = Command("threats", __doc__, _FLAGS, _build, prints=True)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
