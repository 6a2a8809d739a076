from pathlib import Path

import pandas as pd
from python_calamine import CalamineWorkbook

from partsight.reports.export import export_table

TABLE = pd.DataFrame({"path": ["=1+1", "{=1+1}", "@a", "007"], "volume": -1.5})


def test_csv_export_escapes_formula_prefixes():
    export_table(TABLE, Path("out.csv"))
    assert pd.read_csv("out.csv", dtype=str).to_dict("list") == {
        "path": ["'=1+1", "{=1+1}", "'@a", "007"],
        "volume": ["-1.5"] * 4,
    }


def test_excel_export_writes_formula_syntax_as_text():
    export_table(TABLE, Path("out.xlsx"))
    rows = CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index(0).to_python()
    assert rows[1:] == TABLE.to_numpy().tolist()
