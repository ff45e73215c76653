import importlib
import sys

import apache_beam as beam
import pytest
from apache_beam.transforms.window import FixedWindows, TimestampedValue

from beamlogs import Processor, UsageError
from tests.support import collect, local_pipeline
from transforms import ParseLines, Process, ToRows
from transforms.shipping import ship


class Sum(Processor):
    columns = {"total": int}  # noqa: RUF012

    def before_stream(self):
        self.total = 0

    def process(self, record):
        self.total += record

    def after_stream(self):
        yield {"total": self.total}


def test_each_window_is_a_stream_of_its_own():
    def build(pipeline):
        lines = (
            pipeline
            | beam.Create([1, 2, 61])
            | beam.Map(lambda second: TimestampedValue(str(second), second))
            | beam.WindowInto(FixedWindows(60))
        )
        rows = (lines | Process(Sum(), parser=int)).rows | ToRows()
        return rows | beam.Map(lambda row, at=beam.DoFn.WindowParam: (int(at.start), row.total))

    assert sorted(collect(build)) == [(0, 3), (60, 61)]


def test_the_wrong_input_is_refused_when_the_pipeline_is_built():
    lines = local_pipeline() | beam.Create(["a line"])
    with pytest.raises(TypeError, match="result of ReadLogs or ParseLines"):
        lines | "Unparsed" >> Process(Sum())
    with pytest.raises(TypeError, match="takes strings"):
        lines | ParseLines() | "Parsed" >> Process(Sum(), parser=int)
    with pytest.raises(UsageError, match="no instance"):
        Process(Sum)


def test_code_reaches_a_worker_that_lacks_its_file(tmp_path, monkeypatch):
    file = tmp_path / "only_here.py"
    file.write_text("FACTOR = 3\ndef triple(n):\n    return n * FACTOR\n")
    monkeypatch.syspath_prepend(tmp_path)
    shipped = ship(importlib.import_module("only_here").triple)
    del sys.modules["only_here"]
    file.unlink()
    importlib.invalidate_caches()
    assert shipped.unpack()[0](2) == 6


def test_a_processor_that_holds_an_open_file_is_refused(tmp_path):
    processor = Sum()
    refusal = pytest.raises(UsageError, match="before_stream")
    with (tmp_path / "file").open("w") as processor.file, refusal:
        Process(processor)
