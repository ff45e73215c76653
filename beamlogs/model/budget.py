"""How many bad records a run may have."""

from dataclasses import dataclass

from .errors import RunFailed, sealed_failure
from .totals import Totals

_DEFAULT_LINES = 1000
_DEFAULT_SHARE = 100


@dataclass(frozen=True)
class Budget:
    """How many bad records a run may have. `ReadLogs` makes one for its files."""

    # None is the default: the larger of 1,000 lines and 1%.
    max_bad_records: int | None = None
    # A generous guess at the input's lines, for judging a part of it. None: there is no guess.
    most_lines: int | None = None

    def is_spent_by_part(self, totals: Totals) -> bool:
        """Whether a part of the input alone has spent the budget of the whole."""
        if self.max_bad_records is None and self.most_lines is None:
            return False
        return _charged(totals) > self._allowed(totals, self.most_lines or 0)

    def check_part(self, totals: Totals) -> None:
        if self.is_spent_by_part(totals):
            raise self._failure(totals)

    def check_whole(self, totals: Totals) -> None:
        if _charged(totals) > self._allowed(totals):
            raise self._failure(totals)

    def _allowed(self, totals: Totals, most_lines: int = 0) -> int:
        if self.max_bad_records is None:
            lines = max(most_lines, totals.lines)
            return totals.accepted + max(_DEFAULT_LINES, lines // _DEFAULT_SHARE)
        return self.max_bad_records

    def _failure(self, totals: Totals) -> RunFailed:
        limit = self.max_bad_records
        rule = "the larger of 1,000 lines and 1%" if limit is None else f"{limit:,}"
        examples = "".join(
            f"\n  {source}, offset {offset}: {reason}\n    {line}"
            for source, offset, reason, line in totals.examples
        )
        cure = "mend the processor" if totals.withdrawn else "describe the lines with --log_format"
        return sealed_failure(
            f"too many bad records: {_charged(totals):,} rejected, and --max_bad_records allows "
            f"{rule}. Raise it, or {cure}. For example:{examples}"
        )


def _charged(totals: Totals) -> int:
    """A corrupt archive may unpack to any amount of noise. That is told as damage instead."""
    return totals.rejected - sum(totals.rejects_by_source[source] for source in totals.damaged)
