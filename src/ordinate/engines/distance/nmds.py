"""The search for the configuration of lowest stress.

Stress has local minima at three scales. A folded configuration needs another start; a misplaced
group of rows, a perturbation; and a single row on the wrong side of the others, a relocation.
"""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, num_obs_y, squareform

from ordinate._typing import Array
from ordinate.engines.distance.gower import GowerMatrix
from ordinate.engines.distance.pcoa import compute_leading_eigenpairs
from ordinate.engines.distance.stress import Stress
from ordinate.progress import show_progress

_START_COUNTS = {130: 40, 180: 20, 240: 13, 300: 8, 500: 8, 800: 5}  # by rows; interpolated
_SCREENING_ITERATIONS = 15
_PERTURBATION = 0.5  # of the standard deviation of the best configuration
_SEARCH_TOLERANCE = 2e-5  # the decrease in stress in one iteration, below which a run stops
_FINAL_TOLERANCE = 1e-8
_MAX_RELOCATIONS = 5
_MAX_CANDIDATE_POINTS = 200
_RELOCATION_STEPS = 6
_PROJECTION_STEPS = 200


class Configuration(NamedTuple):
    """Points (n, k) at an arbitrary scale and rotation, and their stress."""

    stress: float
    points: Array
    converged: bool


def choose_start_count(row_count: int) -> int:
    """Return more starts for few rows, where they are cheap and local minima are most varied."""
    return int(np.interp(row_count, [*_START_COUNTS], [*_START_COUNTS.values()]))


