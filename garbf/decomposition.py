"""Column selection by SVD and pivoted QR, as a request and an answer that can cross processes."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from garbf.arrays import Floats, Integers
from garbf.blas import one_thread

_GRAM_RESOLVES = 1 - 1e-9  # up to this energy, AᵀA gives the singular values and vectors well enough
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
    """The chosen columns, in rising order."""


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

    matrix, energy, limit, gaussians = request
    largest = np.abs(np.asarray_chkfinite(matrix)).max(initial=0) if gaussians is None else 1.0
    count = matrix.shape[1] if gaussians is None else gaussians.shape[2]
    if not len(matrix) or not count or not largest:
        return Answer(np.arange(0))
    with one_thread():
        matrix = matrix / largest if gaussians is None else _activations(matrix, *gaussians.swapaxes(0, 1))
        if energy > _GRAM_RESOLVES:
            squares, right = _svd(matrix)
        else:
            gram = matrix.T @ matrix
            spare = (1 - energy) * gram.trace()
            # The usual answer, at a thirtieth of the cost: even the least direction is too large to spare.
            if not 0 < limit < count and not lapack.dpotrf(gram - spare * np.eye(count))[1]:
                return Answer(np.arange(count))
            squares, vectors, _ = lapack.dsyevd(gram)
            squares, right = squares[::-1], vectors.T[::-1]
        held = squares.cumsum()
        rank = min(held.searchsorted(energy * held[-1]) + 1, limit or count)
        return Answer(np.sort(lapack.dgeqp3(right[:rank])[1][:rank] - np.int64(1)))


def _svd(matrix: Floats) -> tuple[Floats, Floats]:
    """The squared singular values and the right vectors, up to the numerical rank.

    Past it the vectors are rounding noise, and so would the pivots be.
    """
    from scipy.linalg import lapack

    # R has the matrix's right vectors, without the cost of its left ones.
    triangle = np.triu(lapack.dgeqrf(matrix)[0][: matrix.shape[1]])
    _, values, right, failed = lapack.dgesdd(triangle, full_matrices=False)
    if failed:  # divide and conquer is twice as fast, but on rare matrices does not converge
        _, values, right, _ = lapack.dgesvd(triangle, full_matrices=False)
    real = values > values[0] * max(matrix.shape) * np.finfo(float).eps
    return values[real] ** 2, right[real]


@np.errstate(all="ignore")  # whatever overflows is far from everything, and ends as the least activation
def _activations(points: Floats, centres: Floats, sharpness: Floats) -> Floats:
    """[point, unit]: exp(−Σ((x − c)·sharpness)²), with the squares expanded into one matrix product."""
    # Measured from one centre, in the least width, the expanded terms are too small to cancel badly.
    origin, per_width = centres[:, -1], sharpness.max(axis=1)
    x, c = (np.clip((at - origin) * per_width, -_FAR, _FAR) for at in (points, centres.T))
    weights = (sharpness.T / per_width) ** 2
    exponents: Floats = np.hstack([x * x, x]) @ np.hstack([-weights, 2 * weights * c]).T
    exponents -= (weights * c * c).sum(axis=1)
    np.fmax(exponents, _LEAST_EXPONENT, out=exponents)
    return np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)


class _Done(NamedTuple):
    answer: Answer

    def result(self) -> Answer:
        return self.answer


class Inline:
    """The decomposer that does the work at once, in the calling thread."""

    def submit(self, requests: Sequence[Request]) -> Sequence[Pending]:
        return [_Done(decompose(request)) for request in requests]
