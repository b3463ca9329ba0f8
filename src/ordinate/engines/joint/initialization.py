"""Starting values for the multistart search."""

from collections.abc import Iterator

import numpy as np

from ordinate._typing import Array
from ordinate.engines.joint.model import JointData, JointModel, JointParameters
from ordinate.engines.joint.settings import EXTRA_START_AXES, SPARSE_PROPORTION
from ordinate.engines.linalg import compute_ca_axes


def generate_starts(model: JointModel, n_axes: int, seed: int) -> Iterator[JointParameters]:
    """Yield an infinite sequence of starts, the deterministic ones first."""
    for rows, columns in _generate_scores(model, n_axes, np.random.default_rng(seed)):
        if model.symmetric:
            signs = np.where(np.vecdot(rows.T, columns.T) < 0, -1, 1)
            rows = (rows + signs * columns) / 2
            columns = signs * rows
        start = JointParameters(*(np.insert(side, 0, 0.0, axis=1) for side in (rows, columns)))
        yield (start := make_feasible(start, model.power, margin=0.2))
        # No step changes the sign of a symmetric axis, and that of the last one is uncertain.
        if model.symmetric and n_axes > 1:
            yield JointParameters(start.rows, start.columns * np.append(np.ones(n_axes), -1))


def make_feasible(params: JointParameters, power: float, margin: float = 0.0) -> JointParameters:
    """Shrink `params` towards independence until 1 + power * t exceeds `margin` in every cell."""
    while power and (1 + power * params.compute_predictor(power)).min() <= margin:
        params = JointParameters(0.9 * params.rows, 0.9 * params.columns)
    return params


def _generate_scores(
    model: JointModel, n_axes: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """Yield (U, V) from two decompositions of the table, their later axes, then random mixtures."""
    data, width = model.data, n_axes + EXTRA_START_AXES
    counts = data.counts
    if data.observed is not None:
        counts = np.where(data.observed, counts, JointData.from_counts(counts).baseline)
    # CA of square roots is the more robust to zeros and uneven counts.
    is_sparse, factors = data.n_zeros > SPARSE_PROPORTION * data.n_observed, []
    for use_roots in (is_sparse, not is_sparse):
        table = np.sqrt(counts) if use_roots else _linearize_table(counts, model.power)
        rows, columns = _compute_factors(table, width, rng)
        factors.append((rows, columns))
        yield rows[:, :n_axes], columns[:, :n_axes]
    for later_axis in range(n_axes, width):
        axes = [*range(n_axes - 1), later_axis]
        yield factors[0][0][:, axes], factors[0][1][:, axes]
    while True:
        for rows, columns in factors:
            rotation = np.linalg.qr(rng.standard_normal((width, n_axes)))[0]
            noise = 0.5 * rows.std() * rng.standard_normal((len(rows), n_axes))
            yield rows @ rotation + noise, columns @ rotation


def _linearize_table(counts: Array, power: float) -> Array:
    """Return a table whose CA is the weighted SVD of the link of `counts`."""
    r, c = counts.sum(axis=1) / counts.sum(), counts.sum(axis=0) / counts.sum()
    expected = np.outer(r, c)
    log_ratio = np.log(np.maximum(counts / counts.sum() / expected, 0.02))
    t = np.expm1(power * log_ratio) / power if power else log_ratio
    t -= r @ t
    t -= (t @ c)[:, None]
    return np.asarray(expected * (1 + t))


def _compute_factors(table: Array, width: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return U and V from CA, with outliers clipped, and small noise for axes beyond its rank."""
    axes = compute_ca_axes(table, width)
    rows, columns = (1e-2 * rng.standard_normal((size, width)) for size in table.shape)
    scale = np.sqrt(np.minimum(axes.singular, 1.0))
    rows[:, : len(scale)] = axes.rows.clip(-3, 3) * scale
    columns[:, : len(scale)] = axes.columns.clip(-3, 3) * scale
    return rows, columns
