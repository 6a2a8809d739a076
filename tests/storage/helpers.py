import errno
import os
from pathlib import Path


def publish_reports(home, text):
    with home.lock_for_writing(), home.replace_reports() as new_reports:
        for name in ("a", "b"):
            (new_reports / name).write_text(text)


def intercept_renames(monkeypatch, check_rename):
    """Call `check_rename(source, target)` before each rename, which it may fail by raising."""
    replace = os.replace

    def rename_if_allowed(source, target):
        check_rename(Path(source), Path(target))
        replace(source, target)

    monkeypatch.setattr(os, "replace", rename_if_allowed)
    monkeypatch.setattr(os, "rename", rename_if_allowed)


def simulate_other_device(monkeypatch, mount_point):
    def check_rename(*paths):
        if len({path.parent.resolve().is_relative_to(mount_point) for path in paths}) > 1:
            raise OSError(errno.EXDEV, "Invalid cross-device link")

    intercept_renames(monkeypatch, check_rename)


def zero_bytes(path, offset, byte_count):
    with path.open("rb+") as file:
        file.seek(offset)
        file.write(bytes(byte_count))
