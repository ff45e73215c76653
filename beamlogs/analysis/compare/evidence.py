"""Likelihood-ratio statistics. By chance each is about a squared standard normal."""

import math
from typing import Any

import numpy as np

# An array or a single number. These functions take either.
Figures = Any
# The chance that one search raises anything where nothing has changed.
_FALSE_ALARMS = 0.002
# Enough for a single test: chance gives more about once in three thousand times.
CLEAR = 13.0
_TINY = 1e-12


def needed(tried: int) -> float:
    """What the best of so many tests must reach, by Bonferroni's bound."""
    return 2 * math.log(max(tried, 1) / _FALSE_ALARMS)


def ratio(top: Figures, bottom: Figures) -> Figures:
    return top / np.maximum(bottom, _TINY)


def deviance(seen: Figures, expected: Figures) -> Figures:
    """How far a count is from what was expected of it."""
    return 2 * (seen * np.log(np.maximum(ratio(seen, expected), _TINY)) - seen + expected)


def rate_deviance(seen: Figures, among: Figures, rate: Figures) -> Figures:
    rate = np.clip(rate, 1e-9, 1 - 1e-4)
    return deviance(seen, among * rate) + deviance(among - seen, among * (1 - rate))


def contrast(first: Figures, among_first: Figures, second: Figures, among: Figures) -> Figures:
    """How far two counts are from having one rate."""
    rate = ratio(first + second, among_first + among)
    return deviance(first, among_first * rate) + deviance(second, among * rate)


def odds(rate: Figures) -> Figures:
    return ratio(rate, 1 - rate)


def burstiness(counts: np.ndarray, among: np.ndarray, least: float = 1) -> float:
    """The variance of successive counts, as a multiple of that of independent arrivals.

    Each is held against its two neighbours, so a trend adds nothing. The worst tenth is capped, so
    an incident adds little.
    """
    beside, among_beside = counts[:-2] + counts[2:], among[:-2] + among[2:]
    telling = (counts[1:-1] + beside > 0) & (among[1:-1] > 0) & (among_beside > 0)
    if telling.sum() < 8:
        return least
    gaps = contrast(counts[1:-1], among[1:-1], beside, among_beside)[telling]
    # A squared normal that is capped so has a mean of 0.83.
    return max(float(np.minimum(gaps, np.quantile(gaps, 0.9)).mean()) / 0.83, least)
