"""Errors, units, array types, progress bars and text formatting."""
