"""`ingest --follow`: a run every minute in which lines have come, and a last one at the end."""

import sys
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from beamlogs import UsageError
from beamlogs.model.errors import UnreadableFiles

from . import terminal
from .following import check_budget, following, live_query

COMMIT_SECONDS = 60
# Of a backlog in a pipe or a topic, no more than this waits in TMPDIR.
_MOST_KEPT_BYTES = 256 << 20
# The store's own runs choose and mask the records.
_UNFILTERED = {"column": (), "where": (), "geo_db": (), "asn_db": ()}


def follow_ingest(
    settings: Namespace, beam_args: list[str], new_step: Callable, run: Callable[[Any], int]
) -> int:
    """`new_step` makes an `Ingest` of some settings and paths, and `run` runs one."""
    from beamlogs import LiveInput
    from beamlogs.api.arrivals import Arrivals

    budget = {"max_bad_records": sys.maxsize} if settings.max_bad_records is None else {}
    new_step = partial(new_step, Namespace(**vars(settings) | budget))
    query = live_query(Namespace(**vars(settings) | _UNFILTERED), beam_args, settings.store)
    assert isinstance(query.input, LiveInput)
    with (
        Arrivals(query.input, settings.store) as arrivals,
        following(settings, query, {}, observers=[arrivals], start=arrivals.start) as reader,
    ):

        def commit() -> int:
            step = arrivals.step(reader.position, new_step)
            status = run(step) if step else 0
            arrivals.committed()
            sys.stdout.flush()
            return status

        def try_commit(is_first: bool = False) -> None:
            try:
                commit()
            except UsageError as error:
                # A file may be missing, or hold no good line yet. The next run tries again.
                if is_first and not isinstance(error, UnreadableFiles):
                    raise
                terminal.say(f"warning: nothing was added for now: {error}")
                arrivals.kept_bytes = 0

        try_commit(is_first=True)
        due = time.monotonic() + COMMIT_SECONDS
        for _ in reader:
            is_due = arrivals.lines and time.monotonic() >= due
            if is_due or arrivals.kept_bytes > _MOST_KEPT_BYTES:
                due = time.monotonic() + COMMIT_SECONDS
                try_commit()
        status = commit()
    # After the commit, since a pipe cannot give its lines again.
    check_budget(reader, settings)
    return status
