"""From the paths that a user gave to a list of files."""

import fnmatch
import os
from collections.abc import Callable, Sequence
from functools import cache

from ..model.errors import UsageError
from .folder import SUMMARY, OutputFolder
from .storage import LocalStorage, Storage
from .tasks import Piece


def list_files(
    patterns: Sequence[str],
    storage_for: Callable[[str], Storage],
    exclude: Sequence[str] = (),
) -> list[Piece]:
    """Each file once, by name, however many patterns or links lead to it."""
    matched: list[tuple[str, str, int]] = []
    for pattern in patterns:
        storage = storage_for(pattern)
        resolve = _resolver(storage)
        try:
            found = [(name, resolve(name), size) for name, size in storage.match(pattern)]
        except OSError as error:
            raise UsageError(f"cannot list '{pattern}': {error}") from None
        if not found:
            raise UsageError(_why_nothing(pattern))
        matched += found
    # The output folder may lie inside the input's.
    results = {
        folder.path(name)
        for _, path, _ in matched
        if path.endswith(f"/{SUMMARY}")
        for folder in [OutputFolder(storage_for(path), os.path.dirname(path))]
        for name in folder.files()
    }
    files: dict[str, Piece] = {}
    for name, path, size in sorted(matched):
        names = (name, os.path.basename(name))
        if path not in results and not any(fnmatch.filter(names, glob) for glob in exclude):
            source = name.encode(errors="replace").decode()
            files.setdefault(path, Piece(path, source, size))
    if not files:
        raise UsageError("every input file is left out by --exclude, or is a result of beamlogs")
    return list(files.values())


def _resolver(storage: Storage) -> Callable[[str], str]:
    """`storage.resolve`, which follows the links in a folder's path once for all its files."""
    if not isinstance(storage, LocalStorage):
        return storage.resolve
    resolve_folder = cache(storage.resolve)

    def resolve(path: str) -> str:
        folder, name = os.path.split(path)
        is_link = os.path.islink(path)
        return storage.resolve(path) if is_link else os.path.join(resolve_folder(folder), name)

    return resolve


def _why_nothing(pattern: str) -> str:
    if os.path.isdir(pattern):
        return f"the folder '{pattern}' holds no files. Check --input."
    if pattern == "-" or os.path.exists(pattern):
        return f"'{pattern}' is a pipe or a device. Save it to a file, and give that to --input."
    return f"no file matches '{pattern}'. Check --input; dir/**/*.log also looks in subfolders."
