"""The buffers of a text glTF file, which are data URIs or separate files."""

import base64
import json
import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from partsight.core.errors import TransientReadError, UnreadableError
from partsight.readers.limits import MAX_BYTES, check_limit

_DATA_URI_PREFIX = "data:"
_ABSOLUTE_URI_PATTERN = re.compile(r"[^/]*:|/")  # a scheme, a Windows drive or a root directory


def list_buffer_files(gltf_path: Path) -> list[Path]:
    """Return the paths of the external buffers, or an empty list if the file cannot be read."""
    try:
        check_limit(gltf_path.stat().st_size, MAX_BYTES, "bytes")
        buffers = json.loads(gltf_path.read_bytes()).get("buffers", [])
        uris = [buffer["uri"] for buffer in buffers]
        return [
            _resolve_uri(uri, gltf_path) for uri in uris if not uri.startswith(_DATA_URI_PREFIX)
        ]
    except UnreadableError, OSError, ValueError, LookupError, TypeError, AttributeError:
        return []  # the reader reports the cause


def load_buffers(uris: list[str], gltf_path: Path) -> list[bytes]:
    """Return the content of each buffer URI. Nothing is fetched from a network."""
    buffers = []
    total_size = 0
    for uri in uris:
        if uri.startswith(_DATA_URI_PREFIX):
            buffers.append(base64.b64decode(uri.partition(",")[2]))
            continue
        buffer_path = _resolve_uri(uri, gltf_path)
        if not buffer_path.is_file():
            raise TransientReadError(f"incomplete: its buffer file {unquote(uri)} is missing")
        total_size += buffer_path.stat().st_size
        check_limit(total_size, MAX_BYTES, "bytes in buffer files")
        buffers.append(buffer_path.read_bytes())
    return buffers


def _resolve_uri(uri: str, gltf_path: Path) -> Path:
    """Return the path that `uri` names, which must be in or below the directory of `gltf_path`."""
    relative_path = unquote(uri).replace("\\", "/")
    if _ABSOLUTE_URI_PATTERN.match(relative_path) or ".." in PurePosixPath(relative_path).parts:
        raise UnreadableError(
            f"unsupported: its buffer {uri} is a URL or is outside its directory; export it as GLB"
        )
    return gltf_path.parent / relative_path
