"""Many distinct user agents pass a prefilter first, which must never change the answer."""

from random import Random

import polars as pl
from crawlerdetect import CrawlerDetect
from crawlerdetect.providers import crawlers
from rstr.xeger import Xeger

from beamlogs.columns.bots import is_bot
from tests.support import BROWSER


def test_the_prefilter_agrees_with_the_list():
    examples = Xeger(Random(0))
    marks = [examples.xeger(mark) for mark in crawlers.data]
    agents = [*marks[::3], *(f"{BROWSER} {mark.upper()}" for mark in marks[1::3])]
    agents += ["YandexSearch/1", "Yandex/1", "Cubot Phone", "\u017fpider", " ", "", BROWSER]
    expected = [CrawlerDetect().is_crawler(agent) for agent in agents]
    assert 0 < sum(expected) < len(agents)
    assert is_bot(pl.Series([*agents, None])).to_list() == [*expected, False]


def test_apache_calling_itself_is_no_person():
    agents = ["Apache/2.4.52 (Ubuntu) OpenSSL/3.0.2 (internal dummy connection)"]
    people = [f"Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/{n}.0" for n in range(200)]
    assert is_bot(pl.Series(agents + people)).to_list() == [True] + [False] * 200
