"""What a command is, what it makes of its job, and where commands are found."""

import importlib
import inspect
import pkgutil
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from beamlogs import Selection

from . import terminal
from .flags import ANONYMIZE, CONFIG, GEO, OUTPUT, READING, RUNNER, VERBOSE, Flag
from .tables import tell_of_more

if TYPE_CHECKING:
    import polars as pl

    from beamlogs import Results
    from beamlogs.engine.flow import Flow
    from beamlogs.engine.logs import LogFlows
    from beamlogs.model.tables import Table

    from .job import Job
else:
    # Commands need the name only for their annotations, and its module is slow to import.
    Job = Any

Made = TypeVar("Made")


@dataclass(frozen=True)
class Published:
    """What a command can show once its tables are written."""

    settings: Namespace
    results: "Results"
    tables: "Mapping[str, Table]"

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self.results.summary()

    def count(self, name: str) -> int:
        return self.summary["tables"][name]

    def head(self, name: str, rows: int) -> "pl.DataFrame":
        """Times are text, and so is all of a CSV but its numbers."""
        return self.results.head(name, min(rows, self.count(name)), self.tables[name])

    def table(self, name: str, rows: int) -> "pl.DataFrame":
        """Likewise, with all the types that the files have kept."""
        if self.settings.output_format != "parquet":
            return self.head(name, rows)
        return next(self.results.batches(self.tables[name], rows))

    @property
    def where_all(self) -> str:
        return "--output DIR writes" if self.settings.answer else f"{self.settings.output} holds"

    def tell_of_cut(self, table: str, shown: int) -> None:
        """Where there is a folder, the totals tell the size of each table."""
        if self.settings.answer:
            tell_of_more(self.count(table) - shown, self.where_all)

    def tell_of_top(self, table: str) -> None:
        """Of a table that has only the first `--top` rows of each group."""
        if self.count(table) and (cut := self.head(table, self.count(table))["rows_cut"].sum()):
            tell_of_more(int(cut), f"--top all adds to {table}")

    def show_rows(self, table: str, columns: Sequence[str] = ()) -> None:
        rows = self.results.head(table)
        if rows.height:
            rows = rows.select(columns) if columns else rows
            terminal.show_rows(rows.columns, rows.rows())
            self.tell_of_cut(table, rows.height)
            terminal.show()


@dataclass(frozen=True)
class Outcome:
    # They account for the lines.
    logs: "LogFlows"
    tables: "Mapping[str, Flow]"
    # Shows the results in the terminal, once they are complete.
    show: Callable[[Published], None]
    _: KW_ONLY
    # The table that is the answer even if it is empty. Else that is the first with rows.
    main: str | None = None
    # More arguments of `WriteTables`.
    files: "Sequence[Flow]" = ()
    partition_by: str | None = None
    sql: bool = False
    # Says what to do next, below the totals.
    farewell: Callable[[Published], None] = lambda published: None
    # What the progress bar says once the input is read.
    after_reading: str = "Merging"


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    own_flags: tuple[Flag, ...]
    # A pipeline describes its steps in `build`. Any other command has `run`, which gives the
    # exit status. Both import what is slow themselves, so that `--help` need not wait.
    build: Callable[[Job], Outcome] | None = None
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
        return from_flags(Namespace(**applied), Selection)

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


def from_flags(settings: Namespace, make: Callable[..., Made], *args: Any, **others: Any) -> Made:
    """Call a class or function of the library, whose parameters are the flags of their names.

    `args` and `others` are the arguments that are no flags, or that differ from theirs.
    """
    names = list(inspect.signature(make).parameters)[len(args) :]
    flags = {name: getattr(settings, name) for name in names if name in settings}
    return make(*args, **flags | others)


def command_names() -> list[str]:
    package = importlib.import_module("..", __package__)
    return [module.name for module in pkgutil.iter_modules(package.__path__) if not module.ispkg]


def load_command(name: str) -> Command:
    return importlib.import_module(f"..{name}", __package__).COMMAND


def all_commands() -> dict[str, Command]:
    return {name: load_command(name) for name in command_names()}
