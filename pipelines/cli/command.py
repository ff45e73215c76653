"""What a command is, and where they are found."""

import importlib
import pkgutil
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from .flags import CONFIG, OUTPUT, READING, RUNNER, VERBOSE, Flag

if TYPE_CHECKING:
    from .answers import Answer
    from .job import Job


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    own_flags: tuple[Flag, ...]
    # A pipeline wires its transforms in `build`. Any other command has `run`, which gives the
    # exit status. Both import what is slow themselves, so that `--help` need not wait.
    build: Callable[["Job"], None] | None = None
    run: Callable[[Namespace], int] | None = None
    # A pipeline that must wrap or skip `run_pipeline` does so here. It also gets Beam's arguments.
    launch: Callable[[Namespace, list[str]], int] | None = None
    # The flag whose values may also stand first, with no name before them.
    positional: str | None = "input"
    # It needs no --output, and then shows its answer with `job.show`.
    prints: bool = False
    # Gives an answer in this process, where the flags ask for nothing that takes a pipeline.
    answer: Callable[[Namespace, "Answer"], int] | None = None

    @property
    def takes_beam_options(self) -> bool:
        return bool(self.build or self.launch)

    @property
    def flags(self) -> tuple[Flag, ...]:
        """The command's own, which may replace a common one, then the common ones."""
        own = {flag.name for flag in self.own_flags}
        output = [replace(flag, required=False) for flag in OUTPUT] if self.prints else OUTPUT
        shared = (*((*READING, *output, RUNNER) if self.build else ()), CONFIG, VERBOSE)
        return (*self.own_flags, *(flag for flag in shared if flag.name not in own))


def all_commands() -> dict[str, Command]:
    package = importlib.import_module("..", __package__)
    names = [module.name for module in pkgutil.iter_modules(package.__path__) if not module.ispkg]
    return {name: importlib.import_module(f".{name}", package.__name__).COMMAND for name in names}
