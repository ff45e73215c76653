"""How a visitor came: by the campaign parameters of the request, or else by its referrer."""

from collections.abc import Sequence

import polars as pl

from ..model.path_patterns import parameter_regex

CHANNELS = ("direct", "internal", "search", "social", "ai", "email", "paid", "referral")

_SCHEME = r"[a-z][a-z0-9+.-]*://"
_COUNTRY = r"\.(?:com?\.)?[a-z]{2,3}"
# The first that fits wins, so mail.google.com and gemini.google.com stand before google.com.
_SITES = {
    "ai": r"chatgpt\.com|chat\.openai\.com|claude\.ai|perplexity\.ai|gemini\.google\.com"
    r"|copilot\.microsoft\.com|chat\.deepseek\.com|chat\.mistral\.ai|grok\.com|meta\.ai|poe\.com",
    "email": rf"(?:web)?mail\.[\w.-]+|outlook\.(?:live|office|office365)\.com|hotmail\.[\w.]+"
    rf"|com\.google\.android\.gm|gmx{_COUNTRY}",
    "search": rf"^(?:images\.|encrypted\.)?google{_COUNTRY}|bing\.com|duckduckgo\.com|baidu\.com"
    rf"|search\.[\w-]+{_COUNTRY}|^(?:yandex|ya){_COUNTRY}|ecosia\.org|startpage\.com|qwant\.com"
    r"|kagi\.com|sogou\.com|ask\.com|com\.google\.android\.googlequicksearchbox",
    "social": r"(?:facebook|instagram|twitter|x|linkedin|reddit|youtube|tiktok|vk|weibo|quora"
    rf"|whatsapp|snapchat|discord|tumblr|threads)\.com|pinterest{_COUNTRY}|t\.co|t\.me|lnkd\.in"
    r"|youtu\.be|threads\.net|bsky\.app|mastodon\.\w+|news\.ycombinator\.com|lobste\.rs",
}
# By utm_medium.
_MEDIA = {
    "paid": r"cp[acmv]|ppc|paid.*|display|banner|retargeting",
    "email": r"e[-_]?mail|newsletter",
    "social": r"social.*",
    "search": r"organic",
}
# What advertising networks add to a link. Facebook's fbclid is on unpaid links too.
_CLICK_IDS = r"(?:^|&)(?:gclid|gbraid|wbraid|dclid|msclkid|ttclid)="


def host_of(addresses: pl.Expr) -> pl.Expr:
    """The host of a URL or of a bare name: in lower case, with no `www.` and no port."""
    host = rf"^(?:{_SCHEME})?(?:[^/@]*@)?(?:www\.)?(\[[^\]/]*\]|[^/:?#]+)"
    return addresses.str.to_lowercase().str.extract(host).str.strip_chars_end(".")


def is_site(hosts: pl.Expr, sites: Sequence[str]) -> pl.Expr:
    """Whether each host is one of the sites, or a subdomain of one."""
    dotted = pl.lit(".") + hosts
    return pl.any_horizontal(pl.lit(False), *(dotted.str.ends_with(f".{site}") for site in sites))


def channel_of(sites: Sequence[str]) -> pl.Expr:
    """From `referrer`, `query` and `host`. A link from `host` or from `sites` is internal."""
    referrer, query = host_of(pl.col("referrer")), pl.col("query").str.to_lowercase()
    medium, source = (
        query.str.extract(parameter_regex(name)).str.extract("=(.+)")
        for name in ("utm_medium", "utm_source")
    )

    def by_site(hosts: pl.Expr) -> list[tuple[pl.Expr, str]]:
        return [(hosts.str.contains(rf"(?:^|\.)(?:{s})$"), name) for name, s in _SITES.items()]

    rules = [
        ((referrer == host_of(pl.col("host"))) | is_site(referrer, sites), "internal"),
        (query.str.contains(_CLICK_IDS), "paid"),
        *((medium.str.contains(f"^(?:{media})$"), name) for name, media in _MEDIA.items()),
        *by_site(source),
        *by_site(referrer),
        (referrer.is_not_null() | source.is_not_null(), "referral"),
    ]
    return pl.coalesce(
        *(pl.when(fits).then(pl.lit(name)) for fits, name in rules), pl.lit("direct")
    )
