"""What the commands with --follow share. Nothing here may be slow to import."""

import contextlib
import io
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, cast

from beamlogs import Budget, ParseOptions, Selection, UsageError
from beamlogs.model.brokers import is_broker

from ..launch.signals import on_first_interrupt
from . import terminal
from .answers import answer_of, tell_totals
from .asking import question_of
from .command import from_flags
from .flags import KAFKA_OPTIONS, Flag, switch, to_count

if TYPE_CHECKING:
    import polars as pl

    from beamlogs import Following, LiveBlock, LiveInput, Query

# Not in a config, which would keep every command from ending.
FOLLOW = (
    replace(switch("follow", "go on as the logs grow, until Ctrl-C"), in_config=False),
    KAFKA_OPTIONS,
    Flag("metrics_port", "N", "with --follow, serve Prometheus metrics on this port", to_count),
    Flag("metrics_host", "HOST", "the address to serve the metrics on", default="127.0.0.1"),
)


def live_query(settings: Namespace, beam_args: list[str], output: str = "") -> "Query":
    """The flags' question of logs that still grow. `output` is the command's own folder."""
    from beamlogs import LiveInput, Query

    from ..launch.execution import reach_buckets

    if getattr(settings, "runner", None):
        raise UsageError("logs are followed in this process: leave out --runner")
    reach_buckets(beam_args, [path for path in settings.input if not is_broker(path)])
    selection = from_flags(settings, Selection)
    source = LiveInput(
        settings.input,
        from_flags(settings, ParseOptions),
        exclude=settings.exclude,
        selection=selection,
        kafka_options=dict(settings.kafka_options),
        output=output,
    )
    return from_flags(settings, Query, source, question_of(settings, source), selection)


@contextlib.contextmanager
def following(
    settings: Namespace,
    query: "Query",
    wanted: Mapping[str, Any],
    observers: Sequence[Any] = (),
    **more: Any,
) -> Iterator["Following"]:
    """`Following`, which tells its warnings as they come. Ctrl-C ends it between two blocks."""
    from beamlogs import Following

    metrics, warner = None, _Warner()
    if settings.follow and settings.metrics_port is not None:
        from beamlogs import LogMetrics

        metrics = LogMetrics(settings.anonymize_ip)
    observers = [warner, *observers, *([metrics] if metrics else [])]
    reader = Following(query, wanted, observers=observers, **more)
    warner.tell(reader.totals.warnings)
    with contextlib.ExitStack() as stack:
        if metrics:
            # An empty host would mean every address.
            host = settings.metrics_host or "127.0.0.1"
            port = stack.enter_context(metrics.serving(settings.metrics_port, host))
            address = f"[{host}]" if ":" in host else host
            terminal.say(f"Metrics are at http://{address}:{port}/metrics")
        with on_first_interrupt(reader.stop):
            yield reader


def start_of(query: "Query", otherwise: str) -> Any:
    """With --since, the files that last changed before it are passed over."""
    return since if isinstance(since := query.selection.since, datetime) else otherwise


def check_budget(reader: "Following", settings: Namespace) -> None:
    """Input that came to its end is judged as that of a bounded run is."""
    if not reader.is_stopped and cast("LiveInput", reader.query.input).has_ended:
        Budget(settings.max_bad_records).check_whole(reader.totals)


def farewell(reader: "Following", settings: Namespace) -> int:
    """Account for the lines."""
    check_budget(reader, settings)
    totals = replace(reader.totals, warnings=set())
    return tell_totals(totals.summary({}), totals.examples)


class LiveAnswer:
    """Standard output, for rows that keep coming."""

    def __init__(self, settings: Namespace) -> None:
        answer = answer_of(settings)
        if not answer or answer.file or answer.format == "parquet":
            raise UsageError(
                "--follow has no end at which to write files. Redirect what it prints, which may "
                "be `--output - --output_format jsonl` or csv."
            )
        self.is_shown, self._format, self._has_begun = answer.is_shown, answer.format, False

    def give(self, rows: "pl.DataFrame") -> None:
        from beamlogs import export

        export(rows, file := io.BytesIO(), self._format)
        text = file.getvalue().decode()
        is_repeated = self._has_begun and self._format == "csv"
        terminal.show_text(text.partition("\n")[2] if is_repeated else text)
        self._has_begun = True
        sys.stdout.flush()


class _Warner:
    wanted: Mapping[str, list[str]] = {}

    def __init__(self) -> None:
        self._told: set[str] = set()

    def __call__(self, block: "LiveBlock") -> None:
        self.tell(block.totals.warnings)
        self.tell({f"{name} is damaged: {why}" for name, why in block.totals.damaged.items()})
        for source, offset, reason, _ in block.totals.examples:
            if reason not in self._told:
                self._told.add(reason)
                terminal.say(f"warning: rejected at byte {offset:,} of {source}: {reason}")

    def tell(self, warnings: set[str]) -> None:
        terminal.warn(*sorted(warnings - self._told))
        self._told |= warnings