def search_configurations(
    ranks: Array, axis_count: int, start_count: int, max_iterations: int, seed: int
) -> Configuration:
    """Return the best local minimum from the most promising starts, and perturbations of it."""
    stress, rng = Stress(ranks), np.random.default_rng(seed)
    starts = islice(_generate_starts(stress, ranks, axis_count, rng), start_count)
    screening_iterations = min(_SCREENING_ITERATIONS, max_iterations)
    with show_progress("Screening starts", total=start_count) as stage:
        screened = [
            _minimize_stress(stress, start, screening_iterations) for start in stage.track(starts)
        ]
    candidates = sorted(screened, key=_get_stress)[: -(-start_count // 3)]
    perturbation_count = start_count // 3
    with show_progress(
        "Minimizing stress", total=len(candidates) + perturbation_count + 1
    ) as stage:
        minima = [
            _minimize_with_relocation(stress, candidate.points, max_iterations)
            for candidate in stage.track(candidates)
        ]
        best = min(minima, key=_get_stress)
        for _ in stage.track(range(perturbation_count)):
            noise = _PERTURBATION * best.points.std() * rng.standard_normal(best.points.shape)
            perturbed = _minimize_with_relocation(stress, best.points + noise, max_iterations)
            best = min(best, perturbed, key=_get_stress)
        return _minimize_stress(stress, best.points, max_iterations, _FINAL_TOLERANCE)


def project_points(points: Array, targets: Array, is_lower_bound: Array) -> Array:
    """Return the positions (r, k) whose distances to the fixed `points` best fit `targets` (r, n).

    Where `is_lower_bound`, a distance beyond its target has no error.
    """
    candidates, weights = _make_candidates(points), np.ones_like(targets)
    costs = [
        (
            np.where(is_lower_bound, np.minimum(distances - targets, 0), distances - targets) ** 2
        ).sum(1)
        for distances in cdist(candidates, points)
    ]
    positions = candidates[np.argmin(costs, axis=0)]
    for _ in range(_PROJECTION_STEPS):
        current = np.where(is_lower_bound, np.maximum(cdist(positions, points), targets), targets)
        positions = _refine_positions(positions, points, current, weights, 1)
    return np.asarray(positions)


def rotate_to_principal_axes(points: Array) -> Array:
    """Return `points` centred, with uncorrelated axes in descending order of variance."""
    centred = points - points.mean(axis=0)
    return np.asarray(centred @ np.linalg.svd(centred, full_matrices=False).Vh.T)


def _get_stress(configuration: Configuration) -> float:
    return configuration.stress


def _generate_starts(
    stress: Stress, ranks: Array, axis_count: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield the PCoA of the ranks, then projections of an NMDS with one more axis, then noise."""
    n, sizes = num_obs_y(ranks), np.bincount(ranks)
    gower = GowerMatrix((np.cumsum(sizes) - sizes / 2)[ranks] / len(ranks))
    values, vectors = compute_leading_eigenpairs(gower.matmat, n, axis_count + 1)
    # The noise separates coincident rows, and fills any axis that has no positive eigenvalue.
    points = vectors * np.sqrt(values.clip(0)) + 1e-4 * rng.standard_normal(vectors.shape)
    yield points[:, :axis_count]
    points = rotate_to_principal_axes(
        _minimize_stress(stress, points, _SCREENING_ITERATIONS).points
    )
    for axes in islice(combinations(range(axis_count + 1), axis_count), 2):
        yield points[:, axes]
    while True:
        yield rng.standard_normal((n, axis_count))


def _minimize_stress(
    stress: Stress, initial: Array, max_iterations: int, tolerance: float = _SEARCH_TOLERANCE
) -> Configuration:
    def evaluate(flat: Array) -> tuple[float, Array]:
        value, gradient = stress.evaluate(flat.reshape(initial.shape))
        return value, gradient.ravel()

    centred = initial - initial.mean(axis=0)
    flat = 5 * centred.ravel() / np.linalg.norm(centred)  # L-BFGS's first step has length 1
    result = minimize(
        evaluate,
        flat,
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": max_iterations, "ftol": tolerance, "gtol": 0},
    )
    return Configuration(
        float(result.fun), result.x.reshape(initial.shape), result.nit < max_iterations
    )


def _minimize_with_relocation(stress: Stress, initial: Array, max_iterations: int) -> Configuration:
    best = _minimize_stress(stress, initial, max_iterations)
    for _ in range(_MAX_RELOCATIONS):
        if (relocated := _relocate_points(stress, best.points)) is None:
            break
        previous = best
        best = min(best, _minimize_stress(stress, relocated, max_iterations), key=_get_stress)
        if best.stress > previous.stress - _SEARCH_TOLERANCE:
            break
    return best


def _relocate_points(stress: Stress, points: Array) -> Array | None:
    """Move each point to a distant position that fits its disparities better, if any has one."""
    fit = stress.fit_monotone(points)
    targets, weights = squareform(fit.restore_order(fit.disparities)), 1 - np.eye(len(points))
    candidates = _make_candidates(points)
    min_distance = np.sqrt(points.var(axis=0).sum()) / 2
    distances = cdist(points, candidates)
    squares = distances**2  # a row's squared error at each candidate, less a constant:
    costs = squares.sum(axis=0) - squares - 2 * targets @ distances
    costs[distances < min_distance] = np.inf
    initial = candidates[costs.argmin(axis=1)]
    moved = _refine_positions(initial, points, targets, weights, _RELOCATION_STEPS)
    before, after = (
        (weights * (cdist(positions, points) - targets) ** 2).sum(axis=1)
        for positions in (points, moved)
    )
    is_better = after < before
    return np.where(is_better[:, None], moved, points) if is_better.any() else None


def _make_candidates(points: Array) -> Array:
    """Return positions within the centred `points`, beyond them, and opposite them."""
    sample = points[:: -(-len(points) // _MAX_CANDIDATE_POINTS)]
    return np.vstack([sample, 1.4 * sample, -1.2 * sample])


def _refine_positions(
    positions: Array, points: Array, targets: Array, weights: Array, step_count: int
) -> Array:
    """Apply Guttman's transform to each position, with `points` fixed. No step raises its error."""
    sums, counts = weights @ points, weights.sum(axis=1, keepdims=True)
    for _ in range(step_count):
        distances = cdist(positions, points)
        ratios = np.divide(targets, distances, out=distances, where=distances > 0)
        positions = (
            sums + ratios.sum(axis=1, keepdims=True) * positions - ratios @ points
        ) / counts
    return positions
