"""What a flag is, and the flags that commands share. Nothing here may be slow to import."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from beamlogs.model.brokers import to_kafka_option
from beamlogs.model.errors import UsageError, unknown_name
from beamlogs.model.measure_text import CHOICES, MEASURES, split_measures, to_measure
from beamlogs.model.options import (
    ASSET_EXTENSIONS,
    BOTS,
    OUTPUT_FORMATS,
    REQUESTS,
    SPLITS,
    to_date,
    to_network,
)
from beamlogs.model.path_patterns import to_route, to_step
from beamlogs.model.values import (
    is_relative,
    to_bound,
    to_delay,
    to_duration,
    to_gap,
    to_instant,
    to_period,
    to_visitor,
    to_zone,
)

# What `all` stands for as a number of rows. Polars counts rows in 32 bits.
ALL = (1 << 31) - 1


@dataclass(frozen=True)
class Flag:
    """A flag, and the config key of the same name."""

    name: str
    metavar: str
    help: str
    # Reads one value as it was typed, and raises ValueError if it is wrong.
    read: Callable[[Any], Any] = str
    # As it would be typed. For a flag with `many`, a tuple.
    default: Any = None
    # It takes a list, and may be repeated.
    many: bool = False
    required: bool = False
    # In a config file it may be a mapping, which `read` gets as it stands.
    nested: bool = False
    # Its values hold no commas or spaces, so those may stand between them.
    words: bool = False
    # Likewise, where those may also stand inside a value.
    split: Callable[[str], list[str]] = lambda text: [text]
    # For a shell to offer.
    choices: tuple[str, ...] = ()
    # False where the config's key of this name is meant for other commands.
    in_config: bool = True
    # Its value is a credential, which no page or state may list.
    secret: bool = False


def choice(name: str, choices: tuple[str, ...], help: str, default: str | None) -> Flag:
    def read(text: str) -> str:
        if text.lower() not in choices:
            raise UsageError(f"{unknown_name('value', text, choices)} Choose: {', '.join(choices)}")
        return text.lower()

    return Flag(name, "|".join(choices), help, read, default, choices=choices)


def switch(name: str, help: str) -> Flag:
    """A flag that takes no value."""
    return Flag(name, "", help, to_bool, "false")


def to_bool(text: str) -> bool:
    if text.lower() not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise UsageError(f"'{text}' is neither true nor false")
    return text.lower() in ("true", "yes", "on", "1")


def to_count(text: str, least: int = 0) -> int:
    digits = re.sub(r"[,_](?=\d{3}(?!\d))", "", text.strip())
    if not digits.isdecimal() or int(digits) < least:
        raise UsageError(f"'{text}' is no whole number of {least} or more")
    return int(digits)


def to_positive(text: str) -> int:
    return to_count(text, 1)


def to_top(text: str) -> int:
    return ALL if text.strip().lower() == "all" else min(to_positive(text), ALL)


def to_time(text: str) -> Any:
    """A relative time stays as it is until the run starts, and is only checked here."""
    if not is_relative(text):
        return to_bound(text)
    to_instant(text, "UTC", datetime.now(UTC))
    return text.strip()


def to_column(text: str) -> str:
    """In lower case, but for the name of a query parameter or a key of `extra`."""
    found = re.fullmatch(r"(?is)(param_|extra\.)(.*)", text)
    return found[1].lower() + found[2] if found else text.lower()


def _to_added_column(text: str) -> tuple[str, str]:
    found = re.fullmatch(r"(?s)\s*([^\W\d]\w*)\s*=(?!=)(.*)", text)
    if not found:
        raise UsageError(f"write it as NAME=SQL, such as \"slow=duration_ms > 500\", not '{text}'")
    return found[1], found[2].strip()


def to_mapping(given: Any) -> dict[str, Any]:
    from .config import read_mapping

    return read_mapping(given)


CONFIG = Flag("config", "FILE", "a YAML file whose keys are these flags; a flag beats the file")
VERBOSE = switch("verbose", "show Beam's log, and tracebacks")

# Those that make a `ParseOptions`, by the names of its fields.
PARSING = (
    Flag("format", "NAME", "read this format only", default="auto"),
    Flag("log_format", "STRING", "the layout of the lines, as in the server's config"),
    Flag(
        "json_fields",
        "MAPPING",
        "which JSON key holds each column: a YAML file, or as in '{time: ts, path: req.url}'",
        to_mapping,
        nested=True,
    ),
    Flag("time_format", "PATTERN", "the stamps of --json_fields or a regex, as in %d.%m.%Y %T"),
    Flag("format_files", "FILE", "YAML files of formats to read beside the built-in", many=True),
    Flag("encoding", "NAME", "the logs' text encoding", default="utf-8"),
    Flag("log_timezone", "ZONE", "for stamps with no offset (default: this machine's)", to_zone),
    Flag("date", "DATE", "the first day of logs that have only times of day", to_date),
    Flag(
        "trusted_proxies",
        "CIDR",
        "whose X-Forwarded-For to believe, or none (default: private and the known CDNs)",
        many=True,
        words=True,
    ),
    Flag("cdn_ranges", "NAME=FILE", "a CDN's addresses, in place of the built-in ones", many=True),
)

ROUTES = (
    Flag(
        "routes",
        "PATTERN",
        "count the paths that fit, as /product/:id, as one",
        to_route,
        many=True,
    ),
    Flag(
        "keep_query",
        "NAME",
        "query parameters that make a page of their own",
        many=True,
        words=True,
    ),
)

SITE = Flag("site", "HOST", "the site's own names, which are no outside referrers", many=True)


def _no_redaction(text: str) -> bool:
    if to_bool(text):
        raise UsageError("this command needs whole records. --redact false overrules a config.")
    return False


_REDACT = switch("redact", "remove secrets, e-mail addresses, user names and cookies")
# A config file's `redact` must not be passed over in silence.
NO_REDACT = replace(_REDACT, help="not for this command", read=_no_redaction)

# Of every command that reads logs.
READING = (
    Flag("input", "PATH", "files, folders or globs; - is standard input", many=True, required=True),
    Flag("exclude", "GLOB", "leave out files with these names", many=True),
    Flag("where", "SQL", "keep the records for which this holds, as in 'status >= 500'", many=True),
    Flag("client", "CIDR", "keep these addresses and networks", to_network, many=True, words=True),
    Flag("column", "NAME=SQL", "add a column, for --where and --by", _to_added_column, many=True),
    Flag("since", "TIME", "count records from this time on; also 1h, today or yesterday", to_time),
    Flag("until", "TIME", "count records before this time", to_time),
    Flag("timezone", "ZONE", "the zone of intervals, days and typed times", to_zone, "UTC"),
    *PARSING,
    *ROUTES,
    SITE,
    Flag("max_bad_records", "N", "fail past this (default: by the number of lines)", to_count),
    _REDACT,
)

GEO = (
    Flag("geo_db", "PATH", "a database of places: .mmdb, .csv, or their folder or zip", many=True),
    Flag("asn_db", "PATH", "a database of networks and their owners", many=True),
    choice("geo_join", ("side_input", "shuffle"), "how addresses meet ranges", "side_input"),
    Flag("geo_block_bits", "N", "the prefix length of a block of the shuffle", to_positive, "16"),
)

ANONYMIZE = switch("anonymize_ip", "mask every address in the output to its /24 or /48")

NOTIFY = Flag(
    "notify", "URL", "where to send messages, as Apprise spells it", many=True, secret=True
)

OUTPUT = (
    Flag("output", "DIR", "the folder for the tables; - prints the main one", required=True),
    choice("output_format", OUTPUT_FORMATS, "the tables' file format", "csv"),
    Flag("output_file", "FILE", "write the main table alone, in the format of the file's ending"),
)

RUNNER = Flag(
    "runner", "NAME", "DirectRunner, FlinkRunner, SparkRunner, DataflowRunner or PrismRunner"
)


def by_flag(help: str, *default: str) -> Flag:
    return Flag("by", "COLUMN", help, to_column, default or None, many=True, words=True)


def measure_flag(help: str) -> Flag:
    return Flag(
        "measure",
        "[NAME=]MEASURE",
        f"{help}: {CHOICES}",
        lambda text: to_measure(text).text,
        many=True,
        split=split_measures,
        choices=MEASURES,
    )


HAVING = Flag("having", "SQL", "keep the rows whose measures pass, as in 'hits > 100'", many=True)


def top_flag(help: str, default: str | None) -> Flag:
    return Flag("top", "N|all", help, to_top, default)


def request_flags(requests: str = "all", bots: str = "include") -> tuple[Flag, ...]:
    return (
        choice("requests", REQUESTS, "count page views only, or every request", requests),
        choice("bots", BOTS, "what to do with the requests of bots", bots),
        Flag(
            "asset_extensions",
            "EXT",
            "the endings of assets, which are no pages",
            default=ASSET_EXTENSIONS,
            many=True,
            words=True,
        ),
    )


# Of the commands that look at records in this process, and have no pipeline.
QUERYING = (*READING, *request_flags(), *GEO[:2], ANONYMIZE)


def duration_flag(name: str, help: str, default: str | None = None) -> Flag:
    return Flag(name, "DURATION", help, to_duration, default)


def interval_flag(default: str) -> Flag:
    return Flag("interval", "DURATION", "such as 10s, 5m, 1h, 1d, 1w or 1mo", to_period, default)


STEP = Flag(
    "step",
    "PATTERN",
    "the steps in order, such as /product/:id '/cart/*' 'POST /checkout'",
    lambda text: to_step(text).text,
    many=True,
    required=True,
)

SPLIT_BY = replace(
    choice("split_by", SPLITS, f"a funnel for each value of: {', '.join(SPLITS)}", None),
    metavar="COLUMN",
    many=True,
    words=True,
)

VISITOR = Flag("visitor", "RULE", "ip_ua, ip, user or cookie:NAME", to_visitor, "ip_ua")

SESSION = (
    VISITOR,
    Flag("gap", "DURATION", "a pause this long starts a new session; or none", to_gap, "30m"),
    choice("session_method", ("sort", "windows"), "how hits meet (default: sort)", None),
    *request_flags("pages", "exclude"),
    *ROUTES,
)

# Of the commands that can stream.
KAFKA_OPTIONS = Flag(
    "kafka_options", "KEY=VALUE", "settings of the Kafka client", to_kafka_option, many=True
)
STREAM = (
    switch("streaming", "follow a folder, kafka://HOST:PORT/TOPIC or a pubsub:// subscription"),
    Flag("max_delay", "DURATION", "how far out of order a stream's lines may be", to_delay, "5m"),
    Flag(
        "idle_timeout",
        "DURATION",
        "after this silence, the wall clock closes a stream's windows",
        to_gap,
        "none",
    ),
    KAFKA_OPTIONS,
)
