"""What an `--input` of a stream names. Nothing here may be slow to import."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .errors import UsageError


@dataclass(frozen=True)
class Topic:
    servers: str
    name: str
    # For librdkafka.
    options: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Subscription:
    path: str


def is_broker(path: str) -> bool:
    return path.lower().startswith(("kafka:", "pubsub:"))


def to_broker(
    paths: Sequence[str], options: Mapping[str, str] | None = None
) -> Topic | Subscription | None:
    """The topic or the subscription, or None for files."""
    if not any(map(is_broker, paths)):
        return None
    if len(paths) > 1:
        raise UsageError("a topic or a subscription must be a stream's only --input")
    (path,) = paths
    if path.lower().startswith("kafka:"):
        if not (found := re.fullmatch(r"(?i)kafka://([^/@\s]+)/([\w.-]+)/?", path)):
            raise UsageError("write a topic like kafka://HOST:9092/TOPIC")
        return Topic(found[1], found[2], dict(options or {}))
    if not (found := re.fullmatch(r"(?i)pubsub://(projects/[^/]+/subscriptions/[^/]+)/?", path)):
        raise UsageError("write a subscription like pubsub://projects/PROJECT/subscriptions/NAME")
    return Subscription(found[1])


def to_kafka_option(option: str) -> tuple[str, str]:
    key, equals, value = option.partition("=")
    if not equals:
        raise UsageError("it takes KEY=VALUE, such as security.protocol=SSL")
    return key.strip(), value
