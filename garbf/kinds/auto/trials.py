"""The table in which candidates write their paths: from some past origins, and lastly from the present."""

from typing import NamedTuple

from garbf.arrays import Floats, Integers


class Trials(NamedTuple):
    origins: Integers
    """Rising. Each is the number of samples that a path may draw on."""
    starts: Integers
    """The first row of each origin's path, and then the number of rows."""
    paths: Floats
    """[row, candidate]. Candidates lie side by side, so that a vector holds several."""
