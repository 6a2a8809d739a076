"""Label tables in the formats, encodings and path styles that spreadsheet programs produce."""

from pathlib import Path

import pandas as pd
import pytest

from partsight import PartsightError
from partsight.datasets.labels import load_labels

PARTS_DIRECTORY = Path("/library/parts")
PART_PATHS = ["a/007.stl", "b/007.stl", "b/Gehäuse.step", "top_level.stl"]
EXPECTED_ROWS = [
    ["a/007.stl", "007", "train"],
    ["b/007.stl", "NA", "test"],
    ["b/Gehäuse.step", "Tür, groß", "train"],
]
COMMA_CSV = (
    'path,label,split\na/007.stl,007,train\nb/007.stl,NA,test\nb/Gehäuse.step,"Tür, groß",train\n'
)
SEMICOLON_CSV = "path;label;split\n" + "".join(";".join(row) + "\n" for row in EXPECTED_ROWS)
CSV_VARIANTS = {
    "commas": COMMA_CSV,
    "semicolons": SEMICOLON_CSV,
    "Excel's separator hint": "sep=;\n" + SEMICOLON_CSV,
    "tabs in UTF-16": SEMICOLON_CSV.replace(";", "\t").encode("utf-16"),
    "BOM and CRLF": COMMA_CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "Windows-1252": COMMA_CSV.encode("cp1252"),
    "title and empty rows": "Parts, by class\n\n" + COMMA_CSV.replace("\n", "\n,,\n\n"),
    "mixed case": COMMA_CSV.replace("path,label,split", " Path , LABEL,Split").replace(
        "test", "Test"
    ),
    "backslashes": COMMA_CSV.replace("/", "\\"),
    "absolute Windows paths": COMMA_CSV.replace("a/", "D:\\Parts\\a\\").replace(
        "b/", "D:\\parts\\B\\"
    ),
    "directory prefix": COMMA_CSV.replace("a/", "./parts/a/").replace("b/", "/library/parts/b/"),
    "decomposed accents": COMMA_CSV.replace("ä", "a\u0308"),
    "duplicate row": COMMA_CSV + "a/007.stl,007,train\n",
}


def load_label_file(file_name):
    return load_labels(PARTS_DIRECTORY, PART_PATHS, file_name)


def load_csv_content(content):
    """Write `content`, text or bytes, to labels.csv and return the labels loaded from it."""
    Path("labels.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_label_file("labels.csv")


def extract_rows(labels):
    """Return a [path, label, split] list for each labelled part."""
    return labels.table[["label", "split"]].reset_index().to_numpy().tolist()


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_csv_variants_give_the_same_labels(variant):
    assert extract_rows(load_csv_content(CSV_VARIANTS[variant])) == EXPECTED_ROWS


def test_excel_and_parquet_give_the_same_labels():
    table = pd.DataFrame(EXPECTED_ROWS, columns=["Path", "Label", "Split"])
    table.to_parquet("labels.parquet")
    with pd.ExcelWriter("labels.xlsx") as workbook:
        pd.DataFrame({"Read me": ["first"]}).to_excel(workbook, sheet_name="Notes")
        table.to_excel(workbook, sheet_name="Parts", startrow=3, startcol=1, index=False)
    assert extract_rows(load_label_file("labels.parquet")) == EXPECTED_ROWS
    assert extract_rows(load_label_file("labels.xlsx")) == EXPECTED_ROWS


def test_integer_label_in_a_spreadsheet_has_no_decimal_point():
    pd.DataFrame({"path": PART_PATHS[:2], "label": [7, None]}).to_excel("labels.xlsx", index=False)
    assert load_label_file("labels.xlsx").table["label"].fillna("").tolist() == ["7", ""]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("file,class\na/007.stl,x", "no header row with 'path' and 'label'"),
        ("path,label,Label\n", "two columns called 'label'"),
        ("path,label\na/007.stl,Tür, groß", "Row 2 .* more cells than the header"),
        ('path,label\na/007.stl,"nut\nb/007.stl,bolt\n', "quote"),
        (COMMA_CSV + "a/007.stl,nut,train", "Rows 2 and 5 .* conflicting values for 'a/007.stl'"),
        (COMMA_CSV + "top_level.stl,na,train", "'NA' .* and 'na' .* differ only in letter case"),
        (COMMA_CSV + "top_level.stl,x,dev", "Row 5 .* the split 'dev'"),
        ('path,label,note\na/007.stl,nut,"5 long\nb/007.stl,bolt,\n', "Row 2 .* unclosed quote"),
        ('note;path;label\n"old;a/007.stl;nut\n3";b/007.stl;bolt\n', "Row 2 .* unclosed quote"),
        ("Labels\npath,label\n,\n", "no rows below its header"),
        ("path,label\na/007.stl,ось\n".encode("cp1251"), "encoding .* UTF-8"),
        ("path,label\na/007.stl,ボルト\n".encode("cp932"), "encoding .* UTF-8"),
        ("path,label\na/007.stl,軸\n".encode("cp932"), "encoding .* UTF-8"),
        ("path,label\na/007.stl,螺栓\n".encode("gbk"), "encoding .* UTF-8"),
        ("path,label\nD:/new/parts/a/007.stl,x\nD:/old/parts/b/007.stl,y", "two directories"),
        ("path,label\n007.stl,x", "No row .* matches a part file"),
    ],
)
def test_invalid_table_raises_an_error_that_names_the_cause(content, expected_message):
    with pytest.raises(PartsightError, match=expected_message):
        load_csv_content(content)


