"""Named arrays and JSON metadata in one safetensors file, with a checksum over both.

Files from before checksums were added are never rewritten. `verify_tensor_file` stores their
checksum in a separate file, and until then they are only checked for zeroed regions.
"""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from partsight.core.arrays import Record
from partsight.core.errors import PartsightError
from partsight.storage.errors import DamagedStateError

CHECKSUM_DIRECTORY = "partsight-checksums"  # beside the directory of the tensor files

_CHECKSUM_FIELD = "partsight_checksum"
_BLOCK_BYTES = 512
# Trained weights have few all-zero blocks. The minimum size exempts the index of a single part.
_MAX_ZERO_BLOCK_FRACTION = 0.1
_MIN_DAMAGED_BYTES = 16_384


def save_tensors(path: Path, arrays: Record, **metadata: Any) -> None:
    """Write `arrays` and the JSON-serializable `metadata` to `path`."""
    # safetensors makes the file readable by its owner only, so restore the mode from the umask.
    path.touch()
    default_mode = path.stat().st_mode
    contiguous_arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    encoded_metadata = {name: json.dumps(value) for name, value in metadata.items()}
    checksum = _compute_checksum(contiguous_arrays, encoded_metadata)
    save_file(contiguous_arrays, path, encoded_metadata | {_CHECKSUM_FIELD: checksum})
    path.chmod(default_mode)


def load_tensors(path: Path) -> tuple[Record, dict[str, Any]]:
    """Return the arrays and the metadata that `save_tensors` wrote to `path`.

    Raises `DamagedStateError` if the file is missing, truncated or altered.
    """
    arrays, encoded_metadata, _ = _read_verified(path)
    return arrays, {name: json.loads(value) for name, value in encoded_metadata.items()}


def verify_tensor_file(path: Path) -> bool:
    """Return whether the file exists and is intact. If it has no checksum, store one.

    The caller must hold the home's lock.
    """
    try:
        _, _, new_checksum = _read_verified(path)
    except DamagedStateError:
        return False
    if new_checksum:
        checksum_path = get_checksum_path(path)
        checksum_path.parent.mkdir(exist_ok=True)
        checksum_path.write_text(new_checksum)
    return True


def get_checksum_path(path: Path) -> Path:
    """Return the file for the checksum of a tensor file that does not contain its own."""
    return path.parent.parent / CHECKSUM_DIRECTORY / path.stem


def _read_verified(path: Path) -> tuple[Record, dict[str, str], str | None]:
    """Return the arrays, the encoded metadata, and the checksum if none is stored yet."""
    try:
        path.open("rb").close()  # safetensors reports a permission error as a missing file
        with safe_open(path, framework="numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            metadata = dict(file.metadata() or {})
    except PermissionError as error:
        raise PartsightError(f"Cannot read {path}: {error.strerror}.") from error
    except FileNotFoundError as error:
        raise _build_error(path, "the file does not exist") from error
    except SafetensorError as error:
        raise _build_error(path, str(error)) from error

    expected_checksum = metadata.pop(_CHECKSUM_FIELD, None) or _read_separate_checksum(path)
    checksum = _compute_checksum(arrays, metadata)
    if expected_checksum is None:
        if _has_zeroed_region(arrays):
            raise _build_error(path, "part of it is zeroed")
        return arrays, metadata, checksum
    if checksum != expected_checksum:
        raise _build_error(path, "its checksum does not match")
    return arrays, metadata, None


def _read_separate_checksum(path: Path) -> str | None:
    try:
        text = get_checksum_path(path).read_bytes()
    except OSError:
        return None
    return text.decode() if text.isdigit() else None


def _compute_checksum(arrays: Record, encoded_metadata: dict[str, str]) -> str:
    """Return the CRC-32 of the metadata and of each array's name, layout and bytes, in decimal."""
    layouts = {name: (array.dtype.name, array.shape) for name, array in arrays.items()}
    checksum = zlib.crc32(json.dumps([encoded_metadata, layouts], sort_keys=True).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, checksum)
    return str(checksum)


def _has_zeroed_region(arrays: Record) -> bool:
    """Return whether more of the data is in all-zero blocks than training can produce."""
    zero_byte_count = 0
    for array in arrays.values():
        data = array.reshape(-1).view(np.uint8)
        blocks = data[: len(data) - len(data) % _BLOCK_BYTES].reshape(-1, _BLOCK_BYTES)
        zero_byte_count += int(np.count_nonzero(~blocks.any(axis=1))) * _BLOCK_BYTES
    total_byte_count = sum(array.nbytes for array in arrays.values())
    return zero_byte_count >= max(_MIN_DAMAGED_BYTES, _MAX_ZERO_BLOCK_FRACTION * total_byte_count)


def _build_error(path: Path, cause: str) -> DamagedStateError:
    command = "partsight pose train" if path.parent.parent.name == "poses" else "partsight run"
    return DamagedStateError(f"The model file {path}", cause, command)
