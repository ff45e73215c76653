"""`threats` beside `sessions`, on both workloads, and on a log in which one client floods."""

from . import logs
from .timing import Bench, Yardstick


def threats(bench: Bench) -> None:
    shop = logs.generated(bench.folder, bench.lines)
    shapes = {
        "generated": shop,
        "long tail": logs.long_tail(bench.folder, bench.lines),
        "a fifth from one visitor": logs.with_hot_visitor(shop),
    }
    for name, log in shapes.items():
        logs.warm(log)
        usual = Yardstick(bench, "sessions", log)
        usual.row(f"`threats`, {name}", "`sessions`", "threats", log, "--blocklist", "nginx")
