"""`search --follow`: lines are printed in the order in which they come."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from beamlogs import UsageError

from .following import LiveAnswer, farewell, following, live_query, start_of

if TYPE_CHECKING:
    import polars as pl

    from beamlogs import Following


def follow_search(
    show: Callable[["pl.DataFrame"], None], settings: Namespace, beam_args: list[str]
) -> int:
    if settings.context or settings.related:
        raise UsageError("--context and --related read the logs twice, which --follow cannot")
    out, query, left = LiveAnswer(settings), live_query(settings, beam_args), settings.limit
    start = start_of(query, "start" if settings.last else "end")
    with following(settings, query, {"hits": (), "events": ()}, start=start) as reader:
        for found in filter(len, _matches(reader, settings.text, settings.last)):
            (show if out.is_shown else out.give)(found[:left])
            sys.stdout.flush()
            if left and (left := left - found.height) <= 0:
                break
    return farewell(reader, settings)


def _matches(reader: "Following", text: str | None, last: int | None) -> "Iterator[pl.DataFrame]":
    """Of those that are there at the start, only the `last`."""
    newest = None
    for block in reader:
        found = block.lines(text=text)
        if left_out := sum(map(len, block.records.values())) - found.height:
            reader.totals.filtered["text"] += left_out
        if last:
            found = found if newest is None else newest.vstack(found)
            newest = found = found.sort("time", "source", "offset").tail(last)
        if not (last and block.is_behind):
            last = None
            yield found
