from typing import ClassVar

from beamlogs import Processor


class Paths(Processor):
    columns: ClassVar = {"path": str}
    reads = "hits"

    def process(self, hit):
        yield {"path": hit.path}
