"""Column selection by SVD and pivoted QR, as a request and an answer that can cross processes."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from garbf.arrays import Floats, Integers

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

_FAR = 1e6  # widths
_LEAST_EXPONENT = -70.0  # smaller activations would turn into slow denormals in the decomposition


class Request(NamedTuple):
    """Which columns of `matrix` matter? Every field is an array or a plain value."""

    matrix: Floats
    energy: float = 1.0
    """The share of the squared singular values that the chosen rank must hold."""
    limit: int = 0
    """The most columns to choose; 0 for no limit."""
    gaussians: Floats | None = None
    """[input, centre or 1/width, unit]. If given, the rows of `matrix` are points, and the question is about
    these units' activations on them. That matrix is far larger, so whoever decomposes it also builds it."""


class Answer(NamedTuple):
    """Every field is an array or a plain number."""

    columns: Integers
    """The chosen columns, most important first unless all are chosen."""
    singular_values: Floats


class Pending(Protocol):
    def result(self) -> Answer:
        """Wait for the answer."""


class Decomposer(Protocol):
    def submit(self, requests: Sequence[Request]) -> Sequence[Pending]:
        """Start on the requests without waiting for them. The caller leaves their arrays unchanged,
        and may drop a pending answer without ever asking for it."""


def decompose(request: Request) -> Answer:
    """Choose a rank r from the singular values, then r columns by pivoted QR of the first r right vectors."""
    from scipy.linalg import lapack  # on small matrices, SciPy's wrappers cost more than the work

    matrix, gaussians = np.asarray_chkfinite(request.matrix), request.gaussians
    if not matrix.size or (gaussians is not None and not gaussians.size):
        return Answer(np.empty(0, np.int64), np.empty(0))
    # One thread, so that rounding, and with it every pivot, is the same in any process.
    with _blas().limit(limits=1):
        if gaussians is not None:
            matrix = _activations(matrix, gaussians[:, 0], gaussians[:, 1])
        # R has the matrix's right vectors, without the cost of its left ones.
        triangle = np.triu(lapack.dgeqrf(matrix)[0][: matrix.shape[1]])
        _, singular_values, right, failed = lapack.dgesdd(triangle, full_matrices=False)
        if failed:  # divide and conquer is twice as fast, but on rare matrices does not converge
            _, singular_values, right, _ = lapack.dgesvd(triangle, full_matrices=False)
        rank = _rank(singular_values, request)
        # At full rank every column is kept, and only rounding would order the pivots.
        pivots = lapack.dgeqp3(right[:rank])[1] - 1 if 0 < rank < matrix.shape[1] else np.arange(rank)
    return Answer(pivots[:rank].astype(np.int64), singular_values)


def _activations(points: Floats, centres: Floats, sharpness: Floats) -> Floats:
    """[point, unit]: exp(−Σ((x − c)·sharpness)²), with the squares expanded into one matrix product."""
    # Measured from one centre, in the least width, the expanded terms are too small to cancel badly.
    origin, per_width = centres[:, -1], sharpness.max(axis=1)
    x, c = (np.clip((at - origin) * per_width, -_FAR, _FAR) for at in (points, centres.T))
    weights = (sharpness.T / per_width) ** 2
    exponents: Floats = np.hstack([x * x, x]) @ np.hstack([-weights, 2 * weights * c]).T
    exponents -= (weights * c * c).sum(axis=1)
    return np.exp(exponents.clip(_LEAST_EXPONENT, 0, out=exponents), out=exponents)


def _rank(singular_values: Floats, request: Request) -> int:
    if not singular_values.any():
        return 0
    relative = singular_values / singular_values[0]
    held = np.cumsum(relative**2)
    by_energy = np.searchsorted(held, request.energy * held[-1]) + 1
    # Past the numerical rank the vectors are rounding noise, and so would the pivots be.
    numerical = np.count_nonzero(relative > max(request.matrix.shape) * np.finfo(float).eps)
    return int(min(by_energy, numerical, request.limit or numerical))


@cache
def _blas() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _Done(NamedTuple):
    answer: Answer

    def result(self) -> Answer:
        return self.answer


class Inline:
    """The decomposer that does the work at once, in the calling thread."""

    def submit(self, requests: Sequence[Request]) -> Sequence[Pending]:
        return [_Done(decompose(request)) for request in requests]
