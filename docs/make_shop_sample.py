"""Makes shop.log.gz: five made-up weeks of a shop, with something for each section of the report.

It has campaigns, durations, crawlers and abusers. On 6 March a newsletter brings a crowd, and the
shop fails under it, as app.log tells too.
"""

import gzip
import random
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from beamlogs.generate import access, clock, site

WEEKS = 5
# The last week is that of app.log.
EARLIER = (WEEKS - 1) * 7 * clock.DAY
NEWSLETTER = datetime(2024, 3, 6, 13, 30, tzinfo=UTC).timestamp()
OUTAGE = NEWSLETTER + 900, NEWSLETTER + 2700
BROWSER = access.AGENTS[0]
CRAWLER = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.0)"
# Some of those who would have come with no referrer come in one of these ways.
ARRIVALS = [
    ("https://www.reddit.com/", ""),
    ("https://chatgpt.com/", "utm_source=chatgpt.com"),
    ("https://www.google.com/", "utm_source=google&utm_medium=cpc&utm_campaign=garden-tools"),
    ("https://www.instagram.com/", "utm_source=instagram&utm_medium=social&utm_campaign=new-toys"),
]
MAILED = "-", "utm_source=newsletter&utm_medium=email&utm_campaign=spring-sale"
USUAL_SECONDS = {
    "/search": 0.45,
    "/checkout": 0.3,
    "/cart": 0.12,
    "/static": 0.003,
    "/favicon": 0.003,
    "/images": 0.008,
}
PROBES = [
    *("/.env", "/.env.backup", "/.aws/credentials", "/wp-login.php", "/wp-config.php.bak"),
    *("/phpmyadmin/", "/xmlrpc.php", "/phpinfo.php", "/actuator/env", "/.git/config"),
]

chance = random.Random(1)
Line = tuple[float, str]


def line(
    time: float,
    client: str,
    request: str,
    status: int = 200,
    size: int = 512,
    referrer: str = "-",
    agent: str = BROWSER,
) -> Line:
    path = request.split()[1]
    usual = next((took for start, took in USUAL_SECONDS.items() if path.startswith(start)), 0.06)
    took = usual * chance.lognormvariate(0, 0.5)
    if OUTAGE[0] <= time < OUTAGE[1] and usual > 0.01:
        took *= 25
        if chance.random() < 0.6:
            status, size = 503, 512
    stamp = datetime.fromtimestamp(time, UTC).strftime("%d/%b/%Y:%H:%M:%S +0000")
    fields = f'"{request} HTTP/1.1" {status} {size} "{referrer}" "{agent}" rt={took:.3f}'
    return time, f"{client} - - [{stamp}] {fields}\n"


def visits(lines: int, seed: int, is_crowd: bool) -> Iterator[Line]:
    starts: dict[int, float] = {}
    for hits in access.traffic(lines, seed, WEEKS * 7):
        for hit in hits.with_columns(client=access.address(False)).iter_rows(named=True):
            time, target = hit["second"] - EARLIER, access.TARGETS[hit["target"]]
            referrer, agent = access.REFERRERS[hit["referrer"]], access.AGENTS[hit["agent"]]
            is_arrival = agent in site.BROWSERS and "shop." not in referrer
            if is_arrival and (is_crowd or (referrer == "-" and chance.random() < 0.5)):
                referrer, query = MAILED if is_crowd else chance.choice(ARRIVALS)
                target += ("&" if "?" in target else "?") * bool(query) + query
            if is_crowd:
                if is_arrival or hit["person"] not in starts:
                    starts[hit["person"]] = NEWSLETTER + chance.uniform(0, 3300) - time
                time += starts[hit["person"]]
            request = f"{'POST' if hit['post'] else 'GET'} {target}"
            # The generator's own outages are left out.
            status = {503: 404 if target.startswith("/sale") else 200}.get(
                hit["status"], hit["status"]
            )
            if agent in site.BROWSERS or not is_crowd:
                yield line(time, hit["client"], request, status, hit["size"], referrer, agent)


def others() -> Iterator[Line]:
    night = NEWSLETTER - 9.45 * clock.DAY
    for n, probe in enumerate(PROBES):
        status, size = (200, 263) if probe == "/.git/config" else (404, 512)
        yield line(night + n, "203.0.113.250", f"GET {probe}", status, size)
    for n in range(60):
        yield line(night + 4 * clock.DAY + 20 * n, "198.51.100.250", "POST /login", 401)
    for n in range(240):
        time = NEWSLETTER + chance.uniform(-20, 4) * clock.DAY
        request = f"GET {access.TARGETS[n] if n % 20 else '/robots.txt'}"
        yield line(time, "192.0.2.250", request, size=24_000, agent=CRAWLER)


if __name__ == "__main__":
    lines = sorted([*visits(12_000, 1, False), *visits(1200, 2, True), *others()])
    text = "".join(text for _, text in lines)
    sample = Path(__file__).parent.parent / "sample" / "shop.log.gz"
    sample.write_bytes(gzip.compress(text.encode(), mtime=0))
