from pathlib import Path

import pandas as pd

from partsight.config.settings import Settings
from partsight.pipeline.run import open_run
from partsight.reports.workbook_step import WORKBOOK


def test_the_next_workbook_keeps_moved_files_and_the_users_columns(home, parts_directory):
    Path("labels.csv").write_text(
        "path,label,checked by\n"
        "rod/0.stl,rod,=QA\nring/0.stl,ring,\n"
        "moved/plate.stl,plate,design\nrod/5.stl,,ask supplier\n"
    )
    settings = Settings(parts=str(parts_directory), labels="labels.csv", methods=["lfd"])
    with open_run(home, settings) as run:
        workbook = run.get(WORKBOOK)
    rows = pd.read_excel(workbook, header=1, engine="calamine")
    typed = rows[["path", "label", "checked by"]].dropna(thresh=2).fillna("")
    assert sorted(typed.to_numpy().tolist()) == [
        ["moved/plate.stl", "plate", "design"],
        ["ring/0.stl", "ring", ""],
        ["rod/0.stl", "rod", "=QA"],
        ["rod/5.stl", "", "ask supplier"],
    ]
    assert rows["path"].is_unique
