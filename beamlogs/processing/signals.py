"""How a processor's own code reaches the `Hooks` that run it. It is quick to import."""

from collections import Counter
from collections.abc import Callable
from typing import Any

LineParser = Callable[[str], Any]


class BadRecord(Exception):
    """What `Processor.bad_record` raises."""


def counters(processor: object) -> Counter[str]:
    # Made on demand, since a subclass need not call `super().__init__()`.
    if "_beamlogs_counters" not in vars(processor):
        vars(processor)["_beamlogs_counters"] = Counter()
    return vars(processor)["_beamlogs_counters"]
