"""Python workers for a portable runner. Beam's own pool listens on every interface."""

import atexit
from collections import defaultdict
from functools import partial
from typing import Any

import grpc
from apache_beam.portability.api import beam_fn_api_pb2_grpc
from apache_beam.runners.worker import sdk_worker
from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer
from apache_beam.utils import thread_pool_executor

from beamlogs.model.errors import UsageError

# The engine pings a worker that is busy with a long bundle, which gRPC would take for abuse.
_PATIENT = [("grpc.http2.max_pings_without_data", 0), ("grpc.http2.max_ping_strikes", 0)]


class _PoolPerCaller(beam_fn_api_pb2_grpc.BeamFnExternalWorkerPoolServicer):
    """Two task managers on one machine number their workers alike, and would stop each other's."""

    def __init__(self) -> None:
        new_pool = partial(BeamFnExternalWorkerPoolServicer, data_buffer_time_limit_ms=-1)
        self._pools: dict[str, Any] = defaultdict(new_pool)

    def StartWorker(self, request: Any, context: Any) -> Any:
        return self._pools[context.peer()].StartWorker(request, context)

    def StopWorker(self, request: Any, context: Any) -> Any:
        return self._pools[context.peer()].StopWorker(request, context)


def start_worker_pool(port: int = 0) -> tuple[str, grpc.Server]:
    """Serve workers, as threads of this process, on loopback. Gives the address."""
    # A worker prints each traceback, besides logging it and sending it to the engine.
    sdk_worker.print = lambda *args, **kwargs: None
    options = [*_PATIENT, ("grpc.so_reuseport", 0)]
    server = grpc.server(thread_pool_executor.shared_unbounded_instance(), options=options)
    try:
        port = server.add_insecure_port(f"127.0.0.1:{port}")
    except RuntimeError:
        raise UsageError(f"cannot listen on port {port}: choose another --port") from None
    beam_fn_api_pb2_grpc.add_BeamFnExternalWorkerPoolServicer_to_server(_PoolPerCaller(), server)
    server.start()
    atexit.register(server.stop, 0)
    return f"127.0.0.1:{port}", server
