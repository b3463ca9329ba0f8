"""Starts for each latent space. They use only the training cells of each mask."""

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.engines.quasi import settings
from ordinate.engines.quasi.decomposition import compute_ca_scores, compute_left_vectors
from ordinate.engines.quasi.likelihoods import AmountModel, PresenceModel, WorkingModel
from ordinate.engines.quasi.model import normalize_log_weights
from ordinate.engines.quasi.spaces import make_class_space, make_cycle_space, make_gradient_space
from ordinate.parallel.chunks import limit_blas_threads


@limit_blas_threads()
def fit_null_model(values: Array, masks: Array, covariates: Array, is_binary: bool) -> WorkingModel:
    """Fit column means, row effects and `covariates`, which must be empty if `is_binary`."""
    model = (PresenceModel if is_binary else AmountModel)(values, masks, covariates)
    posterior = np.ones((*masks.shape[:2], 1), np.float32)
    return model.restart(make_gradient_space(0), posterior).run_em(settings.ITERATIONS)


@limit_blas_threads()
def add_gradient(model: WorkingModel, null: WorkingModel) -> WorkingModel:
    """Fit one gradient more than `model`, from the best of its starts for each mask."""
    batch_size, candidates = len(model.masks), _start_candidates(model, null)
    best = candidates.objective.reshape(-1, batch_size).argmax(axis=0) * batch_size
    # A line through a sparse table is long, and EM narrows its curves only slowly.
    is_long = not model.space.nodes.size and (model.values > 0).mean() < settings.SPARSE_DENSITY
    iterations = settings.LONG_GRADIENT_ITERATIONS if is_long else settings.ITERATIONS
    return candidates.take_batch(best + np.arange(batch_size)).run_em(iterations)


@limit_blas_threads()
def fit_all_cells(model: WorkingModel) -> WorkingModel:
    """Continue, without its mask, the fit of the batch that describes all cells best."""
    deviances = model.compute_deviance(model.predict_cells()) * model.precisions.mean(axis=0)
    best = model.take_batch(deviances.sum(axis=(1, 2)).argmin(keepdims=True))
    return best.remove_masks().run_em(settings.UNMASKED_ITERATIONS)


def _start_candidates(model: WorkingModel, null: WorkingModel) -> WorkingModel:
    """Return short runs with one gradient more, from three starts for each mask."""
    batch_size, dimension = len(model.masks), model.space.nodes.shape[1] + 1
    axes, predictions = compute_ca_starts(model, null, dimension + 1), model.predict_cells()
    scale = np.sqrt(model.precisions / (predictions + 0.1 * predictions.mean()))
    residuals = model.masks * (model.values - predictions) * scale
    residuals = residuals.clip(-settings.MAX_RESIDUAL, settings.MAX_RESIDUAL)
    starts = [
        axes[..., :dimension],
        np.concatenate([model.positions, compute_left_vectors(residuals, 1)], axis=2),
        np.delete(axes, min(dimension - 1, 1), axis=2),  # without an outlier's axis, or an arch
    ]
    space = make_gradient_space(dimension)
    posterior = _assign_nodes(_compute_normal_scores(np.concatenate(starts)), space.nodes)
    candidates = model.take_batch(np.tile(np.arange(batch_size), len(starts)))
    return candidates.restart(space, posterior).run_em(
        settings.START_ITERATIONS, update_noise=False
    )


@limit_blas_threads()
def fit_cycle(line: WorkingModel, null: WorkingModel) -> WorkingModel:
    """Fit a cycle, from the order of the rows about the origin of CA's first two axes."""
    axes, space = compute_ca_starts(line, null, 2), make_cycle_space()
    ranks = np.arctan2(axes[..., 0], axes[..., 1]).argsort(axis=1).argsort(axis=1)
    angles = 2 * np.pi * ranks / ranks.shape[1]
    points = 2**0.5 * np.stack([np.cos(angles), np.sin(angles)], axis=2)
    return line.restart(space, _assign_nodes(points, space.nodes)).run_em(settings.ITERATIONS)


@limit_blas_threads()
def fit_classes(line: WorkingModel, axes: Array, class_count: int) -> WorkingModel:
    """Fit classes, from Ward's clustering of the rows on the first of CA's `axes`."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import

    trees = (linkage(points[:, : class_count - 1], "ward") for points in axes)
    labels = np.array([fcluster(tree, class_count, "maxclust") for tree in trees]) - 1
    posterior = np.eye(class_count, dtype=np.float32)[labels]
    model = line.restart(make_class_space(class_count), posterior)
    return model.run_em(settings.ITERATIONS // 2)


def compute_ca_starts(model: WorkingModel, null: WorkingModel, axis_count: int) -> Array:
    """Return CA's row scores (B, n, `axis_count`), with held-out cells predicted by `model`."""
    # In a sparse table, imputed cells would link the two ends of a long gradient.
    imputed = min(1.5 * np.count_nonzero(model.values) / model.values.size, 1)
    cells = model.training_values + (1 - model.masks) * model.predict_cells() * imputed
    cells *= model.precisions * model.masks.any(axis=1, keepdims=True)
    effects = null.predict_cells() * model.precisions  # which removes the covariates
    return compute_ca_scores(cells, effects, axis_count)[1]


def _compute_normal_scores(points: Array) -> Array:
    """Return uncorrelated standard normal coordinates in the order of `points` (B, n, d)."""
    row_count = points.shape[1]
    scores = special.ndtri((points.argsort(axis=1).argsort(axis=1) + 0.5) / row_count)
    variances, vectors = np.linalg.eigh(scores.mT @ scores / row_count)
    return np.asarray(scores @ (vectors / np.sqrt(variances.clip(1e-3))[:, None]) @ vectors.mT)


def _assign_nodes(points: Array, nodes: Array) -> Array:
    log_weights = points.astype(np.float32) @ nodes.T - 0.5 * (nodes * nodes).sum(axis=1)
    return normalize_log_weights(log_weights / settings.START_BANDWIDTH**2)[0]
