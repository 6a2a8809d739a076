import tarfile

import pandas as pd

from tests.release.test_released_home import ARCHIVE


def test_export_replaces_its_own_file_but_no_input(run_command, capsys):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall()
    for _ in range(2):
        assert run_command("export", "--home", "home", "--out", "out.csv") == 0
    file_count = len(pd.read_csv("out.csv"))
    assert f"Wrote {file_count} files to out.csv" in capsys.readouterr().out
    message = run_command("export", "--home", "home", "--out", "home/reports/parts.parquet")
    assert "Refusing to write" in message
