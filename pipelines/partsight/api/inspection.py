"""`partsight inspect`: the measurements of each file, or the reason why it is rejected."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from partsight.api.input_files import list_input_files
from partsight.config.settings import Settings
from partsight.core.progress import track_progress
from partsight.core.text import format_path
from partsight.core.units import Unit
from partsight.execution.pools import TaskError
from partsight.execution.workers import LocalPool
from partsight.readers.files import read
from partsight.storage.home import Home

_COLUMN_DTYPES = {
    "path": "str",
    "status": "str",
    "reason": "str",
    "bodies": "Int64",
    "volume_mm3": "float64",
    "extent_a_mm": "float64",
    "extent_b_mm": "float64",
    "extent_c_mm": "float64",
    "triangles": "Int64",
    "vertices": "Int64",
    "unit": "str",
    "warning": "str",
}


def inspect_files(paths: Sequence[Path], settings: Settings, home: Home) -> pd.DataFrame:
    """Return a row for each file in `paths`, and for each part file below each directory."""
    files, units = list_input_files(paths, settings, home)
    tasks = {
        format_path(file): partial(_measure_file, file, unit)
        for file, unit in zip(files, units["unit"], strict=True)
    }
    with LocalPool.from_settings(settings) as pool:
        results = dict(track_progress(pool.run(tasks.items()), "reading", len(tasks)))

    rows = []
    for name in tasks:
        result = results[name]
        if isinstance(result, TaskError):
            rows.append({"path": name, "status": "refused", "reason": result.reason})
        else:
            rows.append({"path": name, "status": "ok", **result})
    return pd.DataFrame(rows, columns=list(_COLUMN_DTYPES)).astype(_COLUMN_DTYPES)


def _measure_file(path: Path, unit: Unit) -> dict[str, Any]:
    """Return the measurement columns for one file. `unit` applies if the file states none."""
    part = read(path, unit)
    extent_a_mm, extent_b_mm, extent_c_mm = part.extents
    return {
        "bodies": part.bodies,
        "volume_mm3": part.volume,
        "extent_a_mm": extent_a_mm,
        "extent_b_mm": extent_b_mm,
        "extent_c_mm": extent_c_mm,
        "triangles": len(part.mesh.faces),
        "vertices": len(part.mesh.vertices),
        "unit": "stated" if part.states_unit else f"{unit} assumed",
        "warning": "; ".join(part.warnings) or None,
    }
