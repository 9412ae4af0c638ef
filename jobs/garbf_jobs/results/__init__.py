"""The output folder: the journal that results are committed to, and the files made from it."""
