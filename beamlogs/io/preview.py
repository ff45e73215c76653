"""What the start of a file holds, for `beamlogs formats`."""

from collections.abc import Callable

from ..parsing.parser import Parsed, Parser
from .planning import read_head, why_unreadable
from .storage import Storage
from .tasks import Piece

# Some thousands of lines: enough to meet each format of a mixed file.
_BYTES = 1 << 20


def preview(
    file: Piece, storage_for: Callable[[str], Storage], parser: Parser
) -> tuple[Parsed, str | None]:
    """The first records with all their columns, and the reason if none can be read."""
    head = read_head(file, _BYTES, storage_for, parser)
    formats, _ = parser.survey(head.segments)
    parsed = parser.parse(
        head.segments, [parser.table(name, formats) for name in ("hits", "events")]
    )
    return parsed, why_unreadable(file, head, parsed.totals)
