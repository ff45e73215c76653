"""Where a command's steps run: in this process, or on a runner of Beam."""

import contextlib
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from beamlogs.engine.flow import Flow
from beamlogs.engine.local import LocalRun

from .memory_watch import memory_watch

if TYPE_CHECKING:
    from .on_beam import OnBeam


class _InProcess:
    def __init__(self, run: LocalRun) -> None:
        self.begin: Flow = run.begin
        self._run = run

    def run(self, discard: Callable[[], None]) -> bool:
        """Whether the steps have run, and were not just translated for later, as on Beam they may.

        `discard` removes the unfinished files after a failure, once nothing can write any more.
        """
        try:
            with memory_watch():
                self._run.finish()
        except BaseException:
            # First, since the spilled rows may be what fills the disk.
            self._run.spill.close()
            discard()
            raise
        return True


@contextlib.contextmanager
def execution(
    settings: Namespace, beam_args: list[str], paths: Sequence[str], one_worker: bool = False
) -> Iterator["_InProcess | OnBeam"]:
    """`one_worker` is for rows that keep the logs' order, or steps that act on the world."""
    if settings.runner:
        from .on_beam import OnBeam

        yield OnBeam(settings, beam_args, paths)
        return
    reach_buckets(beam_args, paths)
    with LocalRun(1 if one_worker else None) as run:
        yield _InProcess(run)


def reach_buckets(beam_args: list[str], paths: Sequence[str]) -> None:
    """A bucket's client takes its options from a pipeline, though that never runs."""
    if beam_args or any("://" in path for path in paths):
        from .choice import new_pipeline

        new_pipeline(None, beam_args)
