"""Search texts on a hand-made table, whose recognised parts have meaningless file names."""

import json
import random

import pandas as pd
import pytest

from partsight import PartsightError
from partsight.schemas import TABLES
from partsight.search.query.conditions import MissingDimensionsError
from partsight.search.query.finder import select_parts
from partsight.search.query.part_table import PartTable


def describe_part(extents, standard_type=None, designation=None, **columns):
    extents_mm = dict(zip(["length_mm", "width_mm", "height_mm"], extents, strict=True))
    defaults = {"standard_type": standard_type, "designation": designation, "hole_count": 0}
    return {**extents_mm, **defaults, "needs_review": False, **columns}


def describe_screw(head, diameter, length, standard="ISO 4762", **columns):
    return describe_part(
        (length + diameter, 1.7 * diameter, 1.7 * diameter),
        f"{head}_screw",
        f"{head.replace('_', ' ')} screw M{diameter}x{length}",
        thread=f"M{diameter}",
        nominal_diameter_mm=diameter,
        nominal_length_mm=length,
        standard=standard,
        **columns,
    )


def describe_ring(bore, diameter, height, *names, **columns):
    sizes = {"bore_diameter_mm": bore, "outer_diameter_mm": diameter, "hole_count": 1}
    return describe_part((diameter, diameter, height), *names, **sizes, **columns)


def describe_stock(standard_type, section, length, extents):
    designation = f"{standard_type.replace('_', ' ')} {section}x{length}"
    return describe_part(
        extents, standard_type, designation, section=section, nominal_length_mm=length
    )


# Each part's name in the tests, which is not in its path unless `PATHS` has it.
PARTS = {
    "5x18": describe_screw("socket_head", 5, 18),
    "5x20": describe_screw("socket_head", 5, 20),
    "5x120": describe_screw("socket_head", 5, 120),
    "50x200": describe_screw("socket_head", 50, 200),
    "2.5x8": describe_screw("socket_head", 2.5, 8),
    "csk": describe_screw("countersunk", 5, 20, "ISO 10642", drive="hex_socket"),
    "fine": describe_screw("hex_head", 8, 16, None, pitch_mm=1) | {"thread": "M8x1"},
    "inch": describe_screw("hex_head", 6.35, 25.4, "ASME B18.2.1")
    | {"thread": "1/4", "designation": "hex head screw 1/4 x 1"},
    "inch10": describe_screw("set", 4.826, 38.1, None)
    | {"thread": "#10", "designation": "set screw #10 x 1-1/2"},
    "washer": describe_ring(
        8.4,
        16,
        1.6,
        "washer",
        "plain washer M8",
        thread="M8",
        standard="ISO 7089",
        thickness_mm=1.6,
    ),
    "bearing": describe_ring(8.01, 22, 7, "bearing", "ball bearing 608 (8x22x7)", size_code="608"),
    "flat": describe_stock("flat_bar", "80x16", 500, (500, 80, 16)),
    "slice": describe_stock("flat_bar", "50x10", 90, (90, 50, 10)),
    "rod": describe_stock("round_bar", "30", 100, (100, 30, 30)),
    "angle": describe_stock("equal_angle", "50x50x5", 500, (500, 50, 50)),
    "unequal": describe_stock("unequal_angle", "75x50x5", 500, (500, 75, 50)),
    "ipe100": describe_stock("i_beam", "IPE 100", 300, (300, 100, 55)),
    "heb300": describe_stock("i_beam", "HEB 300", 100, (300, 300, 100)),
    "plate": describe_part((60, 40, 3), thickness_mm=2.999, hole_count=4),
    "named": describe_part((45, 12, 12)),
}
PATHS = {
    "csk": "Socket screws/k.stl",
    "washer": "screws and washers/w.stl",
    "slice": "Flat Bar 90x10.step",
    "plate": "Gehäuse/MotorMount (v2).3mf",
    "named": "legacy/ISO4762_SocketHeadCapScrew_M6x35.step",
}
PATHS = {name: PATHS.get(name, f"q{chr(97 + index)}.stl") for index, name in enumerate(PARTS)}
METRIC_SCREWS = "5x18 5x20 5x120 50x200 2.5x8 csk fine named"


