"""Count the sessions that take some steps in order, and see where the others went."""

from .cli import terminal
from .cli.command import Command, Job, Outcome, Published, from_flags
from .cli.flags import SESSION, SPLIT_BY, STEP, top_flag
from .cli.main import run_command

_NEXT_PAGES_SHOWN = 3
_GROUPS_SHOWN = 10
_FLAGS = (
    STEP,
    SPLIT_BY,
    top_flag("how many next pages to list for each step's dropouts", "10"),
    *SESSION,
)


def _build(job: Job) -> Outcome:
    from beamlogs.analysis.funnel.step import FunnelOfLogsStep

    settings = job.settings
    sessionize = job.sessionizer(tells_returning="is_returning" in settings.split_by)
    steps = {"selection": job.selection, "fold": job.routes(), "sessionize": sessionize}
    funnel = from_flags(settings, FunnelOfLogsStep, settings.step, **steps)
    logs = job.read(hits=funnel.columns, select=False)
    tables = funnel.on(logs)._asdict()
    return Outcome(logs.with_totals(tables.pop("tallies")), tables, _show)


def _show(published: Published) -> None:
    settings, results = published.settings, published.results
    funnel = results.head("funnel", len(settings.step) * _GROUPS_SHOWN)
    terminal.show_rows(funnel.columns, funnel.rows())
    published.tell_of_cut("funnel", funnel.height)
    terminal.show()
    dropouts = results.head("funnel_dropouts", len(settings.step) * (settings.top + 1))
    if dropouts.height and not settings.split_by:
        rows, reached = [], [int(count) for count in funnel["sessions"]]
        for (step, pattern), own in dropouts.group_by("step", "pattern", maintain_order=True):
            shown = own.head(_NEXT_PAGES_SHOWN).select("next_page", "sessions").rows()
            lost = reached[int(step) - 1] - reached[int(step)]
            counts = [(page or "(left)", int(count)) for page, count in shown]
            counts.append(("(others)", lost - sum(count for _, count in counts)))
            rows += [(pattern, page, count, count / lost) for page, count in counts if count]
        terminal.show_rows(["dropped out after", "next_page", "sessions", "share"], rows)
        published.tell_of_cut("funnel_dropouts", sum(row[1] != "(others)" for row in rows))
        terminal.show()
    published.tell_of_top("funnel_dropouts")


COMMAND = Command("funnel", __doc__, _FLAGS, _build, prints=True)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
