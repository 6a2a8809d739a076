"""Read one file of any supported format."""

import stat
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from partsight.core.errors import (
    TransientReadError,
    UnreadableError,
    explain_missing_system_libraries,
)
from partsight.core.units import Unit
from partsight.geometry.part import Part
from partsight.readers.formats import FORMAT_NAMES, STEP, FileFormat, get_file_format
from partsight.readers.limits import MAX_BYTES, check_limit
from partsight.readers.native_formats import get_export_advice

_SIGNATURE_BYTES = 64


def read(path: str | Path, unit: Unit = "mm") -> Part:
    """Return the part in a file, in millimetres. `unit` applies if the file declares none.

    Raises `UnreadableError`, which names the cause, if the file contains no usable part. A
    programming error in a reader propagates as it is, so that a run does not cache it as damage.
    """
    path = Path(path)
    try:
        read_part = _import_reader(detect_format(path))
        part = read_part(path)
    except OSError as error:
        raise _convert_os_error(error) from error
    except Exception as error:
        # The CAD kernel's exception types have no common base class in Python.
        if type(error).__module__.startswith("OCP."):
            raise UnreadableError(f"damaged: the CAD kernel failed on it: {error}") from error
        raise
    return part.assume_unit(unit)


def check_file(path: Path) -> FileFormat:
    """Validate the file's suffix, type and size without opening it, and return its format."""
    try:
        file_stat = path.stat()
    except OSError as error:
        if path.is_symlink() or path.is_junction():
            raise TransientReadError(
                f"dangling link: its target {path.readlink()} is not available"
            ) from error
        raise _convert_os_error(error) from error
    file_format = get_file_format(path)
    if file_format is None:
        export_advice = get_export_advice(path.name)
        raise UnreadableError(export_advice or f"not a supported file format ({FORMAT_NAMES})")
    if not stat.S_ISREG(file_stat.st_mode):
        raise UnreadableError("not a regular file")
    if not file_stat.st_size:
        raise UnreadableError("empty file: it has zero bytes")
    check_limit(file_stat.st_size, MAX_BYTES, "bytes")
    return file_format


def detect_format(path: Path) -> FileFormat:
    """Validate the file; return STEP if it has the STEP signature, else the suffix's format."""
    suffix_format = check_file(path)
    with path.open("rb") as file:
        signature = file.read(_SIGNATURE_BYTES)
    if signature.startswith(b"version https://git-lfs"):
        raise UnreadableError("a Git LFS pointer, not the model: run `git lfs pull`")
    return STEP if b"ISO-10303-21;" in signature else suffix_format


def _import_reader(file_format: FileFormat) -> Callable[[Path], Part]:
    module_name, _, function_name = file_format.reader.partition(".")
    with explain_missing_system_libraries(f"The {file_format.name} reader"):
        module = import_module(f"partsight.readers.{module_name}")
        reader: Callable[[Path], Part] = getattr(module, function_name)
    return reader


def _convert_os_error(error: OSError) -> TransientReadError:
    return TransientReadError(f"cannot be opened: {error.strerror or error}")
