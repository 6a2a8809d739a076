"""The text of a STEP file: decompression, and the checks that need no parser."""

import gzip
import io
import re
import zipfile
from pathlib import Path

from partsight.core.errors import UnreadableError
from partsight.readers.formats import HEADER_SEARCH_BYTES, STEP, get_file_format
from partsight.readers.limits import MAX_BYTES, check_limit
from partsight.readers.parsing import convert_to_utf8, reject_parse_errors
from partsight.readers.step_visibility import remove_hidden_items

_GZIP_SIGNATURE = b"\x1f\x8b"
_ZIP_SIGNATURE = b"PK"
_EXTERNAL_FILE_PATTERN = re.compile(
    rb"(?:DOCUMENT_FILE|APPLIED_EXTERNAL_IDENTIFICATION_ASSIGNMENT)"
    rb" *\(\s*'([^']*\.(?i:ste?p|stpz|jt))'"
)


def read_step_content(path: Path) -> bytes:
    """Return the decompressed content of a STEP file, without its hidden items.

    Raises `UnreadableError` if the file is not STEP, is truncated, or refers to external parts.
    """
    with reject_parse_errors(STEP.name):
        content = convert_to_utf8(_decompress_step(path.read_bytes()))
    if b"ISO-10303-21" not in content[:HEADER_SEARCH_BYTES]:
        raise UnreadableError("not a STEP file: it does not begin with ISO-10303-21")
    if b"END-ISO-10303-21" not in content:
        raise UnreadableError("truncated: the closing END-ISO-10303-21 is missing")
    # The substring tests let most files skip the slower regular expression.
    may_have_external_parts = b"DOCUMENT_FILE" in content or b"EXTERNAL_ID" in content
    if may_have_external_parts and (reference := _EXTERNAL_FILE_PATTERN.search(content)):
        file_name = reference[1].decode(errors="replace")
        raise UnreadableError(f"incomplete: its parts are in external files, such as {file_name}")
    return remove_hidden_items(content)


def _decompress_step(content: bytes) -> bytes:
    """Return the STEP file in a gzip or zip archive, or `content` if it is neither."""
    if content.startswith(_GZIP_SIGNATURE):
        # gzip's size field is unreliable. Seeking measures the size without storing the output.
        decompressed_size = gzip.GzipFile(fileobj=io.BytesIO(content)).seek(MAX_BYTES + 1)
        check_limit(decompressed_size, MAX_BYTES, "bytes or more unpacked")
        return gzip.decompress(content)
    if content.startswith(_ZIP_SIGNATURE):
        return _extract_zip_member(content)
    return content


def _extract_zip_member(content: bytes) -> bytes:
    """Return the archive's only STEP file or, if no name has a STEP suffix, its only file."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not Path(member.filename).name.startswith(".")
        ]
        step_members = [
            member for member in members if get_file_format(Path(member.filename)) == STEP
        ]
        candidates = step_members or members
        if len(candidates) != 1:
            raise UnreadableError(
                f"ambiguous: the archive contains {len(candidates)} files, not one part"
            )
        member = candidates[0]
        check_limit(member.file_size, MAX_BYTES, "bytes unpacked")
        with archive.open(member) as file:
            return file.read(member.file_size)
