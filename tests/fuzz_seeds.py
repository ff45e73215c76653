"""Write the inputs from which the scanner's fuzzer starts: each format's regexes and samples."""

import sys
from pathlib import Path

from beamlogs.formats.catalog import built_in_formats

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "stamps").write_text("05/Mar/2024:10:00:00 +0100\n2024-03-05T10:00:00.123Z\n42")
    for name, format in built_in_formats().items():
        patterns = "\n".join(layout.pattern for layout in format.layouts[:2])
        lines = "\n".join(sample["line"] for sample in format.samples[:3])
        (folder / name).write_text(f"{patterns}\n\n{lines}", "utf-8")
