"""A made-up shop with a blog: its pages, the links between them, and who visits."""

from dataclasses import dataclass

import numpy as np

from ..parsing.lines import Numbers

HOST = "https://shop.example.com"
_CATEGORIES = ("books", "garden", "kitchen", "music", "outdoors", "tools", "toys", "travel")
_PRODUCTS_PER_CATEGORY, _POSTS = 50, 60

HOME, CATEGORY, PRODUCT, POST, SEARCH, CART, CHECKOUT, ORDER, THANKS, MISSING, LEAVE = range(11)

# From each kind of page, the weight of going to each kind.
_LINKS = {
    HOME: {CATEGORY: 42, PRODUCT: 14, POST: 10, SEARCH: 10, MISSING: 1, LEAVE: 23},
    CATEGORY: {PRODUCT: 62, CATEGORY: 10, HOME: 6, SEARCH: 4, LEAVE: 18},
    PRODUCT: {PRODUCT: 36, CATEGORY: 18, CART: 14, HOME: 3, MISSING: 1, LEAVE: 28},
    POST: {POST: 22, PRODUCT: 16, HOME: 8, MISSING: 2, LEAVE: 52},
    SEARCH: {PRODUCT: 60, SEARCH: 15, LEAVE: 25},
    CART: {CHECKOUT: 48, PRODUCT: 22, LEAVE: 30},
    CHECKOUT: {ORDER: 62, CART: 10, LEAVE: 28},
    ORDER: {THANKS: 100},
    THANKS: {HOME: 12, LEAVE: 88},
    MISSING: {HOME: 35, LEAVE: 65},
}
_ENTRIES = {HOME: 40, CATEGORY: 10, PRODUCT: 26, POST: 22, MISSING: 2}

_PAGES = {
    HOME: ["/"],
    CATEGORY: [f"/category/{name}" for name in _CATEGORIES],
    PRODUCT: [f"/product/{1000 + n}" for n in range(len(_CATEGORIES) * _PRODUCTS_PER_CATEGORY)],
    POST: [f"/blog/{topic}-tips-{n}" for topic in _CATEGORIES for n in range(1, _POSTS // 8 + 1)],
    SEARCH: [f"/search?q={name}" for name in _CATEGORIES],
    CART: ["/cart"],
    CHECKOUT: ["/checkout"],
    ORDER: ["/checkout"],
    THANKS: ["/thank-you"],
    MISSING: [f"/sale/{name}" for name in _CATEGORIES],
}
_SHARED_ASSETS = ["/static/app.css", "/static/app.js", "/static/logo.svg", "/favicon.ico"]
_PAGE_TARGETS = [path for kind in range(LEAVE) for path in _PAGES[kind]]

# Every request target: the pages, a picture for each page, then the shared assets.
PAGE_COUNT = len(_PAGE_TARGETS)
TARGETS = [*_PAGE_TARGETS, *(f"/images/{n}.jpg" for n in range(PAGE_COUNT)), *_SHARED_ASSETS]
SHARED_ASSET_COUNT = len(_SHARED_ASSETS)

OUTSIDE_REFERRERS = {
    "-": 40,
    "https://www.google.com/": 34,
    "https://www.bing.com/": 5,
    "https://duckduckgo.com/": 5,
    "https://news.example.org/weekly": 7,
    "https://forum.example.net/t/best-buys": 9,
}

_WEBKIT = "AppleWebKit/537.36 (KHTML, like Gecko)"
_APPLE = "AppleWebKit/605.1.15 (KHTML, like Gecko)"
_BROWSERS = {
    f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {_WEBKIT} Chrome/1{{}}.0.0.0 Safari/537.36": 30,
    f"Mozilla/5.0 (Linux; Android 10; K) {_WEBKIT} Chrome/1{{}}.0.0.0 Mobile Safari/537.36": 26,
    f"Mozilla/5.0 (iPhone; CPU iPhone OS 17_3 like Mac OS X) {_APPLE} Version/17.3 Mobile/15E1{{}} Safari/604.1": 22,  # noqa: E501
    f"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) {_WEBKIT} Chrome/1{{}}.0.0.0 Safari/537.36": 12,  # noqa: E501
    "Mozilla/5.0 (X11; Linux x86_64; rv:1{0}.0) Gecko/20100101 Firefox/1{0}.0": 10,
}
BROWSERS = {agent.format(v): weight for agent, weight in _BROWSERS.items() for v in range(10, 24)}
BOTS = {
    "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)": 45,
    "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)": 25,
    "Mozilla/5.0 (compatible; AhrefsBot/7.0; +http://ahrefs.com/robot/)": 15,
    "python-requests/2.31.0": 10,
    "curl/8.5.0": 5,
}


def choose(random: np.random.Generator, weights: list[int], count: int) -> Numbers:
    return random.choice(len(weights), count, p=np.divide(weights, sum(weights)))


@dataclass(frozen=True)
class Walks:
    """Page views, in the order of their visit and step."""

    visit: Numbers
    step: Numbers
    kind: Numbers
    page: Numbers


def walk(random: np.random.Generator, visits: int) -> Walks:
    """Visitors who follow links, and mostly stay with the topic that they came for."""
    links = np.array([[_LINKS[a].get(b, 0) for b in range(LEAVE + 1)] for a in range(LEAVE)])
    thresholds = links.cumsum(axis=1) / links.sum(axis=1, keepdims=True)
    visit = np.arange(visits)
    kind = np.array(list(_ENTRIES))[choose(random, list(_ENTRIES.values()), visits)]
    steps: list[tuple[Numbers, Numbers, Numbers]] = []
    while len(visit):
        steps.append((visit, np.full(len(visit), len(steps)), kind))
        kind = (random.random((len(visit), 1)) > thresholds[kind]).sum(axis=1)
        visit, kind = visit[kind < LEAVE], kind[kind < LEAVE]
    visit, step, kind = (np.concatenate(column) for column in zip(*steps, strict=True))
    order = np.argsort(visit, kind="stable")
    visit, step, kind = visit[order], step[order], kind[order]

    topics = len(_CATEGORIES)
    strays = random.random(len(visit)) < 0.15
    topic = (random.integers(topics, size=visits)[visit] + strays * step) % topics
    sizes = np.array([len(_PAGES[kind]) for kind in range(LEAVE)])
    per_topic = sizes[kind] // topics
    # Cubed, so that a few pages of each topic get most of its views.
    within = topic * per_topic + (random.random(len(visit)) ** 3 * per_topic).astype(int)
    return Walks(visit, step, kind, (sizes.cumsum() - sizes)[kind] + within)
