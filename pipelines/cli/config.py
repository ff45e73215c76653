"""Read a YAML config file."""

import re
from collections import Counter
from typing import Any

import yaml

from beamlogs import UsageError

_LARGEST = 1 << 20
_NOTHING = ("", "~", "null", "Null", "NULL")
_HINTS = {
    "alias|'%'": "Quote a value that starts with * or %.",
    "escape": "Put a value that has a backslash in single quotes.",
}


class _Loader(yaml.BaseLoader):
    """Leaves every value as typed: YAML itself reads `no` as false, and `10:30` as 630."""

    def construct_scalar(self, node: Any) -> Any:
        if node.style == '"' and re.search(r"[\0\a\b\f\v]", node.value):
            raise UsageError(f"line {node.start_mark.line + 1} has an escape, such as \\b")
        text = super().construct_scalar(node)
        return text.rstrip("\n") if node.style in ("|", ">") else text

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if twice := _repeated([key.value for key, _ in node.value]):
            raise UsageError(f"the key '{twice}' stands twice")
        return mapping


def read_config(path: str) -> dict[str, Any]:
    """The file's keys in the spelling of the flags. Those with no value are left out."""
    try:
        with open(path, "rb") as file:
            data = file.read(_LARGEST + 1)
        if len(data) > _LARGEST:
            raise UsageError("it is larger than 1 MiB")
        config = yaml.load(data, _Loader) or {}
    except OSError as error:
        raise UsageError(f"cannot read the config {path}: {error.strerror}") from None
    except (yaml.YAMLError, UsageError) as error:
        hint = "".join(f"\n{text}" for sign, text in _HINTS.items() if re.search(sign, str(error)))
        raise UsageError(f"the config {path} is not valid YAML in UTF-8: {error}{hint}") from None
    if not isinstance(config, dict):
        raise UsageError(f"the config {path} must hold lines like `key: value`")
    keys = [key.lstrip("-").replace("-", "_").lower() for key in config]
    if twice := _repeated(keys):
        raise UsageError(f"in the config {path}, the key '{twice}' stands twice")
    pairs = zip(keys, config.values(), strict=True)
    return {key: value for key, value in pairs if value not in _NOTHING}


def _repeated(keys: list[str]) -> str | None:
    return next((key for key, count in Counter(keys).items() if count > 1), None)


def read_mapping(given: Any) -> dict[str, Any]:
    """A flag's mapping: from the config, from a YAML file of its own, or typed as YAML."""
    if isinstance(given, str) and given.lower().endswith((".yaml", ".yml")):
        config = read_config(given)
        return config.get("json_fields", config)
    try:
        mapping = yaml.load(given, _Loader) if isinstance(given, str) else given
    except yaml.YAMLError:
        mapping = None
    if not isinstance(mapping, dict):
        raise UsageError("it takes a .yaml file, or pairs as in '{time: ts, path: req.url}'")
    return mapping
