"""Erase records from a store, for good."""

from argparse import Namespace
from dataclasses import replace

from .cli import terminal
from .cli.command import Command, from_flags
from .cli.flags import READING, Flag, switch
from .cli.main import run_command
from .ingest import name_rows

_FILTERS = {
    "where": "the records for which this holds, as in \"user = 'alice'\"",
    "client": "the records of these addresses and networks",
    "since": "the records from this time on",
    "until": "the records before this time",
}
_FLAGS = (
    Flag("store", "STORE", "the store's folder", required=True),
    # A config file's filters say what other commands keep, and must never erase it.
    *(replace(f, help=_FILTERS[f.name], in_config=False) for f in READING if f.name in _FILTERS),
    *(flag for flag in READING if flag.name == "timezone"),
    replace(switch("yes", "erase them; without it, they are only counted"), in_config=False),
)


def _launch(settings: Namespace, beam_args: list[str]) -> int:
    from beamlogs import forget

    from .launch.execution import reach_buckets

    reach_buckets(beam_args, [settings.store])
    rows = name_rows(from_flags(settings, forget, on_wait=terminal.say))
    if settings.yes:
        terminal.show(f"Removed {rows or 'nothing'} from {settings.store}.")
    elif rows:
        terminal.show(f"This would remove {rows} from {settings.store}. Add --yes to do it.")
    else:
        terminal.show(f"Nothing in {settings.store} matches.")
    return 0


COMMAND = Command("forget", __doc__, _FLAGS, launch=_launch, positional="store")

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
