"""Building the count table from wherever the rows live."""
