"""Exit codes of the `garbf` command, besides 0 for success."""

from enum import IntEnum


class Exit(IntEnum):
    FAILED = 1  # the machine or cluster could not do the work
    BAD_INPUT = 2  # nothing was run
    PARTIAL = 3  # the work finished, but some trials or series failed
