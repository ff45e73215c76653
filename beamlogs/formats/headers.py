"""The directives of a W3C log, which say how to read the lines below them."""

import re
from typing import NamedTuple

_DIRECTIVE = re.compile(rb"#[ \t]*(fields|software|date)[ \t]*:([^\n]*)", re.IGNORECASE)
# What copying leaves before a line: a byte order mark, or a hole of NULs.
_BEFORE_A_LINE = b"\n\xbf\0"


class Header(NamedTuple):
    fields: str = ""
    software: str = ""
    date: str = ""

    def after(self, data: bytes) -> "Header":
        """The header that is in force below these lines."""
        if b"#" not in data:
            return self
        said = {
            found[1].decode().lower(): found[2].decode(errors="replace").strip()
            for found in _DIRECTIVE.finditer(data)
            if not found.start() or data[found.start() - 1] in _BEFORE_A_LINE
        }
        return self._replace(**said)


NO_HEADER = Header()
