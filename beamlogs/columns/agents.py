"""Name the browser, system and device of people, and each bot, with ua-parser."""

import re
from functools import cache, lru_cache
from typing import Any

import polars as pl

from .bots import SEARCHED_CHARACTERS, bot_signature

_SCHEMA = dict.fromkeys(("browser", "system", "device", "crawler"), pl.String)
_UNKNOWN, _ABSENT = "Unknown", "No user agent"
_DESKTOPS = ("Windows", "Mac OS X", "Chrome OS", "Linux", "Ubuntu", "Fedora", "Debian", "FreeBSD")
# An address on the web or of mail, with its domain as the group.
_ADDRESS = re.compile(r"(?:https?://|www\.|@)(?:www\.)?([\w-]+(?:\.[\w-]+)+)[^\s;,()]*")
# The list of bots knows these words, which are no names.
_NO_NAME = re.compile(
    r"(?i)(?:(?:ro)?bot|crawl(?:er)?|spider|reader|fetch(?:er)?|feed|rss|favicon|validator"
    r"|check(?:er)?|monitor(?:ing)?|scan(?:ner)?|scraper?|agent|index(?:er)?|preview|https?)s?"
)
# A program names itself after "compatible", or at the very start with a version.
_PRODUCT = re.compile(
    r"(?i)compatible; *(?!MSIE|Konqueror)([a-z][\w.-]+)(?=[/;)])"
    r"|^(?!Mozilla|Opera|Safari)([a-z][\w.-]+(?: [a-z][\w.-]*){0,3})(?=/| \()"
)

_Names = tuple[str | None, str | None, str | None, str | None]


def name_agents(agents: pl.DataFrame) -> pl.DataFrame:
    """Rows with `user_agent` and `bot` gain the first three columns, or else `crawler`."""
    distinct = agents.select("user_agent", "bot").unique()
    names = pl.DataFrame([_names(*row) for row in distinct.iter_rows()], _SCHEMA, orient="row")
    return agents.join(distinct.hstack(names), ["user_agent", "bot"], nulls_equal=True)


@lru_cache(1 << 17)
def _names(user_agent: str | None, bot: bool) -> _Names:
    if not user_agent:
        return _ABSENT, _ABSENT, _ABSENT, None
    text = user_agent[:SEARCHED_CHARACTERS]
    program = _parser("program").parse_user_agent(text)
    family = program.family if program else None
    if bot:
        return None, None, None, _crawler(text, family)
    system = found.family if (found := _parser("system").parse_os(text)) else _UNKNOWN
    return family or _UNKNOWN, system.replace("Mac OS X", "macOS"), _device(text, system), None


@cache
def _parser(of: str) -> Any:
    """For one of ua-parser's lists. That of devices takes the longest, and is seldom needed."""
    from ua_parser import Parser, load_lazy_builtins

    lists = zip(("program", "system", "device"), load_lazy_builtins(), strict=True)
    chosen: Any = tuple(matchers if name == of else [] for name, matchers in lists)
    return Parser.from_matchers(chosen)


def _crawler(text: str, family: str | None) -> str:
    signature = bot_signature(text) or _UNKNOWN
    name = _own_name(text, signature)
    if not family or family.lower() not in text.lower():
        return name
    known = signature.lower() in family.lower() or family.lower() in signature.lower()
    if (known or "bot" in family.lower()) and (other := _own_name(text, family)) != name:
        # For a bot that it does not know, ua-parser names the browser that the bot poses as.
        device = _parser("device").parse_device(text)
        return other if device and device.family == "Spider" else name
    return name


def _own_name(text: str, signature: str) -> str:
    """The whole word by which a bot gave itself away, or else its product, domain or phrase."""
    core = re.escape(re.sub(r"^\W+|/[\d.]*$|\W+$", "", signature))
    words = _ADDRESS.sub(";", text)
    word = re.search(rf"(?i)(?:[a-z][\w.-]*)?{core}(?:-?[a-z]|\.[a-z]{{2}})*", words)
    if word and word[0] and not _NO_NAME.fullmatch(word[0]):
        return word[0]
    for product in _PRODUCT.finditer(words):
        if not _NO_NAME.fullmatch(name := product[1] or product[2]):
            return name
    if address := _ADDRESS.search(text):
        return address[1].lower()
    phrase = re.search(rf"(?i)(?:\b[a-z]+ ){{0,3}}{core}[a-z]*", words)
    return (phrase and phrase[0]) or _UNKNOWN


def _device(text: str, system: str) -> str:
    """ua-parser names models, not kinds. Android's tablets leave out the word Mobile."""
    if "iPad" in text or "Kindle" in text or (system == "Android" and "Mobi" not in text):
        return "Tablet"
    if "Mobi" in text or "iPhone" in text:
        return "Phone"
    return "Desktop" if system in _DESKTOPS or "X11" in text else _UNKNOWN
