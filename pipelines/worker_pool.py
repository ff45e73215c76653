"""Serve Python workers to the Flink or Spark worker on this machine."""

from argparse import Namespace

from .cli.command import Command
from .cli.flags import Flag, to_count
from .cli.main import run_command

_FLAGS = (Flag("port", "PORT", "the loopback port to listen on", to_count, "50000"),)


def _run(settings: Namespace) -> int:
    from .launch.worker_pool import start_worker_pool

    address, server = start_worker_pool(settings.port)
    print(f"Run jobs with --environment_type EXTERNAL --environment_config {address}", flush=True)
    server.wait_for_termination()
    return 0


COMMAND = Command("worker_pool", __doc__, _FLAGS, run=_run)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
