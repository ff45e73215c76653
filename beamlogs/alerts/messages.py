"""What an alert says: what happened, since when, why, a few lines, and how to see them all."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import polars as pl

from ..analysis.compare.causes import WEIGHT, find_causes
from ..analysis.compare.windows import AFTER, Windows
from ..analysis.patterns.conditions import like_messages
from ..analysis.patterns.shapes import ORIGIN, shapes_of
from ..columns.derived import derived_columns
from ..columns.inert import inert, inert_command
from ..columns.masking import mask_batch
from ..columns.plan import ColumnPlan
from ..columns.secrets import bare_rejects, without_secrets
from ..columns.sql.spelling import equals
from ..engine.ordering import ordered
from ..model.condition_words import in_words
from ..model.options import ColumnOptions
from ..model.tables import TIME, Table
from .judge import Alert, Judge, scrubbed
from .samples import AT

_TEXTS = {"rule": pl.String, "key": pl.String}
ALERTS = Table(
    "alerts",
    {**_TEXTS, "start": TIME, "end": TIME, "value": pl.Float64, "message": pl.String},
    ("start", "rule", "key"),
    ranked=True,
)
# Of the alerts that one rule raises at one tick, so many are searched for their cause.
_MOST_SEARCHED = 5
# Beside the route, what most often sets the first few bad records apart.
_SOURCES = ("upstream_addr", "host", "client")
_SAMPLE_LINES, _LINE_LENGTH = 3, 200
_SHOWN = {
    "hits": ("client", "method", "path", "status", "duration_ms"),
    "events": ("level", "message"),
    "rejects": ("line",),
}


def to_table(alerts: Iterable[Alert]) -> pl.DataFrame:
    rows = [
        (a.rule, a.key, a.start * 10**6, a.end and a.end * 10**6, a.value, a.message)
        for a in alerts
    ]
    return ordered(pl.DataFrame(rows, dict(ALERTS.schema), orient="row"), ALERTS)


def scene_of(judge: Judge, alert: Alert) -> tuple[int, int]:
    """The times of the records in which its cause is sought: its window, and the one before."""
    assert judge.sampler
    return alert.start - 2 * min(alert.start - alert.since, judge.sampler.span), alert.start


@dataclass(frozen=True)
class Narrator:
    options: ColumnOptions
    # The logs and their flags, as a command line has them.
    logs: Sequence[str] = ("LOGS",)

    def clock(self, seconds: int) -> str:
        time = datetime.fromtimestamp(seconds, ZoneInfo(self.options.timezone))
        return f"{time:%Y-%m-%d %H:%M{':%S' * bool(time.second)} %Z}"

    def tell(self, judge: Judge, alerts: list[Alert], sample: pl.DataFrame | None) -> list[str]:
        """The messages of the alerts that a judge has raised at one tick."""
        messages = []
        for place, alert in enumerate(alerts):
            lines = [f"{alert.name}: {alert.what}.", f"Since {self.clock(alert.since)}."]
            conditions = list(alert.conditions)
            if sample is not None and place < _MOST_SEARCHED:
                try:
                    why, cause = self._explain(judge, alert, sample)
                except (ValueError, pl.exceptions.PolarsError) as error:
                    # An odd record must not cost the alert, nor stop a watcher at each restart.
                    why, cause = [f"The search for its cause failed: {inert(str(error))}"], []
                lines, conditions = lines + why, conditions + cause
            lines.append(self._command(judge, alert, conditions))
            messages.append(self._masked("\n".join(lines)))
        return messages

    def _masked(self, text: str) -> str:
        frame = pl.DataFrame({"message": [text]})
        return mask_batch(frame, "events").item() if self.options.anonymize_ip else text

    def _command(self, judge: Judge, alert: Alert, conditions: list[str]) -> str:
        if "rejects" in judge.tables:
            return f"To see them all: beamlogs parse {inert_command(self.logs)} --output DIR"
        since = alert.since - 300 * (judge.name == "silence" and not judge.sampler)
        flags = ["--since", f"{datetime.fromtimestamp(since, UTC):%Y-%m-%dT%H:%M:%SZ}"]
        for condition in dict.fromkeys(conditions):
            if scrubbed(condition) == condition:
                flags += ["--where", condition]
        return f"To see them all: beamlogs search {inert_command([*self.logs, *flags])}"

    def _explain(self, judge: Judge, alert: Alert, sample: pl.DataFrame) -> tuple[list, list]:
        """Lines for the message, and the cause's condition, if there is one."""
        assert judge.sampler
        table, (first, last) = judge.sampler.table, scene_of(judge, alert)
        middle = (first + last) // 2
        sample = sample.filter(pl.col(AT).is_between(first, last, "left"))
        sample = judge.scope(alert, judge.sampler.weighed(sample))
        sample = sample.with_columns((pl.col(AT) >= middle).alias(AFTER))
        if (suspects := judge.suspects(alert, sample.filter(AFTER))).is_empty():
            return [], []
        if table == "rejects":
            reason = inert(suspects["reason"].mode().sort()[0])
            return [f"Why: {reason}", *self._lines(suspects, table)], []
        times = [datetime.fromtimestamp(each, UTC) for each in (first, middle, last)]
        windows = Windows((times[1], times[2]), (times[0], times[1]), measure=judge.measure)
        found = find_causes({table: sample}, windows, self.options).causes
        causes = [cause.condition for measure, cause in found if measure == judge.measure]
        why, chosen = list[str](), list[str]()
        # A condition that holds a secret could not be shown, and one of a recovery has no suspects.
        for condition in (*causes[:1], *self._commonest(suspects, sample.filter(AFTER), table)):
            own = self._holding(suspects, table, condition)
            share = float(own[WEIGHT].sum()) / float(suspects[WEIGHT].sum())
            adds_page = _names_page(condition) and not any(map(_names_page, chosen))
            is_news = not chosen or (adds_page and share > 0.8)
            is_enough = share > (0.2 if condition in causes else 0.5)
            if is_news and is_enough and scrubbed(condition) == condition:
                words = f": {inert(in_words(condition))}" if "LIKE '%.%'" in condition else ""
                why.append(f"{inert(condition)} ({share:.0%} of them{words})")
                chosen.append(condition)
        shown = self._holding(suspects, table, chosen[0]) if chosen else suspects
        reason = "; ".join(why) or "no one condition stands out"
        return [f"Why: {reason}", *self._lines(shown, table)], chosen[:1]

    def _holding(self, records: pl.DataFrame, table: str, condition: str) -> pl.DataFrame:
        options = replace(self.options, anonymize_ip=False)
        plan = ColumnPlan(Table(table, records.schema), where=[condition], options=options)
        return plan.apply(records)

    def _commonest(self, suspects: pl.DataFrame, among: pl.DataFrame, table: str) -> Iterator[str]:
        """An early alert has too few records for `compare` to be sure of anything."""
        route = derived_columns(self.options)["route"]
        for name in (name for name in _SOURCES if name in suspects.columns and suspects.height > 3):
            value = suspects[name].mode().sort()[0]
            share, usual = (
                each[name].eq_missing(value).sum() / each.height for each in (suspects, among)
            )
            if value is not None and share >= max(0.75, 2 * usual):
                yield equals(name, value)
        if table == "hits" and set(route.needs) <= set(suspects.columns):
            yield equals("route", route.values(suspects, self.options).mode().sort()[0])
        elif "message" in suspects.columns:
            shapes = shapes_of(messages := suspects["message"].fill_null(""))
            shape = shapes.mode().sort()[0]
            yield like_messages(shape.replace(ORIGIN, " | "), messages.filter(shapes == shape))

    def _lines(self, records: pl.DataFrame, table: str) -> list[str]:
        """The latest records, with the fields that tell what happened."""
        last = records.tail(_SAMPLE_LINES)
        fields: Mapping[str, pl.Expr] = {
            "duration_ms": pl.format("{} ms", pl.col("duration_ms").round().cast(int, strict=False))
        }
        shown = (fields.get(name, pl.col(name)) for name in _SHOWN[table] if name in last.columns)
        time = pl.col("time").dt.convert_time_zone(self.options.timezone).dt.strftime("%T")
        texts = last.select(pl.concat_str(time, *shown, separator=" ", ignore_nulls=True))
        clean = bare_rejects if table == "rejects" else without_secrets
        lines = clean(texts.to_series()).str.replace(r"(?s)[\r\n].*", "")
        return [f"  {inert(line, _LINE_LENGTH)}" for line in lines]


def _names_page(condition: str) -> bool:
    return any(sign in condition for sign in ("path = ", "route = ", "message LIKE "))
