"""Hold a run to its budget of bad records before its end."""

import apache_beam as beam
from apache_beam.pvalue import PCollection

from beamlogs.model.budget import Budget
from beamlogs.model.totals import Totals, add_up

from .logs import Logs, as_logs, as_totals
from .progress import announce
from .typed import Transform


class CheckBudget(Transform):
    """Bounded `Logs` in; out, the sum of their `Totals`. It fails past `max_bad_records`.

    `WriteTables` makes the same check last of all. This is for a step that must not start
    unless the logs are sound, such as `Replay`.
    """

    def __init__(self, max_bad_records: int | None = None) -> None:
        super().__init__()
        self._budget = Budget(max_bad_records)

    def expand(self, logs: Logs) -> PCollection:
        total = as_logs(logs, "CheckBudget").tallies | beam.CombineGlobally(add_up)
        return as_totals(total | beam.Map(_check, self._budget))


def _check(total: Totals, budget: Budget) -> Totals:
    budget.check_whole(total)
    return announce(total)
