"""What a command is, and where they are found."""

import importlib
import pkgutil
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from beamlogs import Selection

from .flags import ANONYMIZE, CONFIG, GEO, OUTPUT, READING, RUNNER, VERBOSE, Flag, options_from

if TYPE_CHECKING:
    from .job import Job
    from .outcome import Outcome


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    own_flags: tuple[Flag, ...]
    # A pipeline describes its steps in `build`. Any other command has `run`, which gives the
    # exit status. Both import what is slow themselves, so that `--help` need not wait.
    build: Callable[["Job"], "Outcome"] | None = None
    run: Callable[[Namespace], int] | None = None
    # In place of `run_job`, for a command that reads logs otherwise. It gets Beam's arguments too.
    launch: Callable[[Namespace, list[str]], int] | None = None
    # In place of either, with --follow.
    follow: Callable[[Namespace, list[str]], int] | None = None
    # The flag whose values may also stand first, with no name before them.
    positional: str | None = "input"
    # It needs no --output, and then shows its answer with `Outcome.show`.
    prints: bool = False
    # For rows that keep the logs' order, or steps that act on the world.
    one_worker: bool = False
    # The fields of `Selection` that it applies in a way of its own, and not as it reads.
    unselected: tuple[str, ...] = ()

    def selection(self, settings: Namespace) -> Selection:
        applied = {k: v for k, v in vars(settings).items() if k not in self.unselected}
        return options_from(Namespace(**applied), Selection)

    @property
    def takes_beam_options(self) -> bool:
        return bool(self.build or self.launch)

    @property
    def flags(self) -> tuple[Flag, ...]:
        """The command's own, which may replace a common one, then the common ones."""
        own = {flag.name for flag in self.own_flags}
        output = [replace(flag, required=False) for flag in OUTPUT] if self.prints else OUTPUT
        shared = (
            *((*READING, *GEO, ANONYMIZE, *output, RUNNER) if self.build else ()),
            CONFIG,
            VERBOSE,
        )
        return (*self.own_flags, *(flag for flag in shared if flag.name not in own))


def command_names() -> list[str]:
    package = importlib.import_module("..", __package__)
    return [module.name for module in pkgutil.iter_modules(package.__path__) if not module.ispkg]


def load_command(name: str) -> Command:
    return importlib.import_module(f"..{name}", __package__).COMMAND


def all_commands() -> dict[str, Command]:
    return {name: load_command(name) for name in command_names()}
