"""Count hits and visitors per place, from a geo-IP database."""

from beamlogs import UsageError

from .cli.command import Command, Job, Outcome, Published
from .cli.flags import VISITOR, request_flags
from .cli.main import run_command


def _build(job: Job) -> Outcome:
    from beamlogs.analysis.geo import CountPlacesStep

    if not (lookup := job.databases.lookup()):
        raise UsageError("--geo_db is required. docs/geo.md says where to get a database.")
    # An event has no user agent, so its client alone is the visitor.
    table = "events" if job.input.plan.tables == {"events"} else "hits"
    count = CountPlacesStep(lookup, visitor=job.settings.visitor if table == "hits" else "ip")
    logs = job.read(hits=count.columns) if table == "hits" else job.read(events=count.columns)
    return Outcome(lookup.with_warnings(logs), count.on(getattr(logs, table)), _show)


def _show(published: Published) -> None:
    for name in sorted(published.tables.keys() - {"rejects"}):
        published.show_rows(name)


COMMAND = Command("geo", __doc__, (VISITOR, *request_flags()), _build, prints=True)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
