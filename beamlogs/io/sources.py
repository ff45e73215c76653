"""Plan to read an input's logs and stores, less the logs that are too old for a question."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..model.totals import Totals
from ..parsing.parser import Parser
from .ages import Ages
from .listing import Listing
from .new_text.lookout import Lookout
from .new_text.suspects import find_suspects
from .new_text.texts import TextReader
from .planning import Plan, plan_reading, read_heads
from .storage import Storage
from .stored import StoredTables
from .tasks import Piece

if TYPE_CHECKING:
    from .store.contents import StoreContents


@dataclass(frozen=True)
class PlannedSources:
    plan: Plan
    # The formats of the logs alone, whether or not they are read.
    logged_formats: set[str]
    stored: list[StoredTables]
    # What was passed over or left out.
    notes: Totals
    lookout: Lookout | None


class Sources:
    """`parser` reads the lines, and `usual` the stamps by which files are compared and dated."""

    def __init__(
        self,
        found: tuple[Listing, list[StoredTables], list["StoreContents"]],
        storage_for: Callable[[str], Storage],
        parser: Parser,
        usual: Parser,
        split_bytes: int | None,
    ) -> None:
        self.files, self._tables, self._stores = found
        self._storage_for, self._parser, self._split_bytes = storage_for, parser, split_bytes
        self._reader = TextReader(storage_for, usual)
        self._heads = read_heads(self.files, storage_for, parser, split_bytes)
        self.ages = Ages(storage_for, usual, self._heads)

    def without(self, unread: Sequence[Piece]) -> PlannedSources:
        """Of those files only the heads are unpacked, which still tell what columns there are."""
        left_out, parser = set(unread), self._parser
        files = [file for file in self.files if file not in left_out]
        heads = {file: head for file, head in self._heads.items() if file not in left_out}
        if unread and len(self._heads) < len(self.files):
            # The heads are those of a sample, which may have few of the files that are left.
            heads = read_heads(files, self._storage_for, parser, self._split_bytes)
        suspects, lookout = files if self._stores else [], None
        if len(files) > 1 and not self._stores:
            suspects, lookout = find_suspects(files, heads, self._reader)
        pieces, stored, notes = files, list[StoredTables](), Totals()
        if suspects or self._stores:
            from .once import without_repeats

            pieces, stored, notes = without_repeats(files, suspects, self._stores, self._reader)
        notes.warnings |= self.files.warnings
        notes.unread = {file.source for file in unread}
        plan = Plan([], Counter(), set(), 0, 0, 0)
        if pieces:
            heads = heads if pieces == files else {}
            plan = plan_reading(pieces, self._storage_for, parser, self._split_bytes, heads)
        others = [s for file in left_out & self._heads.keys() for s in self._heads[file].segments]
        formats = plan.formats + parser.survey(others)[0] if others else plan.formats
        plan = replace(
            plan,
            formats=formats,
            tables={parser.formats[name].table for name in formats},
            warnings=plan.warnings | notes.warnings,
        )
        stored = [*self._tables, *stored]
        whole = _with_stored(plan, stored)
        return PlannedSources(whole, set(formats), stored, notes, lookout)


def _with_stored(plan: Plan, tables: Sequence[StoredTables]) -> Plan:
    for stored in tables:
        plan = replace(
            plan,
            formats=plan.formats + stored.totals.formats,
            tables=plan.tables | {part.table for part in stored.parts if part.rows} - {"rejects"},
            stored_bytes=plan.stored_bytes + sum(part.file.size for part in stored.parts),
            text_bytes=plan.text_bytes + stored.text_bytes,
            most_lines=plan.most_lines + stored.totals.lines,
        )
    return plan
