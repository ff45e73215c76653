"""The `beamlogs` command."""

import importlib
import sys

from .siblings import load_sibling


def main() -> int:
    pipelines = load_sibling("pipelines")
    return importlib.import_module(f"{pipelines.__name__}.cli.main").main()


if __name__ == "__main__":
    sys.exit(main())
