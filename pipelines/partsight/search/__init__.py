"""Shape search: the index, similar parts, duplicates, clusters, active learning and parts lists."""
