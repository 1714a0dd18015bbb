"""Playing with other libraries: their strategies here, and ours there."""
