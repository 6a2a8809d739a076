import struct
from pathlib import Path

import pytest

import partsight
from tests.readers.helpers import INPUTS_DIRECTORY, get_rejection_reason

ZIP_DIRECTORY_ENTRY_SIGNATURE = b"PK\x01\x02"
ZIP_UNCOMPRESSED_SIZE_OFFSET = 24  # within a central directory entry


def test_file_above_size_limit_is_rejected_without_reading():
    with Path("huge.stl").open("wb") as file:
        file.truncate(3 * 10**9)  # a sparse file
    with pytest.raises(partsight.UnreadableError, match="too large: 3,000,000,000 bytes"):
        partsight.read("huge.stl")


@pytest.mark.parametrize("file_name", ["step_zip.stpZ", "3mf_inch_instances.3mf"])
def test_archive_above_decompressed_size_limit_is_rejected(file_name):
    content = bytearray((INPUTS_DIRECTORY / file_name).read_bytes())
    size_offset = content.index(ZIP_DIRECTORY_ENTRY_SIGNATURE) + ZIP_UNCOMPRESSED_SIZE_OFFSET
    struct.pack_into("<I", content, size_offset, 4 * 10**9)
    assert "bytes unpacked" in get_rejection_reason(file_name, content)
