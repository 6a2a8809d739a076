"""Serialization of records (dicts of named arrays), and a sequence that loads them lazily."""

import json
from collections.abc import Callable, Iterable, Sequence
from compression import zstd
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from partsight.core.arrays import Record
from partsight.storage.errors import DamagedStateError


def encode_record(record: Record) -> bytes:
    """Return a zstd-compressed blob, which decodes much faster than `.npz`.

    It holds one line of JSON with each array's name, dtype and shape, then the arrays' bytes.
    """
    layout = [(name, array.dtype.str, array.shape) for name, array in record.items()]
    header = json.dumps(layout).encode() + b"\n"
    buffers = [array.tobytes() for array in record.values()]
    return zstd.compress(b"".join([header, *buffers]))


def decode_records(blobs: Iterable[bytes]) -> Record:
    """Decode blobs from `encode_record` and merge them into one record of writable arrays.

    The blobs are typically one part's results from several stages. They may repeat an array name
    only with an equal array; otherwise this raises `ValueError`.
    """
    record: Record = {}
    for blob in blobs:
        for name, array in _decode_record(blob).items():
            if name in record and not _are_identical(record[name], array):
                raise ValueError(
                    f"Two stages hold different arrays named {name!r}. "
                    "Rename one, or load the stages' records separately."
                )
            record[name] = array
    return record


def _decode_record(blob: bytes) -> Record:
    record: Record = {}
    try:
        data = zstd.decompress(blob)
        offset = data.index(b"\n") + 1
        for name, dtype, shape in json.loads(data[:offset]):
            record[name] = np.ndarray(shape, dtype, data, offset).copy()
            offset += record[name].nbytes
    except (zstd.ZstdError, ValueError, TypeError) as error:
        raise DamagedStateError("A stored result", str(error)) from error
    return record


def _are_identical(first: NDArray[Any], second: NDArray[Any]) -> bool:
    has_same_layout = first.dtype == second.dtype and first.shape == second.shape
    return has_same_layout and first.tobytes() == second.tobytes()


class LazyRecords(Sequence[Record]):
    """A sequence whose item `i` is `load(indices[i])`, loaded on each access and never cached."""

    def __init__(self, load: Callable[[int], Record], indices: range) -> None:
        self._load = load
        self._indices = indices

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> LazyRecords: ...
    def __getitem__(self, index: int | slice) -> Record | LazyRecords:
        if isinstance(index, slice):
            return LazyRecords(self._load, self._indices[index])
        return self._load(self._indices[index])
