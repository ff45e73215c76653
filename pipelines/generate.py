"""Make up a realistic log, the same for the same seed."""

import re
from argparse import Namespace
from dataclasses import replace

from beamlogs import UsageError

from .cli.command import Command, from_flags
from .cli.flags import Flag, choice, switch, to_count, to_positive
from .cli.main import run_command


def _to_share(text: str) -> float:
    if not re.fullmatch(r"0|0?\.[0-9]+|1(\.0+)?", text):
        raise UsageError(f"'{text}' is no share from 0 to 1, such as 0.05")
    return float(text)


_FLAGS = (
    choice("kind", ("access", "app", "cloudfront"), "the kind of log", "access"),
    Flag("lines", "N", "how many lines", to_count, "10000"),
    Flag("seed", "N", "another seed gives another log", to_count, "0"),
    Flag("days", "N", "the days that it covers, from 2024-03-04", to_positive, "7"),
    choice(
        "addresses",
        ("documentation", "public"),
        "public ones are random, and geo databases place them",
        "documentation",
    ),
    Flag("pattern", "REGEX", "with --kind app: put text that fits this into messages"),
    Flag("pattern_rate", "SHARE", "the share of messages that get such text", _to_share, "0.05"),
    Flag(
        "output", "PATH", "a file (.gz, .bz2, .xz and .zst compress), a folder, or -", default="-"
    ),
    replace(switch("force", "overwrite the file if it exists"), in_config=False),
)


def _run(settings: Namespace) -> int:
    from beamlogs import GeneratedLog

    path = from_flags(settings, GeneratedLog).write(settings.output, force=settings.force)
    if path != "-":
        header = " and a header" if settings.kind == "cloudfront" else ""
        print(f"Wrote {settings.lines:,} lines{header} to {path}")
    return 0


COMMAND = Command("generate", __doc__, _FLAGS, run=_run)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
