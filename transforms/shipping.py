"""Send the user's code to workers that may not have its file."""

import contextlib
import pickle
import sys
from dataclasses import dataclass
from typing import Any

from apache_beam.internal.cloudpickle import cloudpickle

from beamlogs.model.errors import UsageError


@dataclass(frozen=True)
class Shipped:
    """Objects, pickled both with their modules' names and with the code itself."""

    by_name: bytes
    by_value: bytes | None

    def unpack(self) -> tuple[Any, ...]:
        """Fresh copies."""
        try:
            return pickle.loads(self.by_name)
        except ImportError:
            if self.by_value is None:
                raise
            return pickle.loads(self.by_value)


def ship(*objects: Any) -> Shipped:
    try:
        by_name = cloudpickle.dumps(objects)
    except (TypeError, pickle.PicklingError) as error:
        raise UsageError(
            f"the processor cannot be sent to workers: {error}. "
            "Open files and connections in before_stream."
        ) from None
    names = {getattr(each, "__module__", "") for each in objects}
    already = cloudpickle.list_registry_pickle_by_value()
    by_value = None
    # A module that holds an open file, say, can only be imported on the workers.
    with contextlib.ExitStack() as undo, contextlib.suppress(TypeError, pickle.PicklingError):
        for name in names & (sys.modules.keys() - already):
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        by_value = cloudpickle.dumps(objects)
    return Shipped(by_name, by_value)
