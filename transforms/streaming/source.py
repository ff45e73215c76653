"""An unbounded source whose watermark follows the times in its lines."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.io.iobase import RestrictionProgress, RestrictionTracker
from apache_beam.io.watermark_estimators import ManualWatermarkEstimator
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.timestamp import Duration, Timestamp

from beamlogs.model.options import ParseOptions
from beamlogs.model.tables import Table
from beamlogs.parsing.parser import Parser
from beamlogs.streaming.follower import Follower, Timing
from beamlogs.streaming.journal import Journal
from beamlogs.streaming.progress import Feeds, Progress

from ..logs import outputs_of
from .state import StateCoder

# Flink rounds a shorter pause down to none.
_PAUSE = Duration(1)


class _Tracker(RestrictionTracker):
    """The restriction is all that follows a `Progress`. None: that has been handed over."""

    def __init__(self, progress: Progress | None) -> None:
        self._progress = progress

    def current_restriction(self) -> Progress | None:
        return self._progress

    def current_progress(self) -> RestrictionProgress:
        return RestrictionProgress(completed=0, remaining=1)

    def try_claim(self, progress: Progress) -> bool:
        if self._progress is not None:
            self._progress = progress
        return self._progress is not None

    def try_split(self, fraction_of_remainder: float) -> tuple[None, Progress] | None:
        if fraction_of_remainder or self._progress is None:
            return None
        rest, self._progress = self._progress, None
        return None, rest

    def check_done(self) -> bool:
        return True

    def is_bounded(self) -> bool:
        return False


class _FromTheStart(beam.RestrictionProvider):
    def initial_restriction(self, element: bytes) -> Progress:
        return Progress()

    def create_tracker(self, restriction: Progress | None) -> _Tracker:
        return _Tracker(restriction)

    def restriction_size(self, element: bytes, restriction: Progress | None) -> int:
        return 1

    def restriction_coder(self) -> Any:
        return StateCoder()


_TRACKER = beam.DoFn.RestrictionParam(_FromTheStart())
_WATERMARK = beam.DoFn.WatermarkEstimatorParam(ManualWatermarkEstimator.default_provider())


class Follow(beam.DoFn):
    """One task reads and parses, since the watermark depends on every feed's lines."""

    def __init__(
        self,
        open_feeds: Callable[[Parser], Feeds],
        journal: Journal,
        options: ParseOptions,
        tables: list[Table],
        timing: Timing,
    ) -> None:
        self._open_feeds, self._journal = open_feeds, journal
        self._options, self._tables, self._timing = options, tables, timing
        self._follower: Follower | None = None
        # The step at which the follower's last round ended.
        self._steps = -1

    def default_label(self) -> str:
        # A checkpoint has the step under this name.
        return "_Follow"

    @beam.DoFn.unbounded_per_element()
    def process(
        self, _: bytes, tracker: Any = _TRACKER, watermark: Any = _WATERMARK
    ) -> Iterator[Any]:
        if (progress := tracker.current_restriction()) is None:
            return
        follower = self._follower_at(progress)
        for after, parsed in follower.round(progress):
            if not tracker.try_claim(after):
                return
            if parsed:
                now = Timestamp(micros=progress.watermark)
                yield from outputs_of(parsed, partial(TimestampedValue, timestamp=now))
            progress = after
        self._steps = progress.steps
        watermark.set_watermark(Timestamp(micros=progress.watermark))
        tracker.defer_remainder(None if follower.is_behind else _PAUSE)

    def _follower_at(self, progress: Progress) -> Follower:
        if self._follower is None or self._steps != progress.steps:
            self.teardown()
            parser = Parser(self._options)
            feeds = self._open_feeds(parser)
            self._follower = Follower(feeds, self._journal, parser, self._tables, self._timing)
        self._steps = -1
        return self._follower

    def teardown(self) -> None:
        if self._follower:
            self._follower.feeds.close()
        self._follower = None