def test_unmatched_row_is_reported():
    labels = load_csv_content(COMMA_CSV + "c/007.stl,x,train")
    assert extract_rows(labels) == EXPECTED_ROWS
    assert labels.unmatched_rows == {5: "c/007.stl"}


@pytest.mark.parametrize(
    "path",
    [
        "../archive/top_level.stl",
        "D:\\old\\top_level.stl",
        "../old/parts/top_level.stl",
        "/top_level.stl",
    ],
)
def test_a_path_outside_the_library_labels_nothing(path):
    labels = load_csv_content(f"{COMMA_CSV}{path},nut,train")
    assert extract_rows(labels) == EXPECTED_ROWS
    assert labels.unmatched_rows == {5: path}


def test_paths_may_count_from_the_table_or_lead_through_a_link(tmp_path):
    for directory in ("lib", "tables", "backup/lib"):
        Path(directory).mkdir(parents=True)
    Path("link").symlink_to("lib")
    Path("backup/lib/c.stl").touch()
    rows = ["../lib/a.stl", f"{tmp_path}/link/b.stl", f"{tmp_path}/backup/lib/c.stl"]
    Path("tables/labels.csv").write_text("path,label\n" + "".join(f"{row},x\n" for row in rows))
    labels = load_labels(tmp_path / "lib", ["a.stl", "b.stl", "c.stl"], "tables/labels.csv")
    assert labels.table.index.tolist() == ["a.stl", "b.stl"]


@pytest.mark.parametrize("label", ["90° elbow", "Größe", "½ inch", "junção", "päätyöljy", "Ø8"])
def test_western_text_is_read_as_windows_1252(label):
    labels = load_csv_content(f"path,label\na/007.stl,{label}\n".encode("cp1252"))
    assert labels.table["label"].tolist() == [label]


def test_whitespace_makes_no_new_class_and_a_formula_error_is_no_label():
    cells = ["round bar", "round  bar", "round\N{NBSP}bar", "#N/A"]
    rows = [
        f'{path},{cell},"two\nlines, with a comma"'
        for path, cell in zip(PART_PATHS, cells, strict=True)
    ]
    labels = load_csv_content("\n".join(["path,label,note", *rows]))
    assert labels.table["label"].fillna("").tolist() == ["round bar"] * 3 + [""]


def test_directories_that_differ_in_case_or_spacing_are_one_class(tmp_path):
    paths = ["Flat washer/0.stl", "flat washer/1.stl", "flat  washer/2.stl"]
    assert load_labels(tmp_path, paths, None).table["label"].tolist() == ["flat washer"] * 3


def test_non_breaking_space_in_a_path_matches_a_space():
    Path("labels.csv").write_text("path,label\nM3\N{NBSP}nut.stl,nut\n", encoding="utf-8")
    labels = load_labels(PARTS_DIRECTORY, ["M3 nut.stl"], "labels.csv")
    assert labels.table["label"]["M3 nut.stl"] == "nut"


def test_directory_names_are_the_labels_unless_labels_are_disabled(tmp_path):
    assert load_labels(tmp_path, PART_PATHS, None).table["label"].tolist() == ["a", "b", "b"]
    assert load_labels(tmp_path, PART_PATHS, "none").table.empty
