"""Match lines with the scanner, which runs the regexes of their layouts."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..formats.layouts import METHOD, PROTOCOL, Layout
from ..model.options import ParseOptions
from .cuts import Cut
from .fields import Fields
from .lines import Lines, Numbers
from .native import scanner

# Request lines whose parts need no decoding. `Hits` takes all others apart by itself.
_TARGET = r"[^ \\]"
_PLAIN_REQUESTS = tuple(
    rf"^(?P<method>{METHOD}) (?P<target>{target}) (?P<protocol>{PROTOCOL})$"
    for target in (rf"(?P<path>/[^ \\?]*)(?:\?{_TARGET}*)?", rf"[a-z]+://{_TARGET}*")
)


@lru_cache(256)
def _compiled(patterns: tuple[str, ...]) -> Any:
    return scanner.Scanner(list(patterns))


def _scan(patterns: tuple[str, ...], texts: Cut) -> tuple[list[Any], Numbers]:
    matched, unsure = _compiled(patterns).scan(texts.data, texts.spans)
    cuts = [
        (index, np.frombuffer(rows, np.int64), {n: Cut.of(texts.data, s) for n, s in spans.items()})
        for index, rows, spans in matched
    ]
    return cuts, np.frombuffer(unsure, np.int64)


def scan(
    lines: Lines, rows: Numbers, layouts: Sequence[Layout], options: ParseOptions
) -> tuple[list[Fields], Numbers]:
    """The fields of the rows that match, and the rows that are left to the reference parser."""
    plain = lines.is_plain.take(rows)
    scanned = rows[plain]
    patterns = tuple(layout.pattern for layout in layouts)
    matched, unsure = _scan(patterns, Cut(lines.data, lines.spans.take(scanned)))
    found = [
        Fields(layouts[index], scanned.take(taken), _named(layouts[index], cuts), options)
        for index, taken, cuts in matched
    ]
    return found, np.sort(np.concatenate([rows[~plain], scanned.take(unsure)]))


def _named(layout: Layout, cuts: dict[str, Cut]) -> dict[str, Cut]:
    return {name: cuts[name] for name in layout.types if name in cuts}


def with_request_parts(fields: Fields) -> Iterator[Fields]:
    """The same lines. Those with a plain request have its parts as `request.method` and so on."""
    requests = fields.cut("request")
    if requests is None:
        yield fields
        return
    left = np.ones(len(fields.rows), bool)
    for _, rows, parts in _scan(_PLAIN_REQUESTS, requests)[0]:
        left[rows] = False
        plain = fields.take(rows)
        for name, cut in parts.items():
            plain = plain.with_field(f"request.{name}", cut)
        yield plain
    if left.any():
        yield fields.take(np.flatnonzero(left))
