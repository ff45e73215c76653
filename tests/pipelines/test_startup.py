"""A command shortens Beam's start. Beam must work as before, and the shortcuts must still bite."""

import subprocess
import sys

from tests.support import ROOT

STARTED = """
import base64
import sys
from argparse import Namespace
from pipelines.cli.startup import start_up
start_up(Namespace(runner=None), "beamlogs.transforms")
assert not {"pandas", "pymongo", "fastavro", "httplib2", "boto3"} & set(sys.modules)

import apache_beam as beam
from apache_beam.coders import AvroGenericCoder
from apache_beam.coders.avro_record import AvroRecord
from apache_beam.internal import pickler
from apache_beam.options.pipeline_options import PipelineOptions, TypeOptions
from apache_beam.runners.worker.statesampler import StateSampler
from apache_beam.transforms import userstate
from apache_beam.utils.counters import CounterFactory

schema = '{"type": "record", "name": "r", "fields": [{"name": "a", "type": "int"}]}'
coder = AvroGenericCoder(schema)
assert coder.decode(coder.encode(AvroRecord({"a": 1}))).record == {"a": 1}

options = PipelineOptions([])
view = options.view_as(TypeOptions)
PipelineOptions.view_as(view, PipelineOptions).view_as(TypeOptions).runtime_type_check = True
assert options.view_as(TypeOptions) is view and view.runtime_type_check

count = userstate.BagStateSpec("count", beam.coders.VarIntCoder())
class Step(beam.DoFn):
    def process(self, element, count=beam.DoFn.StateParam(count)): ...
userstate.get_dofn_specs(Step())[0].clear()
assert userstate.get_dofn_specs(Step()) == ({count}, set())
assert not userstate.is_stateful_dofn(beam.Map(str).dofn)

pickled = pickler.dumps("as it is")
assert b"as it is" in base64.b64decode(pickled) and pickler.loads(pickled) == "as it is"
assert StateSampler("", CounterFactory()).sampling_period_ms < 10
"""


def test_beam_works_after_a_quick_start():
    done = subprocess.run([sys.executable, "-c", STARTED], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
