"""The reference parser's matcher: each line goes to the first layout whose regex matches it."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import polars as pl

from ..formats.layouts import HEADER, Layout
from ..model.options import ParseOptions
from .fields import Fields
from .lines import Numbers


def _any_of(layouts: Sequence[Layout]) -> str:
    """One regex for the lines that any of the layouts matches."""
    return "|".join(f"(?:{layout.test})" for layout in layouts)


class RegexMatcher:
    def __init__(self, layouts: Sequence[Layout], options: ParseOptions) -> None:
        self.layouts, self._options = list(layouts), options
        # The layout that last took most of a block. It changes the work, never the result.
        self._favourite = 0 if len(layouts) == 1 else None

    def match(self, text: pl.Series, rows: Numbers) -> Iterator[Fields]:
        """The fields of the lines, layout by layout. Lines that match none are left out."""
        layouts, favourite, count = self.layouts, self._favourite, len(rows)
        if not count or not layouts:
            return
        if favourite is not None:
            free = (
                ~text.str.contains(_any_of(layouts[:favourite]))
                if favourite
                else text.is_not_null()
            )
            fields, taken = self._extract(
                text.filter(free), rows[free.to_numpy()], layouts[favourite]
            )
            if fields:
                yield fields
                left = ~free.scatter(free.arg_true(), taken)
                text, rows = text.filter(left), rows[left.to_numpy()]
        if not len(rows):
            return
        known = text.str.contains(_any_of(layouts))
        for fields in self._halve(text.filter(known), rows[known.to_numpy()], layouts):
            if len(fields.rows) > count // 2:
                self._favourite = layouts.index(fields.layout)
            yield fields

    def _halve(self, text: pl.Series, rows: Numbers, layouts: list[Layout]) -> Iterator[Fields]:
        """Find each line's layout in a few passes, however many formats there are."""
        if not len(rows):
            return
        if len(layouts) == 1:
            yield from filter(None, self._extract(text, rows, layouts[0])[:1])
            return
        earlier, later = layouts[: len(layouts) // 2], layouts[len(layouts) // 2 :]
        taken = text.str.contains(_any_of(earlier))
        mask = taken.to_numpy()
        yield from self._halve(text.filter(taken), rows[mask], earlier)
        yield from self._halve(text.filter(~taken), rows[~mask], later)

    def _extract(
        self, text: pl.Series, rows: Numbers, layout: Layout
    ) -> tuple[Fields | None, pl.Series]:
        """The fields of the lines that the layout matches, and which lines those are."""
        if layout.header:
            # Capturing is slow, so the message is not captured: it is what follows the header.
            found = text.str.extract_groups(layout.header)
            matches = found.struct.field(HEADER).is_not_null()
            text, groups = text.filter(matches), cache(partial(found.filter, matches))
        else:
            matches = text.str.contains(layout.test)
            groups = cache(partial(text.filter(matches).str.extract_groups, layout.pattern))
        if not matches.any():
            return None, matches

        def cut(name: str) -> pl.Series:
            if name == "message" and layout.header:
                return text.str.strip_prefix(cut(HEADER))
            return groups().struct.field(name)

        named = (name for name in layout.types if f"(?P<{name}>" in layout.pattern)
        cutters = {name: partial(cut, name) for name in named}
        return Fields(layout, rows[matches.to_numpy()], cutters, self._options), matches