def build_table(has_dimensions=True):
    paths = pd.Series(PATHS, name="path")
    schema = TABLES["dimensions"]
    dimensions = pd.DataFrame(PARTS.values()).assign(path=list(paths))
    parts = paths.to_frame().assign(
        label=pd.Series({"plate": "bracket"}), predicted=pd.Series({"rod": "shaft"})
    )
    attributes = paths.to_frame().assign(
        **{
            "material": pd.Series({"plate": "Stainless Steel", "rod": "steel", "flat": "brass"}),
            "Weight (g)": pd.Series({"plate": "56,5", "rod": "555"}),
            "mass": pd.Series({"plate": "56,5", "rod": "555"}),
            "supplier": pd.Series({"flat": "Steel & Co"}),
            "label": pd.Series({"flat": "offcut"}),
        }
    )
    holes = pd.DataFrame(
        [
            (PATHS["plate"], 5.0, 3.0, True, "countersunk"),
            (PATHS["bearing"], 8, 7, True, "through"),
        ],
        columns=["path", "diameter_mm", "depth_mm", "through", "kind"],
    )
    dimensions = schema.conform(dimensions.reindex(columns=list(schema.columns)))
    return PartTable(parts, attributes, *((dimensions, holes) if has_dimensions else (None, None)))


@pytest.fixture(scope="module")
def table():
    return build_table()


def find_names(table, text):
    names_by_path = {path: name for name, path in PATHS.items()}
    return [names_by_path[path] for path in select_parts(table, text).get_rows()["path"]]


EXPECTED_BY_TEXT = {
    "M5 socket head screw length 18..22": "5x18 5x20",
    "do we have an M5 socket head screw, about 20 long?": "5x18 5x20",
    "SCREW, SOCKET HEAD, M5 18-22": "5x18 5x20",
    "M5x20": "5x20 csk",
    "m5 x 20 SHCS": "5x20",
    "M5\u00d70.8\u00d720mm allen bolts": "5x20",
    "ISO4762-M5x20": "5x20",
    "hex socket countersunk head screw M5 20 mm": "csk",
    "5x20 screw": "5x20 csk",
    "screw 20": "5x20 csk",
    "M5": "5x18 5x20 5x120 csk",
    "M5 longer than 20": "5x120",
    "M2,5": "2.5x8",
    "M2": "",
    "M8x16": "fine",
    "M8x1 screw": "fine",
    "M8x1.25 screw": "",
    "M6x35 socket screw": "named",
    "M6 screw length 35": "named",
    "M6x3": "",
    "screws": f"{METRIC_SCREWS} inch inch10",
    "1/4-20 x 1 hex bolt": "inch",
    '1/4" bolt 1"': "inch",
    "1/4-20 UNC x 1/2": "",
    "10-32 x 1-1/2": "inch10",
    "#10 grub screw 1½": "inch10",
    "length 1.5 in": "inch10",
    "length 1 1/2": "inch10",
    "length 3,81 cm": "inch10",
    "length 25": "",
    "overall length 25": "5x20 csk",
    "washer M8 DIN 125": "washer",
    "flat washer 8.4x16x1.6": "washer",
    "ISO4762": "5x18 5x20 5x120 50x200 2.5x8 named",
    "din 912 m6": "named",
    "ISO 476": "",
    "608 bearing": "bearing",
    "608-2RS": "bearing",
    "bearing 8x22x7": "bearing",
    "bearing width 7": "bearing",
    "bore 8": "bearing",
    "608 bore 8 od 22": "bearing",
    "8 mm bore 22 mm OD": "bearing",
    "outer diameter 20-25": "bearing",
    "outer_diameter between 15 and 20 mm": "washer",
    "Ø 22 ± 0.5": "bearing",
    "thickness < 3 mm": "washer",
    "thickness <= 3": "washer plate",
    "3 mm thick": "plate",
    "flat bar 80x16": "flat",
    "flat bar 16 x 80 mm, 500 mm": "flat",
    "flat bar 80x160": "",
    "flat bar 500x16": "flat",
    "flat bar 90x10": "slice",
    "flat bar 50x10": "",
    "30 mm round bar": "rod",
    "round bar 100": "",
    "IPE 100": "ipe100",
    "HE 300 B": "heb300",
    "I-beam 100": "ipe100",
    "angle 50x50x5": "angle",
    "L50x5": "angle",
    "angles": "angle unequal",
    "40x60x3": "plate",
    "holes >= 4": "plate",
    "4 holes of diameter 5": "plate",
    "hole diameter 5": "plate",
    "5 mm holes": "plate",
    "hole depth > 5": "bearing",
    "countersunk holes": "plate",
    "through hole": "plate bearing",
    "material=steel": "plate rod",
    "material steel without holes": "rod",
    'Material: "stainless steel"': "plate",
    "steel": "plate rod flat",
    "steel -stainless": "rod flat",
    "mass < 100": "plate",
    "weight (g) 100..600": "rod",
    "class=shaft": "rod",
    "label=offcut": "flat",
    "Brackets": "plate",
    "GEHÄUSE motormount": "plate",
    "gehäuse/motor_mount": "plate",
    '"motor mount"': "plate",
    "3mf": "plate",
    "M6 or M50": "50x200 named",
    "brass or titanium": "flat",
    "M5x20 not countersunk": "5x20",
}


