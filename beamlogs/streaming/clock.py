"""Tell the time by the lines themselves."""

import numpy as np

from ..parsing.lines import Numbers
from .progress import NEVER, Clock

# Local times that are read as UTC run up to 14 hours ahead of the wall clock.
FURTHEST_AHEAD = 24 * 3600 * 10**6


def advance(clock: Clock, times: Numbers, max_delay: int, wall_time: int) -> tuple[Clock, Numbers]:
    """The clock after these lines, and what it has reached before each of them and at the end.

    A line that leaps ahead by more than `max_delay` is believed only once the next line follows
    it. So one wrong date makes no other line late.
    """
    before = np.concatenate([[clock.last_line], times])
    believed = np.where(times - before[:-1] <= max_delay, times, before[:-1])
    believed[believed > wall_time + FURTHEST_AHEAD] = NEVER
    reached = np.maximum.accumulate(np.concatenate([[clock.reached], believed]))
    return Clock(int(reached[-1]), int(before[-1])), reached
