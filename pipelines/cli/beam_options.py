"""Beam's options among a command's flags and config keys. Only their values need Beam itself."""

import contextlib
import io
import json
from functools import cache
from typing import Any

from beamlogs import UsageError

from ..launch.internals import declared_option_names, option_actions, options_parser
from .flags import to_bool

# Python's SDK learns of these only from a running job server.
_ENGINE_OPTIONS = """
    checkpointing_interval checkpointing_mode checkpoint_timeout_millis
    min_pause_between_checkpoints num_concurrent_checkpoints externalized_checkpoints_enabled
    retain_externalized_checkpoints_on_cancellation fail_on_checkpointing_errors
    number_of_execution_retries execution_retry_delay state_backend state_backend_storage_path
    savepoint_path allow_non_restored_state max_bundle_size max_bundle_time_mills object_reuse
    execution_mode_for_batch use_data_stream_for_batch faster_copy flink_conf_dir
    auto_watermark_interval shutdown_sources_after_idle_ms disable_metrics attached_mode
    operator_chaining finish_bundle_before_checkpointing
    storage_level bundle_size cache_disabled enable_spark_metric_sinks
"""


@cache
def beam_option_names() -> frozenset[str]:
    # --streaming is a flag of the commands that can stream, and the others must refuse it.
    return frozenset(declared_option_names() + _ENGINE_OPTIONS.split()) - {"streaming"}


def check_beam_values(args: list[str]) -> None:
    """Refuse in one line what Beam would refuse under a list of all its options."""
    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            options_parser().parse_known_args(args)
    except SystemExit:
        raise UsageError(complaint.getvalue().rpartition("error: ")[2].strip()) from None


def as_beam_args(key: str, value: Any) -> list[str]:
    """A config key as Beam takes it: a switch has no value, and is turned off by a `no_` twin."""
    text = value if isinstance(value, str) else json.dumps(value)
    declared = option_actions()
    action = declared.get(f"--{key}")
    if action.nargs == 0 if action else text.lower() in ("true", "false"):
        if to_bool(text):
            return [f"--{key}"]
        return [f"--no_{key}"] if f"--no_{key}" in declared else []
    # Beam reads --dry_run=false as true.
    return [] if text.lower() == "false" else [f"--{key}={text}"]