@pytest.mark.parametrize(("text", "expected"), EXPECTED_BY_TEXT.items())
def test_a_text_finds_exactly_the_expected_parts(table, text, expected):
    assert select_parts(table, text).interpretation["not_understood"] == []
    assert sorted(find_names(table, text)) == sorted(expected.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("M5 screw titanium", "titanium"),
        ("M5 not stainles5", "stainles5"),
        ("M5 colour=red", "colour=red"),
        ("M5 length > abc", "length > abc"),
        ("M5 length -5", "length -5"),
        ("M5 length > 1,000", "length > 1,000"),
        ("M5 screw or M6", "screw or m6"),
        ("M5 mass < 5 mm", "mass < 5 mm"),
        ("M5 not", "not"),
        ("bearing 22", "22"),
        ("M5 .*", ".*"),
        ('M5 "mount motor"', '"mount motor"'),
    ],
)
def test_text_that_is_not_understood_is_named_and_matches_nothing(table, text, expected):
    selection = select_parts(table, text)
    assert selection.interpretation["not_understood"] == [expected]
    assert expected in selection.interpretation["messages"][0]
    assert selection.get_rows().empty


def test_the_interpretation_names_the_condition_that_removed_the_last_parts(table):
    interpretation = select_parts(table, "any M5 SHCS about 2 in long").interpretation
    assert [tuple(condition.values()) for condition in interpretation["conditions"]] == [
        ("m5", "thread M5", 4),
        ("shcs", "type socket head screw", 3),
        ("about 2 in long", "length 45.72 to 55.88 mm", 0),
    ]
    assert interpretation["ignored"] == ["any"]
    assert "length 45.72 to 55.88 mm removed the last 3" in interpretation["messages"][0]


def test_a_misspelt_word_gets_a_suggestion(table):
    assert "Did you mean 'washer'?" in select_parts(table, "wascher").interpretation["messages"][0]


def test_results_are_ordered_by_evidence_then_by_closeness_then_by_size(table):
    expected = ["2.5x8", "5x18", "5x20", "5x120", "50x200", "named"]
    assert find_names(table, "socket head screw") == expected
    assert find_names(table, "shcs about 20 long") == ["5x20", "5x18"]


@pytest.mark.parametrize("text", ["", " ? ", "do we have any parts", "M5 " * 200])
def test_an_empty_or_oversized_text_is_an_error(table, text):
    with pytest.raises(PartsightError, match="search text"):
        select_parts(table, text)


def test_without_dimensions_only_words_are_searched():
    table = build_table(has_dimensions=False)
    assert find_names(table, "M6x35 SHCS ISO 4762") == ["named"]
    assert "again" in select_parts(table, "bracket").interpretation["messages"][0]
    with pytest.raises(MissingDimensionsError):
        select_parts(table, "bracket length 60")


def test_any_text_is_parsed_and_a_further_condition_never_widens_the_result(table):
    rng = random.Random(0)
    fragments = " ".join(EXPECTED_BY_TEXT).split()
    fragments += [
        *"\"'\\()[]{}*+?|^$=<>-.,:/#\0²٣",
        "0",
        "M0",
        "1/0",
        "0x0",
        "M5x0",
        "1/4-0",
        "9" * 30,
    ]
    for _ in range(600):
        words = rng.choices(fragments, k=rng.randint(1, 5))
        text = "M5; " + rng.choice([" ", ""]).join(words)
        selection = select_parts(table, text)
        json.dumps(selection.interpretation)
        if not text.lower().startswith("m5; or"):
            assert set(selection.get_rows()["thread"]) <= {"M5"}, text
