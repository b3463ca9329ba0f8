"""Square tables, such as fathers by sons, whose diagonal exceeds what any gradient predicts."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from ordinate._typing import Array
from ordinate.data import Table
from ordinate.data.cells import is_integer_valued
from ordinate.data.labels import get_label_indices
from ordinate.data.sample_size import get_individual_weight
from ordinate.diagnosis import settings
from ordinate.diagnosis.contingency.sampling import estimate_sample_size
from ordinate.methods.rc import RCFit, rc
from ordinate.parallel.chunks import to_dense


def remove_diagonal_excess(table: Table) -> tuple[Table, float] | None:
    """Return `table` with the diagonal that its other cells predict, and the proportion moved.

    None if there is no diagonal, or if gradients account for it.
    """
    (n, m), matches = table.shape, get_label_indices(table.rows, table.columns)
    if min(n, m) < 4 or (matches >= 0).sum() < 0.8 * max(n, m) or _has_serial_labels(table):
        return None
    values, size = to_dense(table.values).copy(), estimate_sample_size(table)
    sized = replace(table, sample_size=size)
    fits = [fit_with_diagonal(sized, n_axes, starts=4) for n_axes in range(min(n, m, 6) - 2)]
    fit = min(fits, key=lambda fit: fit.deviance_bic)
    plain = rc(sized, max(len(fit.association), 1), starts=4)
    cells = np.flatnonzero(matches >= 0), matches[matches >= 0]
    predicted = _predict_diagonal(fit, cells)
    excess = float(abs(values[cells] - predicted).sum() / values.sum())
    gain = max(plain.deviance - fit.deviance, 0)
    # A diagonal absorbs some of any misfit, so its gain is scaled by the misfit that remains.
    dispersion = max(fit.deviance / max(fit.df_residual, 1), 1)
    p_value = chdtrc(max(plain.df_residual - fit.df_residual, 1), gain / dispersion)
    if excess < settings.MIN_DIAGONAL_EXCESS or p_value > 1e-3 or gain < 0.01 * plain.null_deviance:
        return None
    values[cells] = np.ceil(predicted) if is_integer_valued(values) else predicted
    return replace(table, values=values, sample_size=table.sample_size and values.sum()), excess


def fit_with_diagonal(table: Table, n_axes: int, starts: int | None) -> RCFit:
    """Fit RC with a free diagonal. A class on one side only gets zeros on the other."""
    rows, columns = (
        own.append(other[get_label_indices(other, own) < 0])
        for own, other in ((table.rows, table.columns), (table.columns, table.rows))
    )
    padding = (0, len(rows) - len(table.rows)), (0, len(columns) - len(table.columns))
    values = np.pad(_open_closed_classes(table), padding)
    size = table.sample_size and table.sample_size * values.sum() / table.margins[0].sum()
    square = Table(values, rows, columns, as_is=True, sample_size=size)
    return rc(square, n_axes, diagonal=True, starts=starts)


def _open_closed_classes(table: Table) -> Array:
    """A class with no count off the diagonal has no score. Half a count centres it."""
    values, (row_totals, column_totals) = to_dense(table.values), table.margins
    is_off = get_label_indices(table.rows, table.columns)[:, None] != np.arange(len(column_totals))
    is_closed_row, is_closed_column = (~(values * is_off).any(axis=axis) for axis in (1, 0))
    weights = is_closed_row[:, None] * column_totals + is_closed_column * row_totals[:, None]
    half_count = min(values[values > 0].min(), get_individual_weight(table)) / 2
    return np.asarray(values + is_off * weights / column_totals.sum() * half_count)


def _has_serial_labels(table: Table) -> bool:
    """Sites and species are often both numbered. Classes start from 1, and are few or paired."""
    labels, (n, m) = table.rows.map(str), table.shape
    return all(map(str.isdigit, labels)) and (
        "0" in labels or (n != m and n > settings.MAX_CLASSES)
    )


def _predict_diagonal(fit: RCFit, cells: tuple[Array, Array]) -> Array:
    """Return the fitted values of `cells` without their own parameters, by iterative scaling."""
    rows, columns, _ = fit.scores("symmetric")
    association = np.exp(np.clip(rows.to_numpy() @ columns.to_numpy().T, -300, 300))
    fitted, off_diagonal = fit.fitted().to_numpy(copy=True), association.copy()
    fitted[cells] = off_diagonal[cells] = 0
    column_effects = np.ones(fitted.shape[1])
    for _ in range(200):
        row_effects = fitted.sum(axis=1) / (off_diagonal @ column_effects + 1e-300)
        column_effects = fitted.sum(axis=0) / (row_effects @ off_diagonal + 1e-300)
    predicted = row_effects[cells[0]] * column_effects[cells[1]] * association[cells]
    return np.asarray(np.clip(predicted, 1e-9 * fitted.max(), 10 * fit.table.margins[0][cells[0]]))
