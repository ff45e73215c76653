"""Find the lines that each `#Fields` header rules."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np

from ..formats.headers import NO_HEADER, Header
from ..formats.layouts import Layout
from ..formats.w3c import HeaderLayouts, Vocabularies
from ..model.options import ParseOptions
from .lines import Lines, Numbers

_FEWEST_CLOUDFRONT_FIELDS = 12


class Headers:
    """Finds the lines that each header rules, and the layouts that they may have."""

    def __init__(self, vocabularies: Vocabularies, options: ParseOptions) -> None:
        self._vocabularies = vocabularies
        self._given = NO_HEADER.after((options.log_format or "").strip().encode())
        self._layouts = HeaderLayouts(vocabularies).of

    def ruled(self, lines: Lines, rows: Numbers) -> Iterator[tuple[list[Layout], Numbers]]:
        if not self._vocabularies:
            return
        directives = np.flatnonzero((lines.first_bytes == ord("#")) | lines.is_padded)
        if not (
            len(directives) or self._given.fields or any(s.header.fields for s in lines.segments)
        ):
            return
        texts = zip(directives.tolist(), lines.text(directives).to_list(), strict=True)
        comments = {row: text for row, text in texts if text.startswith("#")}
        run_starts = set(np.flatnonzero(np.diff(lines.run_numbers, prepend=-1)).tolist())
        changes = sorted({*run_starts, *comments})
        spans, header = defaultdict(list), NO_HEADER
        # A block may hold thousands of files with the same header.
        after = cache(Header.after)
        for row, end in zip(changes, [*changes[1:], lines.count], strict=True):
            if row in run_starts:
                header = lines.segments[lines.segment_numbers[row]].header
            if row in comments:
                header, row = after(header, comments[row].encode()), row + 1
            if row < end and (ruling := header if header.fields else self._given).fields:
                spans[_essence(ruling)].append(np.arange(row, end))
        for header, parts in spans.items():
            below = np.concatenate(parts)
            yield self._layouts(header), below[np.isin(below, rows, kind="table")]

    def implied(self, lines: Lines, rows: Numbers) -> Iterator[tuple[list[Layout], Numbers]]:
        """CloudFront lines with no header. Their columns are the first of today's."""
        if "cloudfront" not in self._vocabularies or b"\t" not in lines.data:
            return
        counts = 1 + lines.text(rows).str.count_matches("\t", literal=True).to_numpy()
        names = list(self._vocabularies["cloudfront"][0])
        counts = np.minimum(counts, len(names))
        for count in np.unique(counts[counts >= _FEWEST_CLOUDFRONT_FIELDS]):
            yield self._layouts(Header(" ".join(names[:count])))[:2], rows[counts == count]


@lru_cache(256)
def _essence(header: Header) -> Header:
    """Without `#Date` where that has no bearing, so that many files share one layout."""
    return header._replace(date="" if "date" in header.fields.lower().split() else header.date[:10])
