"""Print a script with which a shell completes the commands and their flags."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from .cli.command import Command, all_commands
from .cli.flags import choice
from .cli.main import run_command
from .cli.settings import add_flags

_SHELL = replace(choice("shell", ("bash", "zsh", "fish", "tcsh"), "the shell", None), required=True)


def _run(settings: Namespace) -> int:
    import shtab

    parser = ArgumentParser(prog="beamlogs")
    commands = parser.add_subparsers()
    for command in all_commands().values():
        own = commands.add_parser(command.name, help=command.summary)
        for flag, action in add_flags(own, command).items():
            action.choices = flag.choices or None
            if flag.metavar in ("PATH", "FILE", "DIR"):
                action.complete = shtab.FILE  # type: ignore[attr-defined]
        if command.positional == "input":
            own.add_argument("paths", nargs="*").complete = shtab.FILE  # type: ignore[attr-defined]
    print(shtab.complete(parser, settings.shell))
    return 0


COMMAND = Command("completion", __doc__, (_SHELL,), run=_run, positional="shell")

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
