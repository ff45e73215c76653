"""Name the browser, system and device of people, and each bot, with ua-parser."""

from functools import lru_cache

import polars as pl

from .bots import SEARCHED_CHARACTERS, bot_signature

_SCHEMA = dict.fromkeys(("browser", "system", "device", "crawler"), pl.String)
_UNKNOWN, _ABSENT = "Unknown", "No user agent"
_DESKTOPS = ("Windows", "Mac OS X", "Chrome OS", "Linux", "Ubuntu", "Fedora", "Debian", "FreeBSD")

_Names = tuple[str | None, str | None, str | None, str | None]


def name_agents(agents: pl.DataFrame) -> pl.DataFrame:
    """Rows with `user_agent` and `bot` gain the first three columns, or else `crawler`."""
    distinct = agents.select("user_agent", "bot").unique()
    names = pl.DataFrame([_names(*row) for row in distinct.iter_rows()], _SCHEMA, orient="row")
    return agents.join(distinct.hstack(names), ["user_agent", "bot"], nulls_equal=True)


@lru_cache(1 << 17)
def _names(user_agent: str | None, bot: bool) -> _Names:
    import ua_parser

    if not user_agent:
        return _ABSENT, _ABSENT, _ABSENT, None
    text = user_agent[:SEARCHED_CHARACTERS]
    program = ua_parser.parse_user_agent(text)
    family = program.family if program else None
    if bot:
        device = ua_parser.parse_device(text)
        return None, None, None, _crawler(text, family, device and device.family)
    system = found.family if (found := ua_parser.parse_os(text)) else _UNKNOWN
    return family or _UNKNOWN, system.replace("Mac OS X", "macOS"), _device(text, system), None


def _crawler(text: str, family: str | None, device: object) -> str:
    # For a bot that it does not know, ua-parser names the browser that the bot poses as.
    signature = bot_signature(text) or _UNKNOWN
    if family and family.lower() in text.lower() and device == "Spider":
        known = signature.lower() in family.lower() or family.lower() in signature.lower()
        if known or "bot" in family.lower():
            return family
    return signature


def _device(text: str, system: str) -> str:
    """ua-parser names models, not kinds. Android's tablets leave out the word Mobile."""
    if "iPad" in text or "Kindle" in text or (system == "Android" and "Mobi" not in text):
        return "Tablet"
    if "Mobi" in text or "iPhone" in text:
        return "Phone"
    return "Desktop" if system in _DESKTOPS or "X11" in text else _UNKNOWN
