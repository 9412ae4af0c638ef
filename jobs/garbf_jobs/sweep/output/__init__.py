"""Writes the files of an output folder from the board and the journal."""
