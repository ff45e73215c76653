"""The files that some patterns stand for at this moment."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..io.access import PRIVATE, Access
from ..io.listing import is_beside_access_logs, is_excluded
from ..io.storage import Storage
from ..io.tasks import Piece
from ..model.errors import UsageError

_DATE = "[-_.]20[0-9][0-9]*"


@dataclass(frozen=True)
class Watched:
    patterns: Sequence[str]
    storage_for: Callable[[str], Storage]
    exclude: Sequence[str]
    # The output folder, which may lie inside a watched one.
    output: str = ""
    # Where the command was typed. A cluster's workers run elsewhere.
    directory: str = field(default_factory=os.getcwd)

    def files(self) -> Iterator[Piece]:
        for pattern in self.patterns:
            storage = self.storage_for(pattern)
            relative = not ("://" in pattern or os.path.isabs(os.path.expanduser(pattern)))
            files = list(storage.match(self._anchored(pattern) if relative else pattern))
            # Unless the pattern names them, as in conn_log*.
            wants_others = bool(re.search(r"(conn|health_check)_log", pattern))
            for found, size, version, modified in files:
                name = os.path.relpath(found, self.directory) if relative else found
                path = storage.resolve(found)
                is_other = is_beside_access_logs(name) and not wants_others
                left_out = is_other or is_excluded(name, self.exclude)
                is_result = self.output and path.startswith(f"{self.output.rstrip('/')}/")
                if not (left_out or is_result):
                    source = name.encode(errors="replace").decode()
                    yield Piece(path, source, size, version=version, modified=modified)

    def first_look(self) -> list[Piece]:
        """The files that are there already. A name that stands for nothing is refused."""
        for pattern in self.patterns:
            self.storage_for(pattern)
            is_a_name = "://" not in pattern and not set(pattern) & set("*?[")
            if is_a_name and not os.path.exists(os.path.expanduser(pattern)):
                raise UsageError(f"there is no folder '{pattern}' to watch. Check --input.")
        try:
            return [Piece(file.path, file.source, file.size) for file in self.files()]
        except OSError as error:
            raise UsageError(f"cannot list the --input: {error}") from None

    def with_rotations(self) -> "Watched":
        """Also the names that a rotation gives to these files, with their last lines unread."""
        patterns = list(self.patterns)
        for pattern in self.patterns:
            path = os.path.expanduser(pattern)
            if not ("://" in path or path.endswith(("*", "/")) or os.path.isdir(path)):
                name = glob.escape(path) if os.path.exists(path) else path
                stem, ending = os.path.splitext(name)
                patterns += [f"{name}.[0-9]*", f"{name}.old", name + _DATE, stem + _DATE + ending]
        return replace(self, patterns=list(dict.fromkeys(patterns)))

    def access(self) -> Access:
        """That of the files that are there now. With none, it cannot be known."""
        paths = [file.path for file in self.files()]
        return Access.of(paths) if paths else PRIVATE

    def _anchored(self, pattern: str) -> str:
        literal = os.path.join(self.directory, pattern)
        escaped = os.path.join(glob.escape(self.directory), pattern)
        return literal if os.path.exists(literal) else escaped
