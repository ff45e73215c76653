"""Exchange a folder's results for new ones by moves alone, so that it can always be undone."""

from collections.abc import Callable
from dataclasses import dataclass

from .storage import Storage

REPLACED = ".beamlogs/replaced"


@dataclass(frozen=True)
class Swap:
    """All names are below the output folder. `marker` leaves first and comes last."""

    storage: Storage
    path: Callable[[str], str]
    marker: str
    old: list[str]
    # The place where each new file is staged, by its name.
    new: dict[str, str]

    def _backups(self) -> dict[str, str]:
        # In one folder, as a full disk may have no room for more.
        return {name: f"{REPLACED}/{number}" for number, name in enumerate(self.old)}

    def _move(self, moves: dict[str, str], marker_first: bool) -> None:
        pairs = [
            (self.path(a), self.path(b)) for a, b in moves.items() if self.marker not in (a, b)
        ]
        marker = [(self.path(a), self.path(b)) for a, b in moves.items() if self.marker in (a, b)]
        for batch in (marker, pairs) if marker_first else (pairs, marker):
            if batch:
                self.storage.move(batch)

    def _exists(self, name: str) -> bool:
        return self.storage.exists(self.path(name))

    def make(self) -> None:
        self._move(self._backups(), marker_first=True)
        self._move({staged: name for name, staged in self.new.items()}, marker_first=False)

    def is_made(self) -> bool:
        backup = self._backups().get(self.marker)
        has_left = backup is None or self._exists(backup)
        return has_left and self._exists(self.marker) and not self._exists(self.new[self.marker])

    def undo(self) -> None:
        """The new files go back to where they were staged, so that the swap can be tried again."""
        kept = set(self.storage.walk(self.path(REPLACED)))
        saved = {name: at for name, at in self._backups().items() if self.path(at) in kept}
        untouched = set(self.old) - set(saved)
        placed = [name for name in self.new if name not in untouched and self._exists(name)]
        # In a bucket a move is a copy and a deletion, so a file may be in both places.
        doubled = {name for name in placed if self._exists(self.new[name])}
        for name in sorted(doubled, key=lambda name: name != self.marker):
            self.storage.delete([self.path(name)], self.path(name))
        self._move({n: self.new[n] for n in placed if n not in doubled}, marker_first=True)
        self._move({at: name for name, at in saved.items()}, marker_first=False)
