"""The data as workers see it: all series end to end, cut into pages of equal size."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

PAGE = 1 << 17
KEPT_PAGES = 48
"""How many stay on the nodes at a time."""


class Samples(NamedTuple):
    values: NDArray[np.float64]
    inputs: NDArray[np.float64]


Source = Callable[[int, int], Samples]
"""Gives the samples between two positions of the flat data."""


@dataclass(frozen=True)
class Pages:
    """The pages that one batch needs, by number."""

    held: Mapping[int, Samples]

    def read(self, start: int, stop: int) -> Samples:
        """A writable copy of samples `start` to `stop`."""
        cuts = [
            (self.held[page], slice(max(start - page * PAGE, 0), stop - page * PAGE))
            for page in pages_of([(start, stop)])
        ]
        return Samples(
            np.concatenate([page.values[rows] for page, rows in cuts]),
            np.concatenate([page.inputs[rows] for page, rows in cuts]),
        )


def pages_of(ranges: Iterable[tuple[int, int]]) -> list[int]:
    return sorted({page for start, stop in ranges for page in range(start // PAGE, (stop - 1) // PAGE + 1)})
