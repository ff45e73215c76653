"""`--keep`: how long a store holds its records. A slip in it must not erase them."""

import datetime as dt
import shlex

import polars as pl

from ...model.errors import UsageError
from ...model.tables import EVENTS, HITS
from ...model.values import Months, earlier
from .data_files import DataFiles
from .delta import from_millis
from .folder import Snapshot

_DAY, _MILLISECOND = dt.timedelta(days=1), dt.timedelta(milliseconds=1)
# How much of a guessed `keep` may be the time of later runs that had none.
_DOUBTFUL_SHARE = 0.1


def retention(
    keep: dt.timedelta | None, snapshot: Snapshot, data: DataFiles, now: dt.datetime
) -> tuple[int | None, int | None]:
    """The next ledger's `keep` and `horizon`. Only a `keep` that is in force may remove records."""
    last = snapshot.ledger
    if keep is None:
        return last.keep, last.horizon
    horizon = max(int(earlier(now, keep).timestamp() * 1000), last.horizon or 0)
    in_force = _last_keep(snapshot)
    is_as_before = in_force and in_force < _DAY and keep >= in_force * (1 - _DOUBTFUL_SHARE)
    if keep < _DAY and not is_as_before:
        raise UsageError(
            "--keep must be a day or more, since it removes all older records for good. "
            "m stands for minutes: write a month as 1mo, and a year as 1y."
        )
    if in_force and last.keep is None:
        in_force -= max(in_force * _DOUBTFUL_SHARE, _DAY)
    if (in_force is None or keep < in_force) and (doomed := _older(snapshot, data, horizon)):
        change = "is new to the store" if in_force is None else "is shorter than the store's last"
        if last.keep:
            change += f" ({last.keep * _MILLISECOND / _DAY:g}d)"
        typed = keep if isinstance(keep, Months) else f"{keep / _DAY:g}d"
        store = shlex.quote(data.folder.root)
        # The horizon moves on while the user types.
        until = from_millis(horizon) + dt.timedelta(hours=2)
        raise UsageError(
            f"--keep {typed} {change}, and would remove {doomed:,} "
            f"record{'s' * (doomed != 1)} for good. Nothing was changed. If you mean it, run this "
            "first, and then the same command within the hour:\n"
            f"  beamlogs forget {store} --until {until:%Y-%m-%dT%H}:00Z --yes"
        )
    return keep // _MILLISECOND, horizon


def _last_keep(snapshot: Snapshot) -> dt.timedelta | None:
    ledger = snapshot.ledger
    if ledger.keep is not None:
        return ledger.keep * _MILLISECOND
    if ledger.horizon is None:
        return None
    # A ledger may have the horizon alone. The last run set it, unless that run had no `keep`.
    written = max(log.last_written() for log in snapshot.logs.values())
    return (written - ledger.horizon) * _MILLISECOND


def _older(snapshot: Snapshot, data: DataFiles, horizon: int) -> int:
    count = 0
    for file in (*snapshot.files[HITS.name], *snapshot.files[EVENTS.name]):
        if file.last is not None and file.last < horizon:
            count += file.rows
        elif file.first is None or file.first < horizon:
            times = data.read(file, HITS.select(["time"]).schema)
            count += times.filter(pl.col("time") < from_millis(horizon)).height
    return count
