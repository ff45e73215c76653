"""What a file name, a folder or a glob stands for. Every storage matches with this."""

import fnmatch
import re
from collections.abc import Iterable

_WILDCARD = re.compile(r"[*?\[]")
_ANY_DEPTH = "**"

# The parts of the pattern that the next name may match, by number.
Place = frozenset[int]


class Glob:
    """A pattern, matched a name at a time below `base`, which is its start with no wildcards.

    A folder that matches stands for all that is in it. As in a shell, a name that starts with a
    dot is matched only by a part that does.
    """

    def __init__(self, pattern: str, literal: bool = False) -> None:
        wildcard = None if literal else _WILDCARD.search(pattern)
        # What every path that matches starts with.
        self.prefix = pattern[: wildcard.start()] if wildcard else pattern.rstrip("/") + "/"
        self.base = self.prefix[: self.prefix.rfind("/") + 1]
        # Beam and gsutil take **.log for **/*.log.
        below = re.sub(r"(?<![^/])\*\*(?=[^/])", "**/*", pattern[len(self.base) :])
        parts = below.split("/") if wildcard else []
        if parts and parts[-1] in ("", _ANY_DEPTH):
            parts.append("*")
        self._parts = [*filter(None, parts), _ANY_DEPTH]
        self._matchers = [re.compile(fnmatch.translate(part)).match for part in self._parts]
        self.start = self._reach([0])

    def _reach(self, numbers: Iterable[int]) -> Place:
        """`**` may also stand for no folder."""
        reached = set(numbers)
        for number, part in enumerate(self._parts[:-1]):
            if number in reached and part == _ANY_DEPTH:
                reached.add(number + 1)
        return frozenset(reached)

    def _fits(self, number: int, name: str) -> bool:
        shown = not name.startswith(".") or self._parts[number].startswith(".")
        return shown and bool(self._matchers[number](name))

    def enter(self, place: Place, folder: str) -> Place:
        """The place inside a folder. It is empty if nothing there can match."""
        fitting = (number for number in place if self._fits(number, folder))
        return self._reach(n if self._parts[n] == _ANY_DEPTH else n + 1 for n in fitting)

    def takes(self, place: Place, file: str) -> bool:
        if self.takes_all(place) and not file.startswith("."):
            return True
        return any(n >= len(self._parts) - 2 and self._fits(n, file) for n in place)

    def takes_all(self, place: Place) -> bool:
        return len(self._parts) - 1 in place

    def only_names(self, place: Place) -> set[str] | None:
        """The names that can match here, if no listing is needed to tell them."""
        names = {self._parts[number] for number in place}
        return None if any(map(has_wildcard, names)) else names

    def matches(self, path: str) -> bool:
        """For a path that starts with `base`."""
        *folders, file = path[len(self.base) :].split("/")
        place = self.start
        for folder in filter(None, folders):
            place = self.enter(place, folder)
        return bool(file) and self.takes(place, file)


def has_wildcard(pattern: str) -> bool:
    return bool(_WILDCARD.search(pattern))
