"""Things to tell the user that have no bearing on the results, and so are no warnings."""

import logging
from collections.abc import Callable
from functools import cache

# The last of these is told. A command adds its terminal.
listeners: list[Callable[[str], object]] = [logging.getLogger("beamlogs").warning]


@cache
def notify_once(notice: str) -> None:
    listeners[-1](notice)
