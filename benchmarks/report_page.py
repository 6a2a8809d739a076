"""Measure the size of `report.html` for a large library, and its speed in Chromium.

    python benchmarks/report_page.py HOME [--parts 20000]

The tables of the finished run in HOME are repeated under new paths, up to that many parts.
"""

import argparse
import math
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import pandas as pd
from PIL import Image
from playwright.sync_api import sync_playwright

from partsight.config.settings import Settings
from partsight.pipeline.manifest import read_manifest, read_report
from partsight.reports.galleries import GalleryBuilder
from partsight.reports.page import RunSummary, render_page
from partsight.schemas import TABLES
from partsight.storage.home import Home
from partsight.storage.results import ResultStore

REPEATED_TABLES = ["parts", "predictions", "clusters", "suspects", "duplicates", "attributes"]
REPEAT_COUNT = 5
ACTIONS = {
    "search": "searchInput.value = 'copy 1 e'; filterRows()",
    "clear the search": "searchInput.value = ''; filterRows()",
    "sort by path": "sortRows(0)",
    "sort by confidence": "sortRows(columns.findIndex(({title}) => title === 'Confidence'))",
}
# Reading `offsetHeight` forces the layout, so that it is included in the time.
TIMED_ACTION = """() => {{
    const start = performance.now(); {}; document.body.offsetHeight;
    return performance.now() - start;
}}"""


def repeat_tables(tables: dict[str, pd.DataFrame], part_count: int) -> dict[str, pd.DataFrame]:
    """Return `tables` with at least `part_count` parts. The first copy keeps its paths."""
    copy_count = math.ceil(part_count / len(tables["parts"]))
    repeated_tables = dict(tables)
    for name in REPEATED_TABLES:
        table = tables[name]
        path_columns = table.columns.intersection(["path", "part_a", "part_b"])
        copies = [
            table.assign(**{column: f"copy {number}/" + table[column] for column in path_columns})
            for number in range(1, copy_count)
        ]
        repeated_tables[name] = pd.concat([table, *copies], ignore_index=True)
    return repeated_tables


def write_page(home: Home, part_count: int, file: Path) -> None:
    tables = {name: read_report(home, name) for name in [*TABLES, "attributes"]}
    tables = repeat_tables(tables, part_count)
    blank_image = Image.new("L", (1, 1))
    summary = RunSummary("library", False, Settings(), read_manifest(home), "", blank_image, [])
    with closing(ResultStore(home.results)) as store:
        start_time = time.process_time()
        page = render_page(summary, tables, GalleryBuilder(store, tables["parts"]))
        cpu_seconds = time.process_time() - start_time
    file.write_text(page, encoding="utf-8")
    print(
        f"{len(tables['parts']):,} parts: {file.stat().st_size / 1e6:.1f} MB, "
        f"{page.count('<img')} images, rendered in {cpu_seconds:.1f} s of CPU"
    )


def measure_in_browser(file: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768}, offline=True)
        load_times = []
        for _ in range(REPEAT_COUNT):
            page.goto(file.as_uri())
            load_times.append(page.evaluate("performance.now()"))
        print(f"load: {median(load_times):.0f} ms")
        for name, script in ACTIONS.items():
            times = [page.evaluate(TIMED_ACTION.format(script)) for _ in range(REPEAT_COUNT)]
            print(f"{name}: {median(times):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--parts", type=int, default=20_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory) / "report.html"
        write_page(Home(arguments.home), arguments.parts, file)
        measure_in_browser(file)


if __name__ == "__main__":
    main()
