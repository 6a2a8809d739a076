"""File readers: CAD, mesh and point cloud files to `Part`, and label tables to DataFrames.

`files.read` is the entry point. It looks up the format in `formats.FORMATS` and calls that format's
reader, which passes its triangles or points to `cleaning` for validation.
"""
