import polars as pl
import pytest

from beamlogs import UsageError
from beamlogs.columns.routes import Routes


def fold(targets, *rules):
    parts = [[*target.split("?"), None][:2] if target else [None, "q=1"] for target in targets]
    hits = pl.DataFrame(parts, {"path": pl.String, "query": pl.String}, orient="row")
    return Routes(*rules).fold(hits)["path"].to_list()


@pytest.mark.parametrize(
    "route", ["/product/:id", "/product/:id/", "/product/{id}", "/product/<int:id>"]
)
def test_a_name_is_one_segment(route):
    others = ["/product", "/product/", "/product/1/reviews", "/old/product/1", None]
    assert fold(["/product/1", "/product/a-b/", *others], route) == [route, route, *others]


def test_the_first_route_that_fits_wins():
    routes = ["/docs/new", "/docs/:page.html", "/docs/*"]
    paths = ["/docs/new", "/docs/a.html", "/docs/a/b.html", "/docs/axhtml", "/docs"]
    assert fold(paths, routes) == [*routes, "/docs/*", "/docs"]


@pytest.mark.parametrize("names", [["q", "page"], ["q,page"], "q, page", ["?q", "page", "q"]])
def test_kept_parameters_come_in_the_order_given(names):
    targets = ["/s?page=2&utm=x&q=a", "/s?q=a&page=2", "/s?faq=1", "/s?q", "/p/1?q=", "/s", None]
    expected = ["/s?q=a&page=2", "/s?q=a&page=2", "/s", "/s?q", "/p/:id?q=", "/s", None]
    assert fold(targets, ["/p/:id"], names) == expected


@pytest.mark.parametrize("targets", [[], [None]])
def test_hits_with_no_paths(targets):
    assert fold(targets, ["/p/:id"], ["q"]) == targets


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ((["product/:id"], []), "must be a path"),
        ((["^/product/[0-9]+$"], []), "must be a path"),
        ((["/a/:id, /b/:id"], []), "reads as several"),
        ((["/search?q=*"], []), "--keep_query"),
        (([], ["q=1"]), "takes names"),
    ],
)
def test_refused_rules(rules, cause):
    with pytest.raises(UsageError, match=cause):
        Routes(*rules)
