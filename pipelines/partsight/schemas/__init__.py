"""The report tables. The Parquet files and Dagster's column schemas both follow these."""

from partsight.schemas import codes, comparison, dimensions, families, search, series

TABLES = comparison.TABLES | search.TABLES | families.TABLES | codes.TABLES | dimensions.TABLES
TABLES |= series.TABLES
