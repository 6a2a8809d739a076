"""Triangle meshes and point clouds: alignment, sampling, shape descriptors and matching.

Array shapes in docstrings count vertices (V), faces (F), edges (E) and points (P). An *aligned*
mesh is in its canonical pose and scaled into the unit sphere, so its lengths are fractions of the
part's radius. The *bend angle* of an edge is the angle between the normals of its two faces.
"""
