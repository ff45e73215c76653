"""What each measure asks of a condition: that it changed, and otherwise than the rest did.

A condition's `cells` are its records before and after, and for a rate those of them that are bad.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .evidence import CLEAR, Figures, contrast, odds, rate_deviance, ratio

# A rate's odds, or a volume as against the rest, must change by this factor.
_FACTOR = 2.0
# A condition's volume must also change by this factor in itself.
_VOLUME_FACTOR = 1.5
# A condition's usual rate is drawn towards that of all records, as if by so many bad ones.
_PRIOR = 8


class Verdict(NamedTuple):
    """Of each condition, for a rise. A fall is a rise with the windows swapped."""

    # How well "this changed, and the rest did not" fits.
    fit: Figures
    # The weakest of the further tests that it must pass. Zero if the change is too small.
    support: Figures
    # The records, or the bad ones, that it has more of.
    excess: Figures


@dataclass(frozen=True)
class Volume:
    # The least excess that is worth telling of, as a share of the quieter window.
    least_share: float
    # Records imagined in both windows, so that a condition that is all there is can stand out.
    steady: float
    # The factor by which the whole may change, and not have moved.
    rhythm: float

    def excess(self, whole: np.ndarray) -> float:
        return whole[1] - whole[0]

    def has_risen(self, whole: np.ndarray, noise: float) -> bool:
        before, after = whole[:2]
        return after > self.rhythm * before and contrast(before, 1, after, 1) > CLEAR * noise

    def judge(self, cells: np.ndarray, whole: np.ndarray) -> Verdict:
        before, after = cells[:2]
        rest_before, rest_after = (whole[:2, None] - cells[:2]).clip(0) + self.steady
        both, rest = before + after, rest_before + rest_after
        fit = contrast(after, both, rest_after, rest) + contrast(before, both, rest_before, rest)
        lift = ratio(after * rest_before, before * rest_after)
        is_large = (lift > _FACTOR * 0.9) & (after > _VOLUME_FACTOR * before)
        is_large &= after - before > self.least_share * whole[0]
        support = contrast(before, 1, after, 1) * is_large
        return Verdict(fit * (lift > 1) * (after > before), support, after - before)


@dataclass(frozen=True)
class Rate:
    def excess(self, whole: np.ndarray) -> float:
        return whole[3] - whole[1] * ratio(whole[2], whole[0])

    def has_risen(self, whole: np.ndarray, noise: float) -> bool:
        before, after, bad_before, bad = whole
        is_large = odds(ratio(bad, after)) > _FACTOR * odds(ratio(bad_before, before))
        is_clear = contrast(bad_before, before, bad, after) > CLEAR * noise
        return is_large and is_clear and bad > 1.25 * bad_before

    def judge(self, cells: np.ndarray, whole: np.ndarray) -> Verdict:
        rest = (whole[:, None] - cells).clip(0)
        usual, growth = (whole[2] + 0.5) / (whole[0] + 1), max(ratio(whole[1], whole[0]), 1)

        def rates(part: np.ndarray) -> tuple[Figures, Figures, Figures]:
            """The bad records that were due, that as a rate, and by how much the rate is higher.

            Records beyond the part's share of the traffic are due to be as bad as any.
            """
            before, after, bad_before, bad = part
            kept = np.minimum(after, growth * before)
            due = kept * ratio(bad_before, before) + (after - kept) * usual
            # A part with few records was clean by luck.
            rate = np.maximum(ratio(due, after), (due + _PRIOR) / (after + _PRIOR / usual))
            return due, rate, ratio(bad - due, after).clip(0)

        (due, rate, rise), (_, rest_rate, rest_rise) = rates(cells), rates(rest)
        after, bad = cells[1], cells[3]
        fit = rate_deviance(bad, after, rate + rest_rise) * (bad > after * (rate + rest_rise))
        has_risen = contrast(due / growth, 1, bad, growth)
        is_spared = rate_deviance(rest[3], rest[1], rest_rate + rise)
        is_large = odds(ratio(bad, after)) > _FACTOR * odds(ratio(due, after))
        is_large &= (rise > 3 * rest_rise) & (bad > 1.25 * cells[2])
        return Verdict(fit, np.minimum(has_risen, is_spared) * is_large, bad - due)
