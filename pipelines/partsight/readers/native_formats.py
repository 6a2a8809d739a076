"""Formats that hold parts but cannot be read, each with the export that can."""

import re

_EXPORT_STEP = "export it as STEP (AP214 or AP242)"
_EXPORT_MESH = "export it as STL, OBJ or GLB"
_EXPORT_CLOUD = "export it as PLY, LAS or XYZ"

# Drawing formats, such as .slddrw, .dwg and .dxf, are left out: they accompany parts.
_SUFFIXES_BY_FORMAT = {
    ("SolidWorks", _EXPORT_STEP): "sldprt sldasm sldlfp",
    ("eDrawings", f"open its source in the CAD system and {_EXPORT_STEP}"): "eprt easm",
    ("CATIA", _EXPORT_STEP): "catpart catproduct catshape cgr 3dxml",
    ("NX or Creo", _EXPORT_STEP): "prt",
    ("Creo or Solid Edge", _EXPORT_STEP): "asm",
    ("Creo", _EXPORT_STEP): "neu xpr xas pvz",
    ("Inventor", _EXPORT_STEP): "ipt iam",
    ("Solid Edge", _EXPORT_STEP): "par psm pwd",
    ("Fusion", _EXPORT_STEP): "f3d f3z",
    ("FreeCAD", _EXPORT_STEP): "fcstd",
    ("OpenCASCADE B-rep", _EXPORT_STEP): "brep brp",
    ("Rhino", _EXPORT_STEP): "3dm",
    ("SpaceClaim", _EXPORT_STEP): "scdoc scdocx rsdoc",
    ("Alibre", _EXPORT_STEP): "ad_prt ad_asm ad_smp",
    ("SolveSpace", _EXPORT_STEP): "slvs",
    ("Shapr3D", _EXPORT_STEP): "shapr",
    ("KOMPAS-3D", _EXPORT_STEP): "m3d a3d",
    ("JT", _EXPORT_STEP): "jt",
    ("Parasolid", _EXPORT_STEP): "x_t x_b xmt_txt xmt_bin",
    ("ACIS", _EXPORT_STEP): "sat sab asat asab",
    ("VDA-FS", _EXPORT_STEP): "vda",
    ("STEP XML", _EXPORT_STEP): "stpx stpxz",
    ("PRC or U3D", _EXPORT_STEP): "prc u3d",
    ("SketchUp", _EXPORT_MESH): "skp",
    ("Blender", _EXPORT_MESH): "blend",
    ("OpenSCAD", _EXPORT_MESH): "scad",
    ("FBX", _EXPORT_MESH): "fbx",
    ("COLLADA", _EXPORT_MESH): "dae",
    ("3D Studio", _EXPORT_MESH): "3ds",
    ("VRML or X3D", _EXPORT_MESH): "wrl vrml x3d",
    ("USD", _EXPORT_MESH): "usd usda usdc usdz",
    ("AMF", "export it as 3MF or STL"): "amf",
    ("E57", _EXPORT_CLOUD): "e57",
    ("Leica PTX", _EXPORT_CLOUD): "ptx",
    ("ReCap", _EXPORT_CLOUD): "rcs rcp",
    ("FARO", _EXPORT_CLOUD): "fls",
    ("Z+F", _EXPORT_CLOUD): "zfs",
}
_ADVICE_BY_SUFFIX = {
    suffix: f"unsupported: {format_name} files cannot be read; {export}"
    for (format_name, export), suffixes in _SUFFIXES_BY_FORMAT.items()
    for suffix in suffixes.split()
}
# Creo appends a version number each time that it saves, as in "bracket.prt.12".
_CREO_VERSION_PATTERN = re.compile(r"(\.(?:prt|asm|neu|xpr|xas))\.\d+$")


def get_export_advice(file_name: str) -> str | None:
    """Return the reason for refusing a file in a known unreadable format, or None for any other."""
    _, dot, suffix = _CREO_VERSION_PATTERN.sub(r"\1", file_name.lower()).rpartition(".")
    return _ADVICE_BY_SUFFIX.get(suffix) if dot else None
