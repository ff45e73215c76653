"""The flags of the commands that can stream. Nothing here may be slow to import."""

import re
from datetime import timedelta

from beamlogs.model.values import to_duration, to_gap

from .flags import Flag, switch


def _to_delay(text: str) -> timedelta:
    return timedelta(0) if re.fullmatch(r"0+(ms|[smhdw])?", text) else to_duration(text)


STREAM = (
    switch("streaming", "follow a folder, kafka://HOST:PORT/TOPIC or a pubsub:// subscription"),
    Flag("max_delay", "DURATION", "how far out of order a stream's lines may be", _to_delay, "5m"),
    Flag(
        "idle_timeout",
        "DURATION",
        "after this silence, the wall clock closes a stream's windows",
        to_gap,
        "none",
    ),
    Flag("kafka_options", "KEY=VALUE", "settings of the Kafka client", many=True),
)
