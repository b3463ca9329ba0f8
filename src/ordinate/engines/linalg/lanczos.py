"""The top eigenpairs of a symmetric matrix, or of a function that multiplies by one."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from ordinate._typing import Array
from ordinate.engines.linalg import settings

type Operator = Callable[[Array], Array]


def compute_top_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """Return the `count` largest eigenpairs, in descending order, from the lower triangle."""
    size = len(matrix)
    values, vectors = np.empty(0), matrix
    if size > 4 * count:
        values, vectors, length, *_ = lapack.dsyevr(matrix, range="I", lower=1, il=size - count + 1)
        values, vectors = values[:length], vectors[:, :length]
    if len(values) < count:  # LAPACK's search by index can return too few in a cluster
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def run_lanczos(
    operator: Operator,
    m: int,
    count: int,
    block_size: int,
    cutoff: float = 0,
    max_steps: float = np.inf,
) -> tuple[Array, Array] | None:
    """Return the `count` largest eigenpairs of a symmetric `operator` of order `m`.

    This is block Lanczos with thick restarts. A step multiplies `block_size` vectors, and finds up
    to as many copies of a repeated eigenvalue. The last pair only measures the gap, and need not
    converge. Returns None if convergence is predicted to take over `max_steps` more steps.
    Stops early if all eigenvalues are below the square of `cutoff`.
    """
    capacity = min(m, max(settings.LANCZOS_RESTART_SIZE, 4 * count, 16 * block_size))
    basis, projected = np.empty((capacity + block_size, m)), np.zeros((capacity, capacity))
    initial = np.random.default_rng(0).standard_normal((block_size, m))
    used, filled = 0, _extend_basis(basis, 0, initial)
    steps, next_check, coupled = 0, max(settings.LANCZOS_FIRST_CHECK, 2 * count // block_size), 0
    while True:
        new, used, steps = slice(used, filled), filled, steps + 1
        image = operator(basis[new].T).T
        projected[new, coupled:used] = image @ basis[coupled:used].T
        residual = image - projected[new, coupled:used] @ basis[coupled:used]
        filled, coupled = _extend_basis(basis, used, residual), new.start
        is_full, is_exhausted = filled > capacity, filled == used
        if steps < next_check and not is_full and not is_exhausted:
            continue
        ritz_count = capacity * 2 // 5 if is_full else count
        values, vectors = compute_top_eigenpairs(projected[:used, :used], ritz_count)
        errors = basis[used:filled] @ residual.T @ vectors[new, : count - 1]
        missing_digits = _count_missing_digits(values[:count], np.linalg.norm(errors, axis=0))
        if is_exhausted or abs(values[0]) < cutoff**2 or missing_digits <= 0:
            return values[:count], basis[:used].T @ vectors[:, :count]
        remaining_steps = steps * min(missing_digits, 10) / 4  # convergence is superlinear
        if remaining_steps > max_steps:
            return None
        next_check = steps + 1 + int(remaining_steps / 8)
        if is_full:
            kept = np.vstack([vectors.T @ basis[:used], basis[used:filled]])
            basis[: len(kept)], used, filled, coupled = kept, len(values), len(kept), 0
            projected[:] = 0
            projected[:used, :used] = np.diag(values)


def _extend_basis(basis: Array, filled: int, rows: Array) -> int:
    """Orthonormalize `rows` against `basis[:filled]`, append them, and return the new size."""
    for row in rows:
        previous, squared = basis[:filled], row @ row
        for _ in range(3):  # reorthogonalize after heavy cancellation
            row = row - (previous @ row) @ previous
            previous_squared, squared = squared, row @ row
            if squared > previous_squared / 100:
                basis[filled], filled = row / squared**0.5, filled + 1
                break
        if filled == basis.shape[1]:
            break
    return filled


def _count_missing_digits(values: Array, residuals: Array) -> float:
    """A vector's error is at most its residual over the gap to the nearest other eigenvalue."""
    differences = values[:-1] - values[1:]
    gaps = np.minimum(differences, np.append(np.inf, differences[:-1]))
    tolerances = np.maximum(settings.EIGENVECTOR_TOLERANCE * gaps, 1e-14 * abs(values[0]) + 1e-300)
    return float(np.log10((residuals[: len(gaps)] / tolerances).max(initial=1)))
