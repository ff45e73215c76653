"""Password guessers at sshd, Postfix, Dovecot and any other service that the rules describe."""

import itertools
import re
from collections.abc import Iterator

import polars as pl

from ...io.migrations import SENT_MESSAGE, TIMES_SENT
from ...model.tables import TIME, Schema
from .addresses import by_subscriber
from .options import Rules
from .requests import SECONDS, counted, pace

EVENT_COLUMNS = ("time", "logger", "message")
# One try may be told in each of these ways, so the most frequent one is the count.
_FAILURES = ("failure", "unknown_user", "pam_failure")
_SUCCESSES = ("success", "key_success")
# What a rule's placeholders match. A name is greedy, so an address inside it is never the client.
_FIELDS = {"client": r"[0-9a-f]*[.:][0-9a-f.:]+", "user": ".*", "tries": r"[0-9]{1,6}"}
_SIGN_INS: Schema = {
    "time": TIME,
    **dict.fromkeys(("client", "user", "service", "rule"), pl.String),
    "count": pl.Int64,
}
_NAMES_SHOWN, _NAME_CHARACTERS = 3, 40
_COUNT, _USER, _TIME = pl.col("count"), pl.col("user"), pl.col("time")
_FAILED = pl.col("rule").is_in(_FAILURES)


