"""Find the pages that are seen together, the steps between pages, and related pages."""

import sys
from typing import TYPE_CHECKING

from .cli.addresses import ANONYMIZE, masked
from .cli.command import Command
from .cli.flags import SESSION, Flag, switch, to_positive
from .cli.main import run_command

if TYPE_CHECKING:
    from .cli.job import Job

_FLAGS = (
    Flag("max_session_pages", "N", "pair no session with more distinct pages", to_positive, "200"),
    Flag("min_count", "N", "drop pairs and transitions seen less often", to_positive, "1"),
    Flag("top", "N", "how many related pages each page gets", to_positive, "10"),
    switch("graphml", "also write page_graph.graphml, for Gephi or NetworkX"),
    *SESSION,
    ANONYMIZE,
)


def _build(job: "Job") -> None:
    from transforms import PageEdges
    from transforms.graph import ToGraphml

    settings, sessionize = job.settings, job.sessionizer()
    sessions = job.sessions(job.read_routed(sessionize.columns), sessionize)
    graph = masked(job, sessions, "sessions") | PageEdges(
        max_session_pages=settings.max_session_pages, min_count=settings.min_count, top=settings.top
    )
    job.count(graph.tallies)
    documents = []
    if settings.graphml:
        file, tallies = graph.page_edges | ToGraphml()
        documents.append(file)
        job.count(tallies)
    tables = {name: getattr(graph, name) for name in ("page_edges", "transitions", "related_pages")}
    job.write(tables, documents)
    job.show = lambda: job.show_rows(
        "page_edges", ["page_a", "page_b", "sessions", "jaccard", "lift"]
    )


COMMAND = Command("page_edges", __doc__, _FLAGS, _build)

if __name__ == "__main__":
    sys.exit(run_command(COMMAND))
