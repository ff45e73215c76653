"""The names of Beam's options, known without the seconds that importing Beam takes."""

import importlib.util
import re
from functools import cache
from pathlib import Path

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
    package = importlib.util.find_spec("apache_beam")
    assert package and package.origin
    source = (Path(package.origin).parent / "options" / "pipeline_options.py").read_text("utf-8")
    declared = re.findall(r"""^\s*(?:\w+\.add_\w+\()?['"]--([\w-]+)['"]""", source, re.MULTILINE)
    # --streaming is a flag of the commands that can stream, and the others must refuse it.
    return frozenset(declared + _ENGINE_OPTIONS.split()) - {"streaming"}
