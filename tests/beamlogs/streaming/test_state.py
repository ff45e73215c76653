"""A stream's stored state opens, whichever release wrote it."""

import json
import subprocess
import sys
from collections import Counter

import pytest

from beamlogs import RunFailed, Totals
from beamlogs.formats.headers import Header
from beamlogs.streaming import state
from beamlogs.streaming.ledger import Ledger
from beamlogs.streaming.progress import Clock, Cursor, Progress
from tests.release.code import release

STATES = """[
    Progress(3, {"0": Cursor("0", 9, Clock(1, 2), Header("date time"), "a", "b", 4)},
        Clock(5, 6), 7, 8),
    Ledger(
        Totals(lines=2, formats=Counter(combined=1), warnings={"w"}, examples=[("f", 0, "r", "l")]),
        Counter(hits=1), Counter({28493880: 2}), Counter({28493880: 1}), 9, 10,
    ),
    None,
]"""
IN_THE_RELEASE = """
import pickle
from collections import Counter
from beamlogs._reading.headers import Header
from beamlogs._stream.ledger import Ledger
from beamlogs._stream.progress import Clock, Cursor, Progress
from beamlogs._tally import Tally as Totals
"""
NAMES = {each.__name__: each for each in (Counter, Header, Ledger, Clock, Cursor, Progress, Totals)}
VERSION_1 = b"""{"version": 1, "kind": "progress", "state": {"steps": 3, "cursors": {"0": {
"feed": "0", "position": 9, "clock": {"reached": 1, "last_line": 2},
"header": ["date time", "", ""], "first_line": "a", "head": "b",
"head_bytes": 4, "archive_bytes": null}},
"clock": {"reached": 5, "last_line": 6}, "watermark": 7, "heard_at": 8}}"""


def test_it_comes_back_as_it_was_and_names_no_module():
    for each in eval(STATES, NAMES):
        assert b"beamlogs" not in state.encode(each)
        assert state.decode(state.encode(each)) == each


def test_the_releases_pickles_open():
    script = f"{IN_THE_RELEASE}\nprint(*(pickle.dumps(each).hex() for each in {STATES}))"
    pickles = subprocess.check_output([sys.executable, "-c", script], cwd=release(), text=True)
    assert [state.decode(bytes.fromhex(each)) for each in pickles.split()] == eval(STATES, NAMES)


def test_version_1_opens_and_a_later_one_is_refused():
    assert state.decode(VERSION_1) == eval(STATES, NAMES)[0]
    with pytest.raises(RunFailed, match="later beamlogs"):
        state.decode(json.dumps({"version": state.STATE_VERSION + 1}).encode())
