"""Posts to a sign-in that fail again and again."""

import polars as pl

from ...engine import groups
from .options import Rules
from .requests import (
    ANSWERED,
    SECONDS,
    SERVED,
    STATUS,
    counted,
    findings,
    in_order,
    of_clients,
    pace,
    samples,
)

_SENT_ON = STATUS.is_in([302, 303])
_REFUSED = STATUS.is_in([400, 401, 403, 422, 423, 429])
# Any other answer, such as a 301, a 404 or a 500, shows that no password was looked at.
_IS_TRY = (pl.col("method") == "POST") & (ANSWERED | _SENT_ON | _REFUSED)


def posts(requests: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    return requests.filter(_IS_TRY).with_columns(_door(rules))


def _door(rules: Rules) -> pl.Expr:
    path = pl.col("path").str.replace_all("//+", "/").str.replace(";.*", "")
    chosen = pl.col("query").str.extract(rules.password_guesser.sign_in_query, 0)
    return pl.concat_str(path, chosen, separator="?", ignore_nulls=True).alias("door")


def doors(tries: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """For each path, how many clients got in after a failure, and how many post there by habit."""
    failed_first = (STATUS == 401).any() & (ANSWERED | _SENT_ON).any()
    got_in = (failed_first | _SENT_ON.any()) & (pl.len() <= rules.password_guesser.tries_to_get_in)
    by_habit = ANSWERED.sum() >= rules.password_guesser.tries
    return (
        tries.group_by("door", "client")
        .agg(got_in=got_in, by_habit=by_habit)
        .filter(pl.col("got_in") | pl.col("by_habit"))
        .group_by("door")
        .agg(pl.sum("got_in", "by_habit"))
    )


def repeaters(tries: pl.DataFrame, rules: Rules) -> pl.Series:
    counts = tries.group_by("client", "door").len()
    return counts.filter(pl.col("len") >= rules.password_guesser.tries)["client"]


def attempts(requests: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """A row for each client and path that it posted to often."""
    limits, size = rules.password_guesser, pl.col("bytes").filter(ANSWERED)
    tries = posts(requests, rules).filter(pl.len().over("client", "door") >= limits.tries)
    served = requests.lazy().filter(SERVED & ~pl.col("asset")).select("client", "path", "query")
    fetched = groups.counted(of_clients(served.collect(), tries["client"].unique()), "here")
    doors = groups.on_distinct(fetched[["path", "query"]], lambda few: few.select(_door(rules)))
    pages = groups.summed(fetched.hstack(doors), ["client", "door"], ["here"])
    pages = pages.with_columns(everywhere=pl.sum("here").over("client"))
    is_working = pl.col("user_agent").str.contains(limits.working_agents) | pl.col("monitors")
    is_tool = pl.col("crawler_kind").is_in(["library", "scanner"]) | pl.col("user_agent").is_null()
    return (
        in_order(tries)
        .group_by("client", "door")
        .agg(
            tries=pl.len(),
            answered=ANSWERED.sum(),
            sent_on=_SENT_ON.sum(),
            refused=_REFUSED.sum(),
            unauthorized=(STATUS == 401).sum(),
            size=size.median(),
            same_size=((size / size.median() - 1).abs() <= limits.same_size).mean() >= 0.9,
            tool=is_tool.fill_null(False).mean() > 0.5,
            scripted=pl.col("scripted").mean() > 0.5,
            as_browser=pl.col("as_browser").mean() > 0.5,
            working=is_working.fill_null(False).mean() > 0.5,
            seconds=SECONDS,
            samples=samples(pl.col("path")),
        )
        .join(pages.drop("everywhere"), ["client", "door"], "left")
        .join(pages.select("client", "everywhere").unique(), "client", "left")
        .with_columns(pl.col("here", "everywhere").fill_null(0))
    )


def judge(
    tried: pl.DataFrame, seen: pl.DataFrame, clients: pl.DataFrame, rules: Rules
) -> pl.DataFrame:
    limits, door, tries = rules.password_guesser, pl.col("door"), pl.col("tries")
    answered, sent_on, refused = pl.col("answered"), pl.col("sent_on"), pl.col("refused")
    rows = (
        tried.join(clients, "client")
        .join(seen.group_by("door").sum(), "door", "left")
        .with_columns(pl.col("got_in", "by_habit").fill_null(0))
    )
    few_successes = limits.success_share * tries
    goes_nowhere = pl.col("everywhere") - pl.col("here") < limits.pages_per_try * tries
    is_refused = answered + sent_on <= few_successes
    # Beside refusals, a 200 is a success. Beside a 200, a redirect is.
    gets_form_back = (
        (sent_on <= few_successes)
        & (pl.col("unauthorized") <= few_successes)
        & (answered >= refused / 10)
        & goes_nowhere
        & ~pl.col("working")
    )
    alone = pl.col("agents") <= rules.clients.own_agents
    is_sent_back = (sent_on >= tries - few_successes) & goes_nowhere & alone & ~pl.col("working")
    enough = tries >= pl.when("in_browser").then(limits.tries_in_doubt).otherwise(limits.tries)
    at_sign_in = enough & (
        is_refused | gets_form_back | (is_sent_back & (tries >= limits.tries_in_doubt))
    )

    elsewhere = _acts_as_sign_in(is_refused, gets_form_back, limits)
    guilty = (
        pl.when(door.str.contains(limits.tokens))
        .then(is_refused & (tries >= limits.tries_in_doubt) & ~door.str.contains("(?i)refresh"))
        .when(door.str.contains(limits.sign_in))
        .then(at_sign_in)
        .otherwise(elsewhere)
    )
    worst = rows.filter(guilty).sort(tries, door, descending=True).unique("client", keep="first")
    evidence = pl.format(
        "{} to a sign-in{}: {}", counted(tries, "post"), pace(tries, pl.col("seconds")), "samples"
    )
    return findings(worst, "password_guesser", evidence)


def _acts_as_sign_in(is_refused: pl.Expr, gets_form_back: pl.Expr, limits: Rules) -> pl.Expr:
    """For a path whose name does not tell, where a program at its daily work may be posting."""
    door, tries, size = pl.col("door"), pl.col("tries"), pl.col("size")
    in_browser, fast = pl.col("in_browser"), tries * 60 >= limits.tries_a_minute * pl.col("seconds")
    is_api = door.str.contains(limits.api)
    scripted = pl.col("scripted") & (in_browser | is_api | ~fast)
    poses = pl.col("as_browser") & ~in_browser & ~scripted
    bare = poses & ~pl.col("scripted")
    lets_others_in = pl.col("got_in") > pl.col("by_habit")
    is_named = door.str.contains(limits.near_sign_in)
    is_page = ~is_api & ~scripted

    keeps_failing = (pl.col("unauthorized") >= tries / 2) & is_refused & ~pl.col("working")
    is_form = gets_form_back & (size >= limits.form_bytes) & ~in_browser
    gets_page = is_page & (size >= limits.page_bytes)
    may_be_door = is_named | ~is_api | (pl.col("tool") & ~door.str.contains(limits.resource))
    is_rare = pl.col("by_habit") <= limits.tries_to_get_in
    return (
        (tries >= limits.tries_elsewhere)
        & ~door.str.contains(limits.not_sign_in)
        & (
            (keeps_failing & (poses | lets_others_in | (may_be_door & ~scripted)))
            | (is_refused & poses & (lets_others_in | is_named))
            | (is_form & (lets_others_in | (is_named & is_page)))
            | (is_form & is_rare & pl.col("same_size") & (bare | (pl.col("tool") & gets_page)))
            | (is_form & is_rare & poses & gets_page & fast)
        )
    )
