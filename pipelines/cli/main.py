"""The `beamlogs` command: from arguments to an exit status."""

import contextlib
import logging
import os
import re
import sys
import threading
import warnings
from collections.abc import Sequence

from beamlogs.model.errors import REFUSAL, BeamlogsError, UsageError, unknown_name, unseal
from beamlogs.model.notices import listeners

from ..launch.memory_watch import ADVICE, is_out_of_memory
from ..launch.signals import sigterm_as_interrupt
from .answers import answer_of
from .command import Command, all_commands, command_names, load_command
from .settings import read_settings
from .startup import start_up
from .terminal import WithoutTracebacks, printable, say

FAILED, REFUSED, INTERRUPTED = 1, 2, 130
# It imports most of what any run in this process needs.
_READING = "beamlogs.api.refinement"
_WRAPPED_INTERRUPT = re.compile(r"^KeyboardInterrupt \[while running", re.MULTILINE)


def main(argv: Sequence[str] | None = None) -> int:
    name, *rest = (sys.argv[1:] if argv is None else argv) or [""]
    if name in command_names():
        return run_command(load_command(name), rest, on_beam=False)
    commands = all_commands()
    if name == "--version":
        from importlib.metadata import version

        print(f"beamlogs {version('beamlogs')}")
        return 0
    if name not in ("", "-h", "--help", "help"):
        say(f"beamlogs: {unknown_name('command', name, commands)}")
        return REFUSED
    print("usage: beamlogs COMMAND LOGS... [flags]\n")
    print("\n".join(f"  {command.name:12}{command.summary}" for command in commands.values()))
    print("\n`beamlogs COMMAND --help` lists a command's flags.")
    return 0 if name else REFUSED


@sigterm_as_interrupt()
def run_command(command: Command, argv: Sequence[str] | None = None, on_beam: bool = True) -> int:
    """`on_beam` is where its steps run if no --runner is given."""
    verbose, held = False, contextlib.ExitStack()
    try:
        argv = sys.argv[1:] if argv is None else argv
        settings, beam_args = read_settings(command, argv)
        verbose = settings.verbose
        _set_logging(verbose)
        listeners[1:] = [say]
        if command.run:
            return command.run(settings)
        if command.follow and settings.follow:
            start_up(_READING)
            return command.follow(settings, beam_args)
        # Beam's own flags for its local runner ask for that runner.
        if "runner" in settings and (on_beam or any(a.startswith("--direct_") for a in beam_args)):
            settings.runner = settings.runner or "DirectRunner"
        if getattr(settings, "runner", None):
            held.enter_context(contextlib.redirect_stderr(WithoutTracebacks(sys.stderr)))
        answer_of(settings)
        if getattr(settings, "streaming", False):
            from ..launch.stream_checks import launch

            return launch(command, settings, beam_args, argv)
        start_up("beamlogs.transforms" if getattr(settings, "runner", None) else _READING)
        if command.launch:
            return command.launch(settings, beam_args)
        from .running import run_job, with_folder

        with with_folder(settings) as settings:
            return run_job(command, settings, beam_args)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (Exception, KeyboardInterrupt) as error:
        # Inside a step, Beam turns Ctrl-C into an error of its own.
        if isinstance(error, KeyboardInterrupt) or _WRAPPED_INTERRUPT.search(str(error)):
            say("beamlogs: interrupted")
            return INTERRUPTED
        if verbose:
            logging.exception("the command failed")
        say(f"beamlogs {command.name}: {_explain(error)}")
        return REFUSED if isinstance(error, UsageError) or REFUSAL in str(error) else FAILED
    finally:
        held.close()


def _explain(error: Exception) -> str:
    text = str(error)
    if sealed := unseal(text):
        return sealed
    if isinstance(error, BeamlogsError):
        return text
    if is_out_of_memory(error):
        return f"the run is out of memory. {ADVICE}"
    lines = [line for line in text.splitlines() if line.strip()] or [type(error).__name__]
    return f"the run failed: {lines[-1][:1000]}\n--verbose shows the details."


class _PrintableFormatter(logging.Formatter):
    """Beam logs the text of every failure, and that may quote a log line."""

    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, super().format(record).split("\n")))


def _set_logging(verbose: bool) -> None:
    terminal = logging.StreamHandler()
    terminal.setFormatter(_PrintableFormatter(logging.BASIC_FORMAT))
    logging.basicConfig(level=logging.INFO if verbose else logging.CRITICAL, handlers=[terminal])
    # Beam sets levels and handlers by itself, so nothing less will silence it.
    logging.disable(logging.NOTSET if verbose else logging.ERROR)
    if not verbose:
        warnings.simplefilter("ignore")
        # A worker's threads die of an exception whenever an engine hangs up on them.
        threading.excepthook = lambda raised: None
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