def to_sign_ins(events: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """A row for each message that tells of a sign-in, or of `count` that failed."""
    return by_subscriber(pl.concat([pl.DataFrame(schema=_SIGN_INS), *_told(events, rules)]))


def _told(events: pl.DataFrame, rules: Rules) -> Iterator[pl.DataFrame]:
    message, loggers = pl.col("message"), events["logger"].unique().drop_nulls()
    for service, section in vars(rules).items():
        if not hasattr(section, "program"):
            continue
        programs = loggers.filter(loggers.str.contains(section.program))
        if programs.is_empty():
            continue
        own = events.filter(pl.col("logger").is_in(programs.implode())).select(
            "time", message=SENT_MESSAGE.str.strip_chars_end(), count=TIMES_SENT
        )
        for rule in filter(vars(section).__contains__, (*_FAILURES, *_SUCCESSES)):
            regex = _with_groups(getattr(section, rule))
            if "client_" not in regex:
                continue
            told = own.filter(message.str.contains(regex))
            found = told.with_columns(message.str.extract_groups(regex)).unnest("message")
            client, user, tries = (
                pl.coalesce(pl.col(rf"^{name}_\d+$"), pl.lit(None, pl.String)) for name in _FIELDS
            )
            yield found.select(
                "time",
                client=client,
                user=user,
                service=pl.lit(service),
                rule=pl.lit(rule),
                count=_COUNT * tries.cast(pl.Int64).fill_null(1),
            ).drop_nulls("client")


def _with_groups(rule: str) -> str:
    """Each alternative has groups of its own, and no two may share a name."""
    numbers = itertools.count()
    return re.sub(
        f"<({'|'.join(_FIELDS)})>",
        lambda found: f"(?P<{found[1]}_{next(numbers)}>{_FIELDS[found[1]]})",
        rule,
    )


def guessers(sign_ins: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """From `to_sign_ins`, a row for each guesser. No client may have sign-ins elsewhere."""
    limits = rules.password_guesser
    # Within one second, a failure comes before the success.
    rows = sign_ins.sort("client", "time", ~_FAILED, "user", "service", "rule", "count")
    failures = _unexplained(rows, limits)
    failed = failures.group_by("client").agg(
        tries=_most_told(),
        names=_USER.drop_nulls().n_unique(),
        named=_USER.drop_nulls().unique(maintain_order=True).head(_NAMES_SHOWN),
        services=pl.col("service").unique().sort(),
        seconds=SECONDS,
    )
    seen = rows.group_by("client").agg(
        first_seen=_TIME.min(),
        last_seen=_TIME.max(),
        addresses=pl.col("address").n_unique(),
        all_tries=_most_told(),
        successes=_COUNT.filter(~_FAILED).sum(),
        has_key=(pl.col("rule") == "key_success").any(),
    )
    tries, got_in = pl.col("tries"), pl.col("got_in").is_not_null()
    enough = (tries >= limits.tries) | (pl.col("names") >= limits.names)
    enough &= ~pl.col("has_key") | (tries >= limits.tries_in_doubt)
    return (
        failed.join(seen, "client")
        .join(_break_ins(rows, failures, limits), "client", "left")
        .filter(got_in | (enough & (pl.col("successes") <= limits.success_share * tries)))
        .select(
            *("client", "first_seen", "last_seen", "addresses"),
            kind=pl.lit("password_guesser"),
            hits=pl.col("all_tries") + pl.col("successes"),
            evidence=_evidence(),
            leak=got_in,
            in_doubt=_doubt(limits),
        )
    )


def _most_told() -> pl.Expr:
    """In an aggregation, the failed tries, each counted once."""
    return pl.max_horizontal(_COUNT.filter(pl.col("rule") == name).sum() for name in _FAILURES)


def _unexplained(rows: pl.DataFrame, limits: Rules) -> pl.DataFrame:
    """The failures, but for those of someone who has shown that the account is theirs."""
    account = ("client", "user")
    is_in = (~_FAILED).cast(pl.Int64)
    # A message that names no user may be anyone's at that address.
    rows = rows.with_columns(
        knew=pl.when(_USER.is_null())
        .then(is_in.cum_sum().over("client"))
        .otherwise(is_in.cum_sum().over(account))
        > 0,
        gets_in=(~_FAILED).any().over(account),
        has_key=(pl.col("rule") == "key_success").any().over(account),
    ).filter(_FAILED, ~pl.col("knew"), ~pl.col("has_key"))
    mistyped = pl.col("gets_in") & (_COUNT.sum().over(*account, "rule") < limits.tries)
    return rows.filter(~mistyped)


def _break_ins(rows: pl.DataFrame, failures: pl.DataFrame, limits: Rules) -> pl.DataFrame:
    """The first account that each client got into by a password, after guessing."""
    firsts = (
        rows.filter(pl.col("rule") == "success")
        .unique(["client", "user"], keep="first", maintain_order=True)
        .select("client", "time", got_in=_USER.fill_null(""), entered=_TIME)
        .with_columns(earlier=pl.int_range(pl.len()).over("client"))
    )
    so_far = failures.select("client", "time", before=_COUNT.cum_sum().over("client", "rule"))
    so_far = so_far.with_columns(pl.col("before").cum_max().over("client"))
    # Where many people get in, as in an office, their slips add up to no attack.
    guessed = pl.col("before") >= limits.tries + pl.col("earlier") / limits.success_share
    return (
        firsts.join_asof(so_far, on="time", by="client", check_sortedness=False)
        .filter(guessed)
        .unique("client", keep="first")
        .select("client", "got_in", "entered")
    )


def _doubt(limits: Rules) -> pl.Expr:
    is_slow = pl.col("seconds") >= limits.mail_check_seconds * (pl.col("tries") - 1)
    checks_mail = pl.col("services").list.contains("dovecot") & (pl.col("names") == 1) & is_slow
    return (
        pl.when(pl.col("has_key") & pl.col("got_in").is_null())
        .then(pl.lit("also signs in with a key"))
        .when(checks_mail)
        .then(pl.lit("may be a device with an old password"))
    )


def _evidence() -> pl.Expr:
    def quoted(name: pl.Expr) -> pl.Expr:
        return pl.format("'{}'", name.str.slice(0, _NAME_CHARACTERS))

    tries, names = pl.col("tries"), pl.col("names")
    entered = pl.col("entered").dt.strftime("%Y-%m-%d %H:%M:%S")
    named = pl.col("named").list.eval(quoted(pl.element())).list.join(", ")
    return pl.concat_str(
        pl.format("GOT IN as {} at {} UTC. ", quoted(pl.col("got_in")), entered),
        pl.format("{} at ", counted(tries, "failed sign-in")),
        pl.col("services").list.join(" and "),
        pace(tries, pl.col("seconds")),
        pl.when(names > 0).then(pl.format(", as {}", named)),
        pl.when(names > _NAMES_SHOWN).then(
            pl.format(" and {}", counted(names - _NAMES_SHOWN, "more name"))
        ),
        ignore_nulls=True,
    )
