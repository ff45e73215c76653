from beamlogs.report.html import offline_page
from tests.browser import chromium, opened

LOGGED = '</script><!--<script>alert(1)</script><a href="https://example.com/">é &amp; %{y}</a>'


def test_logged_text_reaches_a_chart_as_text(tmp_path):
    script = """Plotly.newPlot("chart", [{type: "bar", x: [chartText(DATA.label)], y: [1]}]);"""
    file = tmp_path / "page.html"
    file.write_bytes(
        offline_page(
            title=LOGGED, body='<div id="chart"></div>', script=script, data={"label": LOGGED}
        )
    )
    with chromium() as browser, opened(browser, file) as page:
        assert page.title() == LOGGED
        assert page.locator(".xtick text").text_content() == LOGGED
        assert page.locator(".xtick a").count() == 0
