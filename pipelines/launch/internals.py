"""All that the commands assume of Beam beyond its documented API. Each has its test.

Beam is imported only inside the functions, since `--help` passes through here.
"""

import argparse
import copy
import importlib.util
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from .side_by_side import side_by_side

_SAMPLING_MS = 4
# Enough to share a shuffle evenly, and few enough to cost nothing.
_MOST_LOTS = 1000


def declared_option_names() -> list[str]:
    """Read from Beam's source, which spares a misspelt flag the seconds of importing it."""
    package = importlib.util.find_spec("apache_beam")
    assert package and package.origin
    source = (Path(package.origin).parent / "options" / "pipeline_options.py").read_text("utf-8")
    return re.findall(r"""^\s*(?:\w+\.add_\w+\()?['"]--([\w-]+)['"]""", source, re.MULTILINE)


@cache
def options_parser() -> argparse.ArgumentParser:
    from apache_beam.options.pipeline_options import PipelineOptions, _BeamArgumentParser

    parser = _BeamArgumentParser(allow_abbrev=False, conflict_handler="resolve")
    for options in PipelineOptions.__subclasses__():
        options._add_argparse_args(parser)
    return parser


def option_actions() -> dict[str, argparse.Action]:
    return options_parser()._option_string_actions


def was_given(options: Any, flag: str) -> bool:
    """Whether it was typed, even if with its default value."""
    return any(each.partition("=")[0] == flag for each in options._flags)


def local_runner() -> Any:
    """Beam's DirectRunner would first try to download Prism."""
    from apache_beam.runners.portability.fn_api_runner import FnApiRunner

    return FnApiRunner()


def share_stages(runner: Any, workers: int) -> None:
    """Let so many of the local runner's workers take each stage's input, a part at a time.

    Beam's own in-memory workers get fixed shares, of which they hold three copies to the end, and
    one goes on after another has failed.
    """
    usual = runner._get_bundle_manager
    runner._get_bundle_manager = lambda stage: _SharedStage(stage, usual, workers)


class _SharedStage:
    def __init__(self, stage: Any, manager_for: Callable[[Any], Any], workers: int) -> None:
        self._stage, self._manager_for, self._workers = stage, manager_for, workers

    def process_bundle(self, inputs: dict[str, Any], *more: Any) -> tuple[Any, list]:
        stage = self._stage
        if len(inputs) != 1 or stage.stage.is_stateful():
            return self._manager_for(stage).process_bundle(inputs, *more)
        lots = _lots_of(*inputs.values())
        count = max(min(self._workers, len(lots)), 1)
        pool = stage.execution_context.worker_handler_manager
        (result, _), *others = side_by_side(
            [
                partial(self._manager(worker, lots).process_bundle, inputs, *more)
                for worker in pool.get_worker_handlers(stage.stage.environment, count)
            ]
        )
        for other, _ in others:
            result.MergeFrom(other)
        return result, []

    def _manager(self, worker: Any, lots: deque[Any]) -> Any:
        from apache_beam.portability.api import beam_fn_api_pb2

        data = beam_fn_api_pb2.Elements.Data

        def taken(bundle: str, step: str) -> Iterator[Any]:
            while lot := _next_of(lots):
                yield data(instruction_id=bundle, transform_id=step, data=b"".join(lot))

        def send(bundle: str, step: str, _: Any) -> None:
            worker.data_conn.inverse()._inputs = taken(bundle, step)

        stage = copy.copy(self._stage)
        stage._worker_handlers = [worker]
        manager = self._manager_for(stage)
        manager._send_input_to_worker = send
        return manager


def _lots_of(buffer: Any) -> deque[Any]:
    """A stage's input in parts. A shuffle's groups move to them, and so are freed one by one."""
    from apache_beam.runners.portability.fn_api_runner.execution import GroupingBuffer

    if not isinstance(buffer, GroupingBuffer):
        return deque([chunk] for chunk in buffer)
    groups, lots = list(buffer._table.items()), deque[Any]()
    # So that a second reader fails, where it would find nothing.
    buffer._table = None
    size = len(groups) // _MOST_LOTS + 1
    for start in range(0, len(groups), size):
        lots.append(lot := copy.copy(buffer))
        lot._table = dict(groups[start : start + size])
    return lots


def _next_of(lots: deque[Any]) -> Any:
    try:
        return lots.popleft()
    except IndexError:
        return None


def remember_answers() -> None:
    """Beam works these out anew for each step, thousands of times: half of a small run's work."""
    from apache_beam.options.pipeline_options import PipelineOptions, TypeOptions
    from apache_beam.transforms import userstate

    new_view, find_specs = PipelineOptions.view_as, userstate.get_dofn_specs
    # All views share their values, so an old one is as good as a new one.
    kept_view = cache(new_view)
    specs: dict[type, tuple[set, set]] = {}

    def view_as(options: Any, kind: type) -> Any:
        return (kept_view if kind is TypeOptions else new_view)(options, kind)

    def states_and_timers(step: Any) -> tuple[set, set]:
        # Each of our steps that has state is a class of its own.
        if type(step) not in specs:
            specs[type(step)] = find_specs(step)
        states, timers = specs[type(step)]
        return {*states}, {*timers}

    PipelineOptions.view_as, userstate.get_dofn_specs = view_as, states_and_timers


def spare_local_steps() -> None:
    """Beam compresses each step to send it away, and reads its source to warn its author."""
    from apache_beam.internal import cloudpickle_pickler
    from apache_beam.transforms import core

    as_it_is = SimpleNamespace(compress=lambda data, compresslevel: data, decompress=bytes)
    cloudpickle_pickler.bz2 = as_it_is
    core._check_fn_use_yield_and_return = lambda process: False


def sample_often() -> None:
    """Each stage of a local run ends by waiting for Beam's timer, which sleeps for up to 200 ms."""
    from apache_beam.runners.worker.statesampler import StateSampler

    StateSampler.__init__.__defaults__ = (_SAMPLING_MS,)


def download_jar(gradle_target: str) -> str:
    from apache_beam.utils.subprocess_server import JavaJarServer

    return JavaJarServer.local_jar(JavaJarServer.path_to_beam_jar(gradle_target))


def serve_workers(server: Any) -> None:
    """Let a gRPC server start Python workers, as threads of this process."""
    from apache_beam.portability.api import beam_fn_api_pb2_grpc
    from apache_beam.runners.worker import sdk_worker
    from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer

    # A worker prints each traceback, besides logging it and sending it to the engine.
    sdk_worker.print = lambda *args, **kwargs: None
    pools = defaultdict[str, Any](
        partial(BeamFnExternalWorkerPoolServicer, data_buffer_time_limit_ms=-1)
    )
    beam_fn_api_pb2_grpc.add_BeamFnExternalWorkerPoolServicer_to_server(
        _PoolPerCaller(pools), server
    )


class _PoolPerCaller:
    """Two task managers on one machine number their workers alike, and would stop each other's."""

    def __init__(self, pools: dict[str, Any]) -> None:
        self._pools = pools

    def StartWorker(self, request: Any, context: Any) -> Any:
        return self._pools[context.peer()].StartWorker(request, context)

    def StopWorker(self, request: Any, context: Any) -> Any:
        return self._pools[context.peer()].StopWorker(request, context)
