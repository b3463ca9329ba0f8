"""The leading singular triplets of a `CentredOperator` table, exact to rounding error.

They come from eigenvectors of Q'Q, by three solvers of increasing setup cost: Lanczos on the
table, Lanczos on the Gram matrix, and LAPACK on the Gram matrix. The number of Lanczos steps is
unknown in advance, so each solver is abandoned once it has cost about as much as the next.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ordinate._typing import Array
from ordinate.engines.linalg import settings
from ordinate.engines.linalg.centred import CentredOperator, multiply
from ordinate.engines.linalg.lanczos import Operator, compute_top_eigenpairs, run_lanczos
from ordinate.parallel.chunks import is_dask


def compute_singular_triplets(
    q: CentredOperator, count: int, cutoff: float
) -> tuple[Array, Array, Array]:
    """Return d, U and V for the `count` largest singular values above `cutoff`, with ties."""
    if q.shape[0] < q.shape[1] and not is_dask(q.matrix):
        singular, v, u = compute_singular_triplets(q.transpose(), count, cutoff)
        return singular, u, v
    count = min(count, *q.shape)
    singular, u, v = np.empty(0), np.empty((q.shape[0], 0)), np.empty((q.shape[1], 0))
    use_gram = q.shape[1] <= settings.MAX_GRAM_SIZE
    while len(singular) < count:
        vectors = _find_accurate_eigenvectors(q, count - len(singular), cutoff, use_gram)
        vectors -= v @ (v.T @ vectors)
        image = q.matmat(vectors)
        norms = np.sqrt(np.einsum("ij,ij->j", image, image))
        is_nonzero = norms > cutoff
        singular = np.append(singular, norms[is_nonzero])
        u = np.hstack([u, image[:, is_nonzero] / norms[is_nonzero]])
        v = np.hstack([v, vectors[:, is_nonzero]])
        if not is_nonzero.all() or not (use_gram or is_nonzero.any()):
            break
        if len(singular) < count:
            q, use_gram = q.subtract_low_rank(image, vectors), False
    return singular, u, v


def store_gram(q: CentredOperator, step_count: int) -> CentredOperator:
    """Return `q` with its Gram matrix, if forming it saves time over `step_count` Lanczos steps."""
    cost, (n, m) = _estimate_costs(q, 2), q.shape
    is_faster = cost.forming < step_count * (cost.table_step - cost.gram_step)
    if is_faster and m <= min(n, settings.MAX_GRAM_SIZE):
        return replace(q, gram=q.compute_gram())
    return q


def _find_accurate_eigenvectors(
    q: CentredOperator, count: int, cutoff: float, use_gram: bool
) -> Array:
    """Return those of the leading eigenvectors that are accurate despite rounding."""
    solver, m = _GramSolver(q, use_gram), q.shape[1]
    size = min(count + 1, m)  # one more, to detect a tie
    # Blocks of 2 need the fewest products and detect a tie. On Dask, passes dominate the cost.
    block_size = min(max(size, settings.MIN_DASK_BLOCK_SIZE) if is_dask(q.matrix) else 2, m)
    while True:
        values, vectors = solver.solve(size, block_size, cutoff)
        error_scale = values[0] + (q.compute_low_rank_squares() if solver.is_formed else 0)
        last = values[min(count, len(values)) - 1]
        selected = values >= last * (1 - settings.TIE_TOLERANCE)
        selected &= values > settings.MIN_RELATIVE_EIGENVALUE * error_scale
        near_ties = values[1:] >= values[:-1] * (1 - settings.NEAR_TIE_TOLERANCE)
        if block_size < size and (near_ties[selected[:-1]].any() or len(values) < size):
            block_size = size  # there may be more copies
        elif selected[-1] and size < min(count + settings.MAX_TIED_AXES, m):
            size = block_size = min(2 * size, m)
        else:
            return np.ascontiguousarray(vectors[:, selected])


class _GramSolver:
    """An eigensolver for Q'Q that forms it only when that is cheaper."""

    def __init__(self, q: CentredOperator, may_form: bool) -> None:
        self.q, self.may_form, self.is_formed = q, may_form, q.gram is not None

    def solve(self, count: int, block_size: int, cutoff: float) -> tuple[Array, Array]:
        min_steps, steps = 5 + 2 * count / block_size, 0
        switch, max_steps = self._compute_step_limits(block_size, min_steps)

        def apply_gram(vectors: Array) -> Array:
            nonlocal steps
            steps += 1
            return self._operator(vectors) if steps <= switch else multiply(self._gram, vectors)

        arguments = apply_gram, self.q.shape[1], count, block_size, cutoff, max_steps
        result = run_lanczos(*arguments) if max_steps > min_steps else None
        return result or compute_top_eigenpairs(self._gram, count)

    def _compute_step_limits(self, block_size: int, min_steps: float) -> tuple[float, float]:
        """Return the maximum numbers of Lanczos steps on the table, and in total."""
        if not self.may_form:
            return np.inf, np.inf
        cost = _estimate_costs(self.q, block_size)
        forming = 0 if self.is_formed else cost.forming / cost.table_step
        if forming and cost.table_step < 2 * cost.gram_step:  # a very sparse table
            return np.inf, forming + cost.lapack / cost.table_step
        table_steps = 0 if forming < min_steps else max(forming / 2, 1.5 * min_steps)
        return table_steps, table_steps + cost.lapack / cost.gram_step

    @cached_property
    def _operator(self) -> Operator:
        return self.q.make_gram_operator()

    @cached_property
    def _gram(self) -> Array:
        self.is_formed = True
        return self.q.compute_gram() if self.q.gram is None else self.q.gram


class _Costs(NamedTuple):
    """Approximate times in nanoseconds."""

    table_step: float
    forming: float
    gram_step: float
    lapack: float


def _estimate_costs(q: CentredOperator, block_size: int) -> _Costs:
    n, m = q.shape
    overhead = 5e4 + block_size * (1e4 + 15 * m)
    if is_dask(q.matrix):  # its density is unknown, and reading it may be most of the cost
        step = 1e10
        forming = step * (m / 150) ** 2
    elif sparse.issparse(q.matrix):
        step, forming = q.matrix.nnz * block_size, q.matrix.nnz * (20 + 4 * q.matrix.nnz / n) + 5e5
    else:
        step, forming = n * m * min(block_size, 4) * 0.3, n * m * m / 50
    gram_step = m * m * min(block_size, 4) * 0.15
    lapack = m**3 / 25 + 20 * m * m
    return _Costs(step + overhead, forming + 5 * m * m, gram_step + overhead, lapack)
