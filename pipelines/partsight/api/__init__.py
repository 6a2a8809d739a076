"""The Python API: queries on a finished run, file inspection and view rendering."""
