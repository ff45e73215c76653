"""Follow logs as they are written: in folders, a Kafka topic or a Pub/Sub subscription."""

import apache_beam as beam
from apache_beam.options.pipeline_options import GoogleCloudOptions, TestOptions
from apache_beam.pvalue import PBegin

from beamlogs.api.streams import StreamSource
from beamlogs.model.brokers import Subscription
from beamlogs.streaming.journal import Journal

from .flow import as_flows
from .internals import declare_unbounded
from .logs import Logs, parse_with
from .streaming.lines import parse_live, read_subscription
from .streaming.source import Follow
from .typed import Transform


class FollowLogs(StreamSource, Transform):
    """Folders, `kafka://HOST:PORT/TOPIC` or a `pubsub://` subscription in; unbounded `Logs` out.

    They are in the global window, and time moves with the lines. `directory` is the stream's
    output folder, in which it notes what it has read, so that a restart writes the same parts.
    `budget_window` should be that of `WriteTables`. If later steps hide nothing, `masked=False`
    lets it keep digests of single lines, and so know a log that is cut down to a few. The other
    arguments are those of `ReadLogs`, and the flags of the same names. It needs Flink, or for
    Pub/Sub, Dataflow.
    """

    # Dataflow finds a running job's state by the names of its steps.
    def default_label(self) -> str:
        return "ReadSubscription" if isinstance(self._broker, Subscription) else "FollowLogs"

    def expand(self, begin: PBegin) -> Logs:
        tables = self._tables(as_flows(begin), may_resume=not only_submits(begin.pipeline))
        options, delay = self._parser.options, self._timing.max_delay
        if isinstance(self._broker, Subscription):
            path = self._broker.path
            return parse_live(read_subscription(begin, path), options, tables, path, delay)
        follow = Follow(self._open_feeds, Journal(self._folder), options, tables, self._timing)
        logs = parse_with(begin | beam.Impulse(), follow, tables)
        for collection in logs:
            declare_unbounded(collection)
        return logs


def only_submits(pipeline: beam.Pipeline) -> bool:
    """Whether `run` only describes the job, as it does for a template, and leaves no results."""
    template = pipeline.options.view_as(GoogleCloudOptions).template_location
    return bool(template or pipeline.options.view_as(TestOptions).dry_run)
