"""What a log shipper, a container runtime or a terminal puts around a line."""

import polars as pl

from ..formats import times

# As in a pod's syslog inside Docker's JSON.
MOST_LAYERS = 3
_STAMP = rf"[0-9-]{{10}}T{times.CLOCK}{times.OFFSET}"
_SYSLOG_TIME = rf"(?:[A-Z][a-z]{{2}} [ 0-9]?[0-9] {times.CLOCK}|{_STAMP})"
_PREFIXES = (
    # Syslog, in the forms of RFC 5424 and RFC 3164. journalctl and Heroku write the like.
    r"<[0-9]+>1 (?:[^ ]+ ){5}(?:-|(?:\[[^\]]*\])+) \x{FEFF}?",
    rf"(?:<[0-9]+>)?{_SYSLOG_TIME} (?:[^ ]+ )?[^ :]+:(?: |$)",
    rf"[0-9-]{{10}} {times.CLOCK} [^ ]+ [^ :]+:(?: |$)",
    # Kubernetes' files, and `kubectl logs --prefix`.
    rf"{_STAMP} std(?:out|err) [FP](?: |$)",
    r"\[pod/[^\] ]+\] ",
    # `aws logs tail`, and `docker logs --timestamps`.
    rf"{_STAMP} [^ ]+/[^ ]*[A-Za-z][^ ]* ",
    rf"{_STAMP}[ \t]",
    # `docker compose logs`.
    r"[0-9A-Za-z][0-9A-Za-z_.@-]* +\|(?: |$)",
    # grep, given several files.
    r"[^ :]*(?:[._/]log|\.txt|\.gz)[^ :]*:(?:[0-9]+:)?",
)
_PREFIX = f"^(?:{'|'.join(_PREFIXES)})"
_COLOUR = r"\x1b\[[0-9;]*m"
# Docker's json-file driver, Fluent Bit and Filebeat.
_ENVELOPE = r'^\{.*"(?:log|message)": ?"'
_WRAPPED = f"{_PREFIX}|{_COLOUR}|{_ENVELOPE}"


def is_wrapped(text: pl.Series) -> pl.Series:
    return text.str.contains(_WRAPPED)


def unwrap(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The outermost wrapping of each line, and what is inside it."""
    line = pl.col("line")
    enveloped = pl.when(line.str.contains(_ENVELOPE)).then(line)
    held = pl.coalesce(enveloped.str.json_path_match(f"$.{key}") for key in ("log", "message"))
    around = pl.when(pl.col("held").is_not_null()).then(
        line.str.replace(r'("(?:log|message)": ?)"(?:[^"\\]|\\.)*"', "${1}null")
    )
    opened = pl.col("held").str.strip_chars_end("\r\n").str.replace_all("\n", r"\n", literal=True)
    # One layer at a time, since an application's own stamp may look like a prefix.
    is_bare = line == pl.lit(text)
    parts = (
        pl.DataFrame({"line": text})
        .with_columns(held=held)
        .select(around=around, line=opened.fill_null(line).str.replace_all(_COLOUR, ""))
        .with_columns(prefix=pl.when(is_bare).then(line.str.extract(_PREFIX, 0)).fill_null(""))
        .select(
            prefix=pl.concat_str("around", "prefix", ignore_nulls=True).str.strip_chars(),
            line=line.str.strip_prefix(pl.col("prefix")),
        )
    )
    return parts["prefix"], parts["line"]
