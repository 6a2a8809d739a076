import sys
from unittest.mock import patch

import pytest

from partsight_assets import launching


def test_on_windows_the_ui_is_a_child_process_whose_exit_status_is_returned(home, monkeypatch):
    monkeypatch.setattr(launching, "ensure_instance", lambda home: None)
    with (
        patch("subprocess.Popen") as popen,
        patch("os.execve") as execve,
        patch("signal.signal"),
        patch.object(sys, "platform", "win32"),
    ):
        popen.return_value.__enter__.return_value.wait.return_value = 3
        with pytest.raises(SystemExit, match="3"):
            launching.serve_ui(home, 3001)
    execve.assert_not_called()
    assert popen.call_args.args[0][-4:] == ["--host", "127.0.0.1", "--port", "3001"]
    assert popen.call_args.kwargs["env"]["PARTSIGHT_HOME"] == str(home.root)
