"""Find the pages that are seen together, the steps between pages, and related pages."""

import sys
from typing import TYPE_CHECKING

from .cli.addresses import ANONYMIZE
from .cli.command import Command
from .cli.flags import SESSION, Flag, switch, to_positive, top_flag
from .cli.main import run_command

if TYPE_CHECKING:
    from .cli.job import Job

_FLAGS = (
    Flag("max_session_pages", "N", "pair no session with more distinct pages", to_positive, "200"),
    Flag("min_count", "N", "drop pairs and transitions seen less often", to_positive, "1"),
    top_flag("how many related pages each page gets", "10"),
    switch("graphml", "also write page_graph.graphml, for Gephi or NetworkX"),
    *SESSION,
    ANONYMIZE,
)


def _build(job: "Job") -> None:
    from beamlogs.transforms import ExportGraphml, PageEdges

    settings = job.settings
    graph = job.read_sessions() | PageEdges(
        max_session_pages=settings.max_session_pages, min_count=settings.min_count, top=settings.top
    )
    job.count(graph.tallies)
    files = []
    if settings.graphml:
        file, totals = graph.page_edges | ExportGraphml()
        files.append(file)
        job.count(totals)
    tables = {name: getattr(graph, name) for name in ("page_edges", "transitions", "related_pages")}
    job.write(tables, files=files)
    job.show = lambda: job.show_rows(
        "page_edges", ["page_a", "page_b", "sessions", "jaccard", "lift"]
    )


COMMAND = Command("page_edges", __doc__, _FLAGS, _build)

if __name__ == "__main__":
    sys.exit(run_command(COMMAND))
