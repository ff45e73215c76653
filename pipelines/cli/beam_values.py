"""The values of Beam's options, which only Beam's own parser can judge. It is slow to import."""

import argparse
import contextlib
import io
import json
from functools import cache
from typing import Any

from apache_beam.options.pipeline_options import PipelineOptions, _BeamArgumentParser

from beamlogs.model.errors import UsageError

from .flags import to_bool


@cache
def _parser() -> argparse.ArgumentParser:
    parser = _BeamArgumentParser(allow_abbrev=False, conflict_handler="resolve")
    for options in PipelineOptions.__subclasses__():
        options._add_argparse_args(parser)
    return parser


def check_beam_values(args: list[str]) -> None:
    """Refuse in one line what Beam would refuse under a list of all its options."""
    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            _parser().parse_known_args(args)
    except SystemExit:
        raise UsageError(complaint.getvalue().rpartition("error: ")[2].strip()) from None


def as_beam_args(key: str, value: Any) -> list[str]:
    """A config key as Beam takes it: a switch has no value, and is turned off by a `no_` twin."""
    text = value if isinstance(value, str) else json.dumps(value)
    declared = _parser()._option_string_actions
    action = declared.get(f"--{key}")
    if action.nargs == 0 if action else text.lower() in ("true", "false"):
        if to_bool(text):
            return [f"--{key}"]
        return [f"--no_{key}"] if f"--no_{key}" in declared else []
    # Beam reads --dry_run=false as true.
    return [] if text.lower() == "false" else [f"--{key}={text}"]
