"""Tell a replay's workers to stop."""

import os

from ..storage import output_folder


class StopFile:
    """A signal for `Replay`, as a hidden file in a folder that all workers see."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self._folder = output_folder(directory)
        self._path = self._folder.path(f".beamlogs/staging/{self._folder.run}/stop")

    def set(self) -> None:
        """Ask the workers to stop."""
        self._folder.storage.write(self._path, b"")

    def is_set(self) -> bool:
        """Whether they have been asked."""
        return self._folder.storage.exists(self._path)

    def clear(self) -> None:
        """Remove the file, once the run has ended."""
        self._folder.discard_staged()
