"""Whether a fit describes its table: straight gradients, independent residuals."""

import warnings

import numpy as np

from ordinate._typing import Array, Chunk
from ordinate.data import Table
from ordinate.engines.linalg import compute_ca_axes
from ordinate.engines.quasi.preparation import sample_columns, sample_rows
from ordinate.engines.statistics.ranks import compute_ranks
from ordinate.engines.statistics.regression import make_polynomial_terms, regress_columns
from ordinate.engines.statistics.tracy_widom import scale_largest_root
from ordinate.engines.transforms import apply_transform
from ordinate.exceptions import OrdinateWarning
from ordinate.methods.unimodal.fitting import FitOptions, fit_model
from ordinate.methods.unimodal.result import UnimodalFit
from ordinate.parallel.chunks import take_rows, to_dense

MAX_EIGENVALUE_EXCESS = 2.02  # the 1% point of the Tracy-Widom law
MAX_AXIS_DEPENDENCE = 0.5  # the R2 of an axis on a quadratic in the others
MIN_LINEARITY = 0.75  # the R2 of the ranks of CA's first axis on the positions
FEW_ROWS = 40  # below this even one gradient can follow overdispersed cells, and leave no trace
CHECKED_ROWS, CHECKED_COLUMNS = 300, 100
SCREENED_CELLS, SCREENED_ROWS, CLEAR_EXCESS = 64_000, 150, 3.3  # the 0.1% point
SCREENING_ITERATIONS = 12


def is_adequate(fit: UnimodalFit) -> bool:
    """Whether, in a sample of rows, no gradient is bent and the residuals have no common factor."""
    rows, columns = _sample_cells(fit.table, CHECKED_ROWS)
    x = fit.row_scores.to_numpy()[rows]
    can_bend = fit.n_axes > 1 or (len(rows) < FEW_ROWS and fit.dispersion is not None)
    if can_bend and _is_bent(x, take_rows(fit.table.values, rows)):
        return False
    return _compute_eigenvalue_excess(fit, rows, columns) < MAX_EIGENVALUE_EXCESS


def fails_in_sample(table: Table, options: FitOptions) -> bool:
    """Whether a large table fails clearly even in a sample, so that a full fit would be wasted."""
    if np.prod(table.shape) < SCREENED_CELLS or table.statistics.maximum == 0:
        return False
    rows, columns = _sample_cells(table, SCREENED_ROWS)
    cells = to_dense(take_rows(table.values, rows)[:, columns])
    if min(cells.shape) < 10 or np.median(np.count_nonzero(cells, axis=1)) < 10:
        return False
    sample = Table(cells, table.rows[rows], table.columns[columns], as_is=True)
    sample_options = FitOptions(
        options.n_axes,
        row_effects=True,
        start=options.start,
        max_iterations=SCREENING_ITERATIONS,
        progress=False,
        compare_families=False,
    )
    with warnings.catch_warnings(action="ignore", category=OrdinateWarning):
        fit = fit_model(sample, sample_options)
    return _compute_eigenvalue_excess(fit, *_sample_cells(fit.table, SCREENED_ROWS)) > CLEAR_EXCESS


def _sample_cells(table: Table, row_count: int) -> tuple[Array, Array]:
    """Return the indices of some non-empty rows and frequent columns, whatever their order."""
    rows, columns = table.compute_canonical_order()
    rows = sample_rows(rows[table.margins[0][rows] > 0], row_count)
    frequency = np.asarray((take_rows(table.values, rows) != 0).sum(axis=0))
    return rows, columns[sample_columns(frequency[columns], CHECKED_COLUMNS)]


def _compute_eigenvalue_excess(fit: UnimodalFit, rows: Array, columns: Array) -> float:
    """Return the first eigenvalue of the residual correlations, in Tracy-Widom units."""
    y, parameters = to_dense(take_rows(fit.data.values, rows)[:, columns]), fit.estimate.parameters
    parameters, rng = parameters.with_values(parameters.values[columns]), np.random.default_rng(0)
    eta = parameters.compute_eta(fit.estimate.rows.modal_z[rows])
    residuals = fit.distribution.compute_quantile_residuals(
        y, eta, 1.0, parameters.nuisance, rng.random(y.shape)
    )
    residuals -= residuals.mean(axis=0)
    residuals /= np.linalg.norm(residuals, axis=0) + 1e-12
    return scale_largest_root(len(y) * np.linalg.eigvalsh(residuals.T @ residuals)[-1], *y.shape)


def _is_bent(x: Array, cells: Chunk) -> bool:
    """Whether an axis of `x` is a curve of the others, or no direction follows CA's first axis."""
    for axis in range(x.shape[1] if x.shape[1] > 1 else 0):
        terms = make_polynomial_terms(np.delete(x, axis, axis=1), 2)
        if regress_columns(x[:, [axis]], terms).adjusted[0] > MAX_AXIS_DEPENDENCE:
            return True
    roots = apply_transform(cells[:, np.flatnonzero(cells.sum(axis=0))], "sqrt")
    target = compute_ranks(compute_ca_axes(roots, 1).rows)
    return bool((regress_columns(target, x).explained < MIN_LINEARITY).any())
