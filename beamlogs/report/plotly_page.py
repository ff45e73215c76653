"""A page in one file, which works offline and may run no script but its own."""

import base64
import hashlib
import html
import json
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

# For the page's script. Plotly reads tags such as <a> in labels, so logged text goes through
# `chartText` on its way there. Elsewhere it goes into `textContent`, never into markup.
_PRELUDE = """\
"use strict";
const DATA = JSON.parse(document.getElementById("data").textContent);
const chartText = (text) => String(text).replace(/[&<>%]/g, (c) => `&#${c.charCodeAt(0)};`);
"""


def offline_page(*, title: str, body: str, script: str, data: Any, style: str = "") -> bytes:
    """The page. `body`, `script` and `style` are trusted; logged text belongs in `data`.

    The script finds `DATA`, `Plotly` and `chartText` defined.
    """
    scripts = [_chart_library(), _PRELUDE + script]
    # Plotly writes style elements and attributes of its own.
    policy = (
        f"default-src 'none'; script-src {' '.join(map(_hash, scripts))}; "
        "style-src 'unsafe-inline'; img-src data: blob:; base-uri 'none'; form-action 'none'"
    )
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta name="color-scheme" content="light dark">',
        # Without an icon, a browser asks the server for one.
        '<link rel="icon" href="data:,">',
        f"<title>{html.escape(title)}</title>\n<style>{style}</style>\n</head>\n<body>",
        body,
        f'<script type="application/json" id="data">{embedded_json(data)}</script>',
        *(f"<script>{each}</script>" for each in scripts),
        "</body>\n</html>\n",
    ]
    return "\n".join(lines).encode(errors="replace")


def embedded_json(data: Any) -> str:
    """JSON with no `<`, so that it can neither end its element nor open a comment."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def package_text(package: str, file: str) -> str:
    """A file of an installed package, which need not be imported for it."""
    return Path(str(distribution(package).locate_file(file))).read_text(encoding="utf-8")


def _chart_library() -> str:
    return package_text("plotly", "plotly/package_data/plotly.min.js")


def _hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
