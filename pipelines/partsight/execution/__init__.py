"""The stage runner, and the local and Dask pools that run its tasks."""
