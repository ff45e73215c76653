"""List the log formats, or say which of them a file is in and show its first records."""

import textwrap
from argparse import Namespace
from typing import TYPE_CHECKING

from .cli import terminal
from .cli.command import Command, from_flags
from .cli.flags import PARSING, Flag, to_count
from .cli.main import REFUSED, run_command

if TYPE_CHECKING:
    from beamlogs import Preview

_FLAGS = (
    Flag("input", "PATH", "files, folders or globs; without it, the formats are listed", many=True),
    Flag("exclude", "GLOB", "leave out files with these names", many=True),
    Flag("records", "N", "how many records of a file to show", to_count, "2"),
    *PARSING,
)


def _list_formats(settings: Namespace) -> int:
    from beamlogs import ParseOptions, list_formats

    formats = list_formats(ParseOptions(format_files=settings.format_files))
    for table, title in (("hits", "Access logs"), ("events", "Application and error logs")):
        terminal.show(f"{title} (table `{table}`):")
        for format in formats:
            if format.table == table:
                terminal.show(f"  {format.name:21}{format.description}")
        terminal.show()
    terminal.show("Each is found by itself. Describe any other with --log_format or --json_fields.")
    terminal.show("`beamlogs formats FILE` shows how a file is read.")
    return 0


def _run(settings: Namespace) -> int:
    from beamlogs import ParseOptions, preview

    if not settings.input:
        return _list_formats(settings)
    options = from_flags(settings, ParseOptions)
    previews, more = preview(settings.input, options, exclude=settings.exclude)
    status, shown = 0, set()
    for file in previews:
        if file.problem:
            terminal.say(file.problem)
            _propose(file)
            status = REFUSED
            continue
        formats = file.totals.formats
        found = ", ".join(f"{name} ({count:,})" for name, count in formats.most_common())
        terminal.show(f"{file.source}: {found or 'no records'} up to line {file.totals.lines:,}")
        _show(file, 0 if frozenset(formats) in shown else settings.records)
        if frozenset(formats) not in shown:
            _list_columns(file)
        _propose(file)
        shown.add(frozenset(formats))
    if more:
        terminal.show(f"{more:,} more files were not looked at.")
    return status


def _propose(file: "Preview") -> None:
    if file.proposal:
        guess = f"These flags read {file.source}. They are a guess, so check the fields"
        terminal.show(f"{guess}, their units, and the order of day and month:")
        terminal.show(f"  {file.proposal}")


def _list_columns(file: "Preview") -> None:
    for table in (name for name, batch in file.records.items() if batch.height):
        terminal.show(f"  Columns of {table}, for --where, --by and --column:")
        for kind, names in file.askable(table).items():
            for line in textwrap.wrap(f"{kind}: {', '.join(names)}", 92, subsequent_indent="  "):
                terminal.show(f"    {line}")


def _show(file: "Preview", count: int) -> None:
    for table, batch in file.records.items():
        for record in batch.head(count).drop("source").iter_rows(named=True):
            terminal.show(f"  A row of {table}, from byte {record.pop('offset'):,}:")
            present = {name: value for name, value in record.items() if value is not None}
            width = max(map(len, present))
            for name, value in present.items():
                terminal.show(f"    {name:{width}}  {value}")
    for _, offset, reason, line in file.totals.examples[:1]:
        rejected = f"{file.totals.rejected:,} rejected"
        terminal.show(f"  {rejected}, the first at byte {offset:,} ({reason}): {line}")
    for warning in sorted(file.totals.warnings):
        terminal.show(f"  warning: {warning}")


COMMAND = Command("formats", __doc__, _FLAGS, run=_run, positional="input")

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
