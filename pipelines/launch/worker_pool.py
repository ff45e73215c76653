"""Python workers for a portable runner. Beam's own pool listens on every interface."""

import atexit
from concurrent.futures import ThreadPoolExecutor

import grpc

from beamlogs import UsageError

from .internals import serve_workers

# The engine pings a worker that is busy with a long bundle, which gRPC would take for abuse.
_PATIENT = [("grpc.http2.max_pings_without_data", 0), ("grpc.http2.max_ping_strikes", 0)]


def start_worker_pool(port: int = 0) -> tuple[str, grpc.Server]:
    """Serve workers, as threads of this process, on loopback. Gives the address."""
    options = [*_PATIENT, ("grpc.so_reuseport", 0)]
    server = grpc.server(ThreadPoolExecutor(), options=options)
    try:
        port = server.add_insecure_port(f"127.0.0.1:{port}")
    except RuntimeError:
        raise UsageError(f"cannot listen on port {port}: choose another --port") from None
    serve_workers(server)
    server.start()
    atexit.register(server.stop, 0)
    return f"127.0.0.1:{port}", server
