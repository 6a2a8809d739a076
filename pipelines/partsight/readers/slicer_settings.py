"""The roles that slicers give to the meshes in a 3MF project: part, negative part or print aid."""

from enum import Enum, auto
from typing import Any, NamedTuple


class Role(Enum):
    PART = auto()
    NEGATIVE = auto()  # subtracted from the other meshes of its object
    AID = auto()  # a support, a support blocker or enforcer, or a modifier of print settings


class Volume(NamedTuple):
    """A run of triangles within one object's mesh."""

    triangles: slice
    role: Role


# PrusaSlicer's and SuperSlicer's volume types, then Bambu Studio's and OrcaSlicer's part subtypes.
# Every other value is a print aid.
_ROLE_BY_TYPE_NAME = {
    "ModelPart": Role.PART,
    "NegativeVolume": Role.NEGATIVE,
    "normal_part": Role.PART,
    "negative_part": Role.NEGATIVE,
}
_CURA_AID_SETTINGS = {"anti_overhang_mesh", "cutting_mesh", "infill_mesh", "support_mesh"}


def is_settings_file(member_name: str) -> bool:
    """Return whether an archive member, named in lower case, holds a slicer's object settings."""
    suffixes = ("_model.config", "model_settings.config")
    return member_name.startswith("metadata/") and member_name.endswith(suffixes)


def list_volumes(object_element: Any, settings_element: Any | None) -> list[Volume]:
    """Return the volumes of a mesh object. Slic3r stores them in the mesh, its forks apart."""
    volumes = []
    for element in object_element.iterfind("{*}mesh/{*}volumes/{*}volume"):
        role = Role.AID if element.get("modifier") == "1" else Role.PART
        volumes.append(Volume(slice(int(element.get("ts")), int(element.get("te")) + 1), role))
    for element in [] if settings_element is None else settings_element.iterfind("volume"):
        metadata = {entry.get("key"): entry.get("value") for entry in element.iterfind("metadata")}
        role = Role.AID if metadata.get("modifier") == "1" else Role.PART
        if type_name := metadata.get("volume_type"):
            role = _ROLE_BY_TYPE_NAME.get(type_name, Role.AID)
        triangles = slice(int(element.get("firstid")), int(element.get("lastid")) + 1)
        volumes.append(Volume(triangles, role))
    return volumes


def list_component_roles(object_ids: list[str], settings_element: Any | None) -> list[Role | None]:
    """Return the role of each component in `object_ids`, or None where the settings give none."""
    roles_by_id: dict[str, list[Role]] = {}
    for element in [] if settings_element is None else settings_element.iterfind("part"):
        role = _ROLE_BY_TYPE_NAME.get(element.get("subtype", "normal_part"), Role.AID)
        roles_by_id.setdefault(element.get("id"), []).append(role)
    # One mesh can be used several times, in different roles. Both lists are in the same order.
    return [
        roles_by_id[object_id].pop(0) if roles_by_id.get(object_id) else None
        for object_id in object_ids
    ]


def is_cura_aid(object_element: Any) -> bool:
    """Return whether an object has one of Cura's settings for a support or a modifier."""
    entries = [
        *object_element.iterfind("{*}metadatagroup/{*}metadata"),
        *object_element.iterfind("{*}settings/{*}setting"),  # older versions
    ]
    return any(
        (entry.get("name") or entry.get("key", "")).removeprefix("cura:") in _CURA_AID_SETTINGS
        and (entry.text or "").strip().lower() in ("true", "1")
        for entry in entries
    )
