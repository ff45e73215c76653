"""The storage of a path, for the functions that need no pipeline."""

import os
from importlib import import_module

from ..model.siblings import load_sibling
from ..model.system import check_system
from .folder import OutputFolder
from .storage import LocalStorage, Storage


def storage_for(path: str) -> Storage:
    """Beam has the clients for buckets, and is imported for those only."""
    check_system()
    if "://" not in path:
        return LocalStorage()
    return import_module(".buckets", load_sibling("transforms").__name__).storage_for(path)


class Storages:
    """The storage of each path. Those in use travel to the workers, with the driver's options."""

    def __init__(self) -> None:
        self._by_scheme: dict[str, Storage] = {}

    def __call__(self, path: str) -> Storage:
        scheme = path.partition("://")[0] if "://" in path else ""
        if scheme not in self._by_scheme:
            self._by_scheme[scheme] = storage_for(path)
        return self._by_scheme[scheme]


def output_folder(directory: str | os.PathLike[str]) -> OutputFolder:
    storage = storage_for(os.fspath(directory))
    return OutputFolder(storage, storage.resolve(os.fspath(directory)))
