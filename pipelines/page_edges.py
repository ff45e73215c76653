"""Find the pages that are seen together, the steps between pages, and related pages."""

from .cli.command import Command, Job, Outcome, Published, from_flags
from .cli.flags import SESSION, Flag, switch, to_positive, top_flag
from .cli.main import run_command

_FLAGS = (
    Flag("max_session_pages", "N", "pair no session with more distinct pages", to_positive, "200"),
    Flag("min_count", "N", "drop pairs and transitions seen less often", to_positive, "1"),
    top_flag("how many related pages each page gets", "10"),
    switch("graphml", "also write page_graph.graphml, for Gephi or NetworkX"),
    *SESSION,
)


def _build(job: Job) -> Outcome:
    from beamlogs.analysis.graph.step import ExportGraphmlStep, PageEdgesStep

    logs, sessions = job.read_sessions()
    tables = from_flags(job.settings, PageEdgesStep).on(sessions)._asdict()
    logs = logs.with_totals(tables.pop("tallies"))
    if not job.settings.graphml:
        return Outcome(logs, tables, _show)
    file, totals = ExportGraphmlStep().on(tables["page_edges"])
    return Outcome(logs.with_totals(totals), tables, _show, files=[file])


def _show(published: Published) -> None:
    published.show_rows("page_edges", ["page_a", "page_b", "sessions", "jaccard", "lift"])
    published.tell_of_top("related_pages")


COMMAND = Command("page_edges", __doc__, _FLAGS, _build)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
