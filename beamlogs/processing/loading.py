"""Find what `module:name` or `file.py:name` names."""

import importlib
import os
import sys
from typing import Any

from ..model.errors import UsageError
from .processor import Processor


def load(flag: str, target: str) -> Any:
    place, _, name = target.rpartition(":")
    if not place or not name.isidentifier():
        raise UsageError(f"--{flag} takes module:name or file.py:name, not '{target}'")
    folder, module_name = os.getcwd(), place
    if is_file := place.endswith(".py"):
        if not os.path.isfile(place):
            raise UsageError(f"--{flag}: there is no file {place}")
        folder, module_name = os.path.split(os.path.abspath(place).removesuffix(".py"))
    # As `python file.py` and `python -m module` would, but never in front of an installed package.
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise UsageError(f"--{flag}: cannot import {place}: {error!r}") from error
    origin = getattr(module, "__file__", None)
    if is_file and not (origin and os.path.samefile(origin, place)):
        raise UsageError(f"--{flag}: another module is named {module_name}. Rename {place}.")
    if not callable(getattr(module, name, None)):
        raise UsageError(f"--{flag}: {origin or place} has no class or function named {name}")
    return getattr(module, name)


def load_processor(target: str) -> Processor:
    kind = load("processor", target)
    if not (isinstance(kind, type) and issubclass(kind, Processor)):
        raise UsageError(f"--processor: {target} is no subclass of beamlogs.Processor")
    try:
        return kind()
    except Exception as error:
        raise UsageError(f"--processor: {kind.__name__}() failed: {error!r}") from error
