"""File name suffixes that the command line needs before it imports any large library."""

TABLE_SUFFIXES = (".parquet", ".csv", ".xlsx", ".json")  # of an exported table
