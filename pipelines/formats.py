"""List the log formats, or say which of them a file is in and show its first records."""

import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from .cli import terminal
from .cli.command import Command
from .cli.flags import PARSING, Flag, to_count
from .cli.main import REFUSED, run_command

if TYPE_CHECKING:
    from beamlogs.parsing.parser import Parsed

_FLAGS = (
    Flag("input", "PATH", "files, folders or globs; without it, the formats are listed", many=True),
    Flag("exclude", "GLOB", "leave out files with these names", many=True),
    Flag("records", "N", "how many records of a file to show", to_count, "2"),
    *PARSING,
)
# A folder may hold thousands of files of one kind.
_MOST_FILES = 50


def _run(settings: Namespace) -> int:
    return _describe_files(settings) if settings.input else _list_formats()


def _list_formats() -> int:
    from beamlogs.formats.catalog import built_in_formats

    for table, title in (("hits", "Access logs"), ("events", "Application and error logs")):
        terminal.show(f"{title} (table `{table}`):")
        for format in built_in_formats().values():
            if format.table == table:
                terminal.show(f"  {format.name:20}{format.description}")
        terminal.show()
    terminal.show("Each is found by itself. Describe any other with --log_format or --json_fields.")
    terminal.show("`beamlogs formats FILE` shows how a file is read.")
    return 0


def _describe_files(settings: Namespace) -> int:
    from beamlogs import ParseOptions
    from beamlogs.io.listing import list_files
    from beamlogs.io.preview import preview
    from beamlogs.parsing.parser import Parser
    from transforms.storage import storage_for

    parser = Parser(ParseOptions(**{flag.name: getattr(settings, flag.name) for flag in PARSING}))
    files = list_files(settings.input, storage_for, settings.exclude)
    status, shown = 0, set()
    for file in files[:_MOST_FILES]:
        parsed, problem = preview(file, storage_for, parser)
        if problem:
            terminal.say(problem)
            status = REFUSED
            continue
        formats = parsed.totals.formats
        found = ", ".join(f"{name} ({count:,})" for name, count in formats.most_common())
        terminal.show(f"{file.source}: {found or 'no records'} up to line {parsed.totals.lines:,}")
        _show(parsed, 0 if frozenset(formats) in shown else settings.records)
        shown.add(frozenset(formats))
    if len(files) > _MOST_FILES:
        terminal.show(f"{len(files) - _MOST_FILES:,} more files were not looked at.")
    return status


def _show(parsed: "Parsed", count: int) -> None:
    for table, batch in parsed.records.items():
        for record in batch.head(count).drop("source").iter_rows(named=True):
            terminal.show(f"  A row of {table}, from byte {record.pop('offset'):,}:")
            present = {name: value for name, value in record.items() if value is not None}
            width = max(map(len, present))
            for name, value in present.items():
                terminal.show(f"    {name:{width}}  {value}")
    for _, offset, reason, line in parsed.totals.examples[:1]:
        rejected = f"{parsed.totals.rejected:,} rejected"
        terminal.show(f"  {rejected}, the first at byte {offset:,} ({reason}): {line}")
    for warning in sorted(parsed.totals.warnings):
        terminal.show(f"  warning: {warning}")


COMMAND = Command("formats", __doc__, _FLAGS, run=_run, positional="input")

if __name__ == "__main__":
    sys.exit(run_command(COMMAND))
