"""The origin of a stack trace: its exception, and the function that threw it.

Line numbers are left out, so that a pattern outlives a release.
"""

import polars as pl

_NAME = r"[A-Za-z0-9_.$\\]"
_EXCEPTION = rf"{_NAME}*(?:Exception|Error|Throwable)"
# A first line that may be a part of the trace, and not only what the program says of it.
_STARTS_TRACE = r"Exception|Error|Throwable|Traceback|panic|^[a-z]+\.[A-Za-z0-9_.$]+(?::|$)"


def origin_of(first_lines: pl.Series, other_lines: pl.Series) -> pl.Series:
    """Such as `KeyError at cart.py:total`. Null for a message that holds no trace."""
    whole = first_lines + "\n" + other_lines
    traces = whole.zip_with(first_lines.str.contains(_STARTS_TRACE), other_lines)
    distinct, trace = traces.unique().to_frame("trace"), pl.col("trace")
    cause = _thrown(trace.str.extract(r"(?s).*\nCaused by: (.*)"))
    with_cause = _thrown(trace) + (", caused by " + cause).fill_null("")
    origins = distinct.select(pl.coalesce(with_cause, _python(trace), _go(trace), _php(trace)))
    return traces.replace_strict(distinct["trace"], origins.to_series(), return_dtype=pl.String)


def _exception(trace: pl.Expr) -> pl.Expr:
    return pl.coalesce(
        trace.str.extract(rf"(?m)^\s*({_EXCEPTION}|[a-z]+\.{_NAME}+)(?::|\r?$| \[| \()"),
        trace.str.extract(rf"({_NAME}+(?:Exception|Error))"),
        pl.lit("Exception"),
    )


def _thrown(trace: pl.Expr) -> pl.Expr:
    """Java, .NET and Node put the innermost frame first."""
    frame = trace.str.extract(r"(?m)^[ \t]+at (?:async |new )?([^\s(]+)(?: ?\(|:[0-9]+:[0-9]+)")
    # Without its module or folder, and the numbers of generated classes.
    place = frame.str.replace(r"^.*/", "").str.replace_all(r"(\$|Proxy|Accessor)[0-9]+", "${1}")
    return _exception(trace) + " at " + place


def _python(trace: pl.Expr) -> pl.Expr:
    """The innermost frame comes last, and the exception below it."""
    last = trace.str.extract(r'(?s).*\n +File "([^\n]*", line [0-9]+, in .*)')
    place = last.str.extract(r'([^/\\"]*)", line') + ":" + last.str.extract(r", in (\S+)")
    return last.str.extract(rf"\n({_NAME}+)").fill_null("Exception") + " at " + place


def _go(trace: pl.Expr) -> pl.Expr:
    """The frames above the last call of `panic` are those that recovered from it."""
    frames = trace.str.extract(r"(?s)goroutine [0-9]+ \[running\]:\r?\n(.*)")
    below = frames.str.replace(r"(?s)^(?:.*\n)?panic\([^\n]*\n", "")
    own = below.str.replace_all(r"(?m)^runtime[./].*", "")
    return "panic at " + own.str.extract(r"(?m)^(\S+)\(")


def _php(trace: pl.Expr) -> pl.Expr:
    return _exception(trace) + " at " + trace.str.extract(r"(?m)^#0 [^\n]*?: ([^\s(]+)\(")
