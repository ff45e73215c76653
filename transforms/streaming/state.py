"""The coder of what a stream keeps in its checkpoints."""

from typing import Any

import apache_beam as beam

from beamlogs.streaming import state


class StateCoder(beam.coders.Coder):
    def encode(self, value: Any) -> bytes:
        return state.encode(value)

    def decode(self, encoded: bytes) -> Any:
        return state.decode(encoded)
