"""The page's text and data. `test_parts_table.py` runs its script in a browser."""

import json
import re

import lxml.html
import pytest

from partsight.inference.predictions import REASON_NO_THRESHOLD
from partsight.reports.confusion import build_confusion_matrix
from tests.reports.generated_reports import build_table, build_tables, render_tables


def parse_page(tables):
    return lxml.html.fromstring(render_tables(tables))


def get_texts(page, xpath):
    return [" ".join(element.text_content().split()) for element in page.xpath(xpath)]


@pytest.mark.parametrize(
    ("error_counts", "splits", "expected"),
    [
        ({"lfd": 20, "fusion": 2}, ["train", "test", None], "fusion beats lfd by more than chance"),
        ({"lfd": 0, "fusion": 0}, ["train", "test"], "fusion and lfd tie for the best score"),
        ({"alexnet-lfd": 3}, ["train", "test"], "alexnet-lfd is the only method"),
        ({"lfd": 0, "fusion": 0}, ["train", None], "nothing to score"),
        ({}, [None], "No part has a label"),
    ],
)
def test_every_kind_of_run_has_its_result_and_valid_links(error_counts, splits, expected):
    page = parse_page(build_tables(error_counts, splits))
    text = get_texts(page, "//main")[0]
    assert expected in text
    assert not re.search(r"\bnan\b|<NA>", text)
    assert get_texts(page, "//nav/a") == get_texts(page, "//h2")
    assert set(page.xpath("//a/@href")) <= {f"#{anchor}" for anchor in page.xpath("//@id")}
    filters = json.loads(page.get_element_by_id("parts-data").text)["filters"]
    assert set(page.xpath("//@data-filter")) <= {entry["name"] for entry in filters}
    assert all(source.startswith("data:") for source in page.xpath("//@src"))


def test_cards_show_confident_mistakes_and_then_doubtful_parts_with_reasons():
    page = parse_page(build_tables({"lfd": 20, "fusion": 11}))
    cards = get_texts(page, "//main/div/article[@class='card']")
    assert len(cards) == 11 + 10
    assert "test/nut 10.stl" in cards[0]
    assert "Labelled nut, but taken for bolt (51.0%)." in cards[0]
    assert "accepted without review. Every method got it wrong." in cards[0]
    assert "marked for review: doubtful" in cards[1]
    assert "new/nut 0.stl" in cards[11]
    assert "Predicted nut (50.0%). Review: doubtful." in cards[11]
    assert "It needs a confidence of 51.0%." in cards[11]


def test_a_model_without_a_threshold_says_so_once_and_not_on_each_card():
    tables = build_tables({"alexnet-lfd": 0})
    tables["accuracy"]["review_threshold"] = float("nan")
    tables["predictions"] = tables["predictions"].assign(
        needs_review=True, reason=REASON_NO_THRESHOLD
    )
    page = parse_page(tables)
    assert get_texts(page, "//main/p[@class='notice']") == [
        "alexnet-lfd marks every prediction for review, however confident. "
        "Its confidence is not calibrated."
    ]
    assert not any("Review" in text for text in get_texts(page, "//article[@class='card']"))


def test_the_time_includes_preparing_the_parts():
    page = parse_page(build_tables({"lfd": 0}))
    assert get_texts(page, "//table[@class='scores']//td")[-1] == "75 s"


def test_the_number_of_images_does_not_grow_with_the_library():
    pages = [render_tables(build_tables({"lfd": size // 2}, size=size)) for size in (30, 90)]
    assert pages[0].count("<img") == pages[1].count("<img")


def test_a_confusion_matrix_adds_columns_for_predicted_classes_without_test_parts():
    rows = [("a", "a", 3), ("a", "z", 1), ("b", "a", 2), ("not shown", "y", 9)]
    rows = [dict(zip(["label", "predicted", "parts"], row, strict=True)) for row in rows]
    matrix = build_confusion_matrix(build_table("confusion", rows), ["a", "b"])
    assert matrix.counts.to_dict("list") == {"a": [3, 2], "b": [0, 0], "z": [1, 0]}
    assert matrix.fractions.loc["a"].tolist() == [0.75, 0, 0.25]
