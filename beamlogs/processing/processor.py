"""The class that users extend. Importing it must not import Polars or Beam."""

import inspect
import operator
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from ..model.errors import UsageError
from ..model.options import ParseOptions
from .signals import BadRecord, LineParser, counters

if TYPE_CHECKING:
    from .trial import Trial


class Processor:
    """Turns records into rows. A subclass defines `process`, and any of the other hooks.

    A run divides the records into any number of shares, each with its own copy of the processor.
    `before_stream` and `after_stream` run around each share.
    """

    # "hits" or "events" to be given only those. None: whatever the logs hold.
    reads: ClassVar[str | None] = None
    # The rows' columns, as {"path": str, "tags": list[str]}. None: they are found from the rows.
    columns: ClassVar[Mapping[str, Any] | None] = None

    def process(self, record: Any) -> Iterable[Any] | None:
        """Yield the record's rows: dicts, named tuples or dataclasses."""
        raise NotImplementedError

    def before_stream(self) -> None:
        """Runs before a share's first record."""

    def after_stream(self) -> Iterable[Any] | None:
        """Runs after a share's last record, and may yield more rows."""
        return None

    def track(self, record: Any) -> None:
        """Runs after `process`, for each record that it accepted."""

    def on_bad_record(self, record: Any, reason: str) -> None:
        """Runs for each record that `process` or `track` rejected."""

    def bad_record(self, reason: str) -> NoReturn:
        """Stop work on the record, drop its rows, and send it to `rejects`."""
        raise BadRecord(reason)

    def count(self, name: str, amount: int = 1) -> None:
        """Add to a counter. The totals of all shares go to `counts` in summary.json."""
        counters(self)[str(name)] += operator.index(amount)

    def run(
        self,
        given: str | Iterable[Any],
        *,
        options: ParseOptions | None = None,
        parser: LineParser | None = None,
    ) -> "Trial":
        """Run the hooks here and now, with no pipeline, over log lines or ready-made records."""
        from .trial import run_trial

        check_processor(self)
        return run_trial(self, given, options or ParseOptions(), parser)


def check_processor(processor: Any) -> None:
    """Refuse a processor that cannot work."""
    if not isinstance(processor, Processor):
        raise UsageError(f"{processor!r} is no instance of a subclass of beamlogs.Processor")
    name = type(processor).__name__
    if type(processor).process is Processor.process:
        raise UsageError(f"{name} must define process(self, record)")
    for hook in ("before_stream", "track", "on_bad_record"):
        if inspect.isgeneratorfunction(getattr(processor, hook)):
            raise UsageError(f"{name}.{hook} cannot yield: only process and after_stream give rows")
    if processor.reads not in (None, "hits", "events"):
        raise UsageError(f'{name}.reads must be "hits", "events" or None')
