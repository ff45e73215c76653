"""A file as it was when it was listed."""

import errno
from typing import NamedTuple


class Found(NamedTuple):
    path: str
    size: int
    # Tells it from another file of its name: an inode, an ETag or a generation. It may be empty.
    version: str = ""
    # When it was last changed, in seconds since 1970.
    modified: float | None = None


class FileGone(FileNotFoundError):
    """The bytes that were listed can no longer be read."""

    def __init__(self, path: str) -> None:
        super().__init__(errno.ENOENT, "it was truncated, replaced or deleted during the run", path)
