"""Give a batch run each line once, however many of its files and stores have it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations

from ..model.totals import Totals
from ..parsing.lines import Numbers
from .found import FileGone
from .new_text.resumption import new_parts
from .new_text.survey import TextSurvey
from .new_text.texts import TextReader
from .store.as_input import as_tables
from .store.contents import StoreContents
from .store.ledger import DataFile
from .store.twins import shared_rows
from .stored import StoredTables
from .tasks import Piece

# What to read, and the account of what was passed over or left out.
Unrepeated = tuple[list[Piece], list[StoredTables], Totals]


def without_repeats(
    files: Sequence[Piece],
    suspects: Sequence[Piece],
    stores: Sequence[StoreContents],
    reader: TextReader,
) -> Unrepeated:
    """What a store holds is read from it, and what several hold, from the largest."""
    stores = sorted(stores, key=lambda store: -store.records)
    lost: dict[str, str] = {}
    while True:
        try:
            pieces, stored, notes = _sort_out(files, suspects, stores, reader)
        except FileGone as gone:
            named = {f.source for f in suspects if gone.filename in (f.path, f.source)}
            if not named:
                raise
            files = [file for file in files if file.source not in named]
            suspects = [file for file in suspects if file.source not in named]
            lost |= dict.fromkeys(named, str(gone.strerror))
        else:
            notes.damaged |= lost
            return pieces, stored, notes


def _sort_out(
    files: Sequence[Piece],
    suspects: Sequence[Piece],
    stores: Sequence[StoreContents],
    reader: TextReader,
) -> Unrepeated:
    pieces, notes = list(files), Totals()
    # For each store: its files, and the numbers of their rows that are read elsewhere.
    passed = {store: defaultdict[DataFile, list[Numbers]](list) for store in stores}
    if suspects:
        survey = TextSurvey(suspects, reader, stores)
        for file in survey.gone:
            raise FileGone(file.path)
        parts: dict[Piece, list[Piece]] = {file: [] for file in suspects if file.size}
        for growth in survey.growths:
            if growth.new_bytes == growth.text.length:
                del parts[growth.text.file]
                continue
            for part in new_parts(growth, reader):
                parts[growth.text.file].append(part.piece)
                for store in (store for store in stores if store.knows(part.log)):
                    for rows, _ in store.last_record(part):
                        for data_file, numbers in store.find(rows):
                            passed[store][data_file].append(numbers)
        for file in survey.unrelated:
            del parts[file]
        pieces = [piece for file in files for piece in parts.get(file, [file])]
        # A file that is read whole has its damage told by its task.
        told = {file.source for file in parts}
        notes.damaged = {name: cause for name, cause in survey.damaged.items() if name in told}
        notes.warnings = survey.warnings | _stored_already(survey.recognised)
    for other, store in combinations(stores, 2):
        for data_file, numbers in shared_rows(store, other):
            passed[store][data_file].append(numbers)
            notes.warnings.add(
                f"the records that {store.root} shares with {other.root} were passed over"
            )
    return pieces, [as_tables(store, passed[store]) for store in stores], notes


def _stored_already(sources: Collection[str]) -> set[str]:
    if not sources:
        return set()
    more = len(sources) - 1
    names = min(sources) + f" and {more:,} more file{'s' * (more > 1)}" * bool(more)
    return {f"the lines of {names} that are stored already were passed over"}
