"""Partsight in Dagster: thin assets over the `partsight` library, which does the work."""
