"""Search by words and values: a text is parsed into conditions, which filter a table of parts."""
