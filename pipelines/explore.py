"""Open the logs in a browser, and click from a spike down to its lines."""

import json
import os
import signal
import sys
import threading
import webbrowser
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, time
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from .cli import terminal
from .cli.answers import tell_totals
from .cli.asking import querying
from .cli.command import Command
from .cli.flags import QUERYING, Flag, measure_flag, switch, to_count
from .cli.following import FOLLOW, following, live_query, start_of
from .cli.main import run_command
from .launch.signals import handling, hangup_as_interrupt

if TYPE_CHECKING:
    from beamlogs import Explorer, Query, Totals

_FLAGS = (
    *QUERYING,
    replace(measure_flag("what to rank values by at first"), in_config=False),
    Flag("port", "N", "the port on loopback (default: a free one)", to_count),
    switch("no_browser", "only print the address"),
    *FOLLOW,
)


def _launch(settings: Namespace, beam_args: list[str]) -> int:
    from beamlogs import Explorer

    statuses = [0]
    with hangup_as_interrupt(), Explorer(settings.port or 0) as explorer:
        with querying(settings, beam_args) as query:
            arguments = list(_arguments(settings, query))
            totals = explorer.begin(query, arguments, lambda whole: statuses.append(_tell(whole)))
        if totals:
            statuses.append(_tell(totals))
        else:
            terminal.say("The page has the newest lines, and gains the others as they are read.")
        _serve(explorer, settings)
    return statuses[-1]


def _follow(settings: Namespace, beam_args: list[str]) -> int:
    from beamlogs import Explorer

    status = 0
    with hangup_as_interrupt(), Explorer(settings.port or 0) as explorer:
        query, wanted = live_query(settings, beam_args), {"hits": True, "events": True}
        with following(settings, query, wanted, start=start_of(query, "start")) as reader:
            totals = explorer.follow(reader, list(_arguments(settings, query)))
            # From here on, a signal that only stopped the reader would leave the server running.
            with handling(signal.SIGINT, signal.default_int_handler), suppress(KeyboardInterrupt):
                if not reader.is_stopped:
                    status = _tell(totals)
                    _serve(explorer, settings)
    return status


def _tell(totals: "Totals") -> int:
    return tell_totals(totals.summary({}), totals.examples)


def _serve(explorer: "Explorer", settings: Namespace) -> None:
    address = explorer.address
    if settings.measure:
        address += "?" + urlencode({"measure": " ".join(settings.measure)})
    print(address, flush=True)
    terminal.say("Open the address above. Ctrl-C ends it.")
    if not settings.no_browser and _has_desktop():
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    explorer.serve()


def _has_desktop() -> bool:
    """Without one, a text browser would take over the terminal."""
    named = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform != "linux" or any(map(os.environ.get, named))


def _arguments(settings: Namespace, query: "Query") -> Iterator[str]:
    """The paths and flags that were given, with relative times as they were fixed."""
    selection = query.selection
    given: dict[str, Any] = vars(settings) | {"since": selection.since, "until": selection.until}
    for path in settings.input:
        yield query.input.plan.lasting_path(path) or "LOGS"
    for flag in QUERYING:
        value = given[flag.name]
        default = list(flag.default) if isinstance(flag.default, tuple) else flag.default
        if flag.name != "input" and value and value != default:
            yield f"--{flag.name}"
            yield from map(_as_typed, value if flag.many else [value] * bool(flag.metavar))


def _as_typed(value: Any) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, tuple):
        return "=".join(value)
    return json.dumps(value) if isinstance(value, dict) else str(value)


COMMAND = Command("explore", __doc__, _FLAGS, launch=_launch, follow=_follow)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
