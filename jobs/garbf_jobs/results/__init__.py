"""The output folder, and the journal in it that results are committed to."""
