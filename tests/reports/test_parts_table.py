"""The table of all parts, in Chromium. `make test` installs it where there is apt-get."""

import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from tests.reports.generated_reports import build_table, build_tables, render_tables

CHROMIUM = shutil.which("chromium")
MARKUP = """</script><!--<script><img src=x onerror="alert('&amp;')">"""
LONG_RIGHT_TO_LEFT_NAME = "\N{RIGHT-TO-LEFT OVERRIDE}" + "אום" * 300

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def open_page(tmp_path_factory):
    """A function that loads the page of some tables, and fails on a script error or a request."""
    file = tmp_path_factory.mktemp("report") / "report.html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)

        def open_page(tables):
            file.write_text(render_tables(tables), encoding="utf-8")
            page = browser.new_page(viewport={"width": 1366, "height": 768}, offline=True)
            page.goto(file.as_uri())
            assert not page.page_errors()
            assert {request.url for request in page.requests()} == {file.as_uri()}
            return page

        yield open_page


def get_column(page, title):
    titles = page.locator("#parts-table th").all_text_contents()
    return page.locator(f"#parts-table td:nth-child({titles.index(title) + 1})").all_text_contents()


def test_parts_can_be_paged_sorted_searched_and_filtered(open_page):
    page = open_page(build_tables({"lfd": 5, "fusion": 2}))
    page.click("#parts-next")
    assert page.inner_text("#parts-status") == "21 to 40 of 120"

    page.click("#parts-table th >> text=Confidence")
    assert get_column(page, "Confidence")[:3] == ["50.0%", "50.0%", "50.1%"]
    page.click("#parts-table th >> text=Confidence")
    assert get_column(page, "Confidence")[0] == "53.9%"  # empty cells stay last

    page.click("#parts-table th >> text=Size")
    page.fill("#parts-search", "TRAIN/  bolt")
    assert get_column(page, "Size, mm") == [str(size) for size in range(2, 41, 2)]
    page.fill("#parts-search", "no such part")
    assert page.inner_text("#parts-status") == "No part matches"

    page.click("a[data-filter=mistakes]")
    assert get_column(page, "Path") == ["test/nut 0.stl", "test/bolt 1.stl"]
    assert get_column(page, "Predicted") == ["bolt", "nut"]


def test_paths_labels_and_attributes_stay_text(open_page):
    tables = build_tables({"lfd": 2}, labels=[MARKUP, LONG_RIGHT_TO_LEFT_NAME], size=4)
    paths = tables["parts"]["path"]
    tables["attributes"] = pd.DataFrame({"path": paths, MARKUP: MARKUP, "Notes": "007"})
    tables["refused"] = build_table("refused", [{"path": MARKUP, "reason": MARKUP}])
    page = open_page(tables)
    assert set(get_column(page, "Path")) == {*paths, MARKUP}
    assert set(get_column(page, "Label")) == {MARKUP, LONG_RIGHT_TO_LEFT_NAME, ""}
    assert set(get_column(page, MARKUP)) == {MARKUP, ""}
    assert f"Refused: {MARKUP}" in get_column(page, "Notes")
    assert page.locator("img[onerror]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 1366
