"""Each built-in format against its own sample lines, and against those of the others."""

import pytest

from beamlogs.formats.catalog import built_in_formats
from tests.support import parse

FORMATS = built_in_formats()
SAMPLES = pytest.mark.parametrize(
    ("format", "sample"),
    [
        pytest.param(format, sample, id=f"{name}-{number}")
        for name, format in FORMATS.items()
        for number, sample in enumerate(format.samples)
    ],
)


@SAMPLES
@pytest.mark.parametrize("quick", [True, False])
def test_a_sample_holds(format, sample, quick):
    parsed = parse([sample["line"]], quick=quick)
    assert parsed.totals.formats == {format.name: 1}
    row = parsed.records[format.table].row(0, named=True)
    expected = {name: value for name, value in sample.items() if name != "line"}
    assert {name: row[name] for name in expected} == expected


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_takes_no_sample_of_another(name):
    others = [f for f in FORMATS.values() if name not in (f.name, *f.narrows)]
    # A line with a `#Fields` line above it would put the rest under that header.
    lines = [sample["line"] for f in others for sample in f.samples if "\n" not in sample["line"]]
    assert parse(lines, format=name).records == {}
