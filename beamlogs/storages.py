"""The storage of a path, for the functions that need no pipeline."""

from .io.storage import LocalStorage, Storage
from .siblings import load_sibling


def storage_for(path: str) -> Storage:
    """Beam has the clients for buckets, and is imported for those only."""
    return load_sibling("transforms").storage.storage_for(path) if "://" in path else LocalStorage()
