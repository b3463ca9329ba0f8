"""Identified association and scores from parameters, which are not unique.

`r` and `c` are the weights of the rows and of the columns.
"""

from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.joint.model import JointParameters, make_design
from ordinate.engines.joint.settings import NULL_AXIS_TOLERANCE


class AssociationAxes(NamedTuple):
    """theta = rows diag(phi) columns', with centred, orthonormal scores under the weights."""

    phi: Array
    rows: Array
    columns: Array

    def take(self, axes: Array) -> AssociationAxes:
        return AssociationAxes(*(part[..., axes] for part in self))

    def flip_signs(self, signs: Array) -> AssociationAxes:
        return AssociationAxes(self.phi, self.rows * signs, self.columns * signs)


def compute_association(
    params: JointParameters, power: float, r: Array, c: Array
) -> AssociationAxes:
    """Return the weighted SVD of theta, after removing the main effects."""
    left, right = _factor_interaction(params, power, r, c)
    roots = np.sqrt(r)[:, None], np.sqrt(c)[:, None]
    phi, rows, columns = _decompose_product(left * roots[0], right * roots[1])
    return AssociationAxes(phi, rows / roots[0], columns / roots[1]).take(np.arange(params.n_axes))


def align_association(
    axes: AssociationAxes, target: AssociationAxes, r: Array, c: Array, rotate: bool
) -> AssociationAxes:
    """Reflect `axes`, and with `rotate` also rotate them, to be closest to `target`."""
    scores, target_scores = (np.vstack(each[1:]) * np.sqrt(each.phi) for each in (axes, target))
    overlap = scores.T @ target_scores
    if not rotate:
        return axes.flip_signs(np.where(np.diag(overlap) < 0, -1, 1))
    left, _, right = np.linalg.svd(overlap)
    rows, columns = np.split(scores @ left @ right, [len(r)])
    phi = (r @ rows**2 + c @ columns**2) / 2
    root = np.sqrt(np.maximum(phi, 1e-300))
    return AssociationAxes(phi, rows / root, columns / root)


def factor_new_rows(
    new_rows: Array, params: JointParameters, power: float, r: Array, c: Array
) -> tuple[Array, Array]:
    """Return two factors of theta for `new_rows`, which are fitted to `params.columns`."""
    extended = JointParameters(np.vstack([new_rows, params.rows]), params.columns)
    left, right = _factor_interaction(extended, power, np.append(np.zeros(len(new_rows)), r), c)
    return left[: len(new_rows)], right


def rebalance_parameters(params: JointParameters) -> JointParameters:
    """Return the same fit under the log link, with the smallest |U|^2 + |V|^2."""
    rows, columns = params.rows.copy(), params.columns.copy()
    u, v = rows[:, 1:], columns[:, 1:]
    if not (params.n_axes and np.isfinite(u.sum() + v.sum())):
        return params
    for scores, other in ((u, columns), (v, rows)):
        mean = scores.sum(axis=0) / len(scores)
        scores -= mean
        other[:, 0] += other[:, 1:] @ mean
    singular, left, right = _decompose_product(u, v)
    u[:], v[:] = left * np.sqrt(singular), right * np.sqrt(singular)
    return JointParameters(rows, columns)


def drop_null_axes(params: JointParameters, power: float) -> JointParameters:
    """Return the same fit without the axes whose association is rounding error."""
    weights = [np.full(len(side), 1 / len(side)) for side in params]
    axes = compute_association(params, power, *weights)
    if (axes.phi > NULL_AXIS_TOLERANCE).all():
        return params
    axes = axes.take(axes.phi > NULL_AXIS_TOLERANCE)
    if not power:
        rows, columns = (side[:, : 1 + len(axes.phi)] for side in rebalance_parameters(params))
        return JointParameters(rows, columns)
    scaled = _scale_to_unit_means(params, power, *weights)[2:]
    rows, columns = (
        np.column_stack([(scale - 1) / power, scale[:, None] * scores * np.sqrt(axes.phi)])
        for scale, scores in zip(scaled, axes[1:], strict=True)
    )
    return JointParameters(rows, columns)


def _factor_interaction(
    params: JointParameters, power: float, r: Array, c: Array
) -> tuple[Array, Array]:
    """Return two centred factors whose product is theta."""
    r, c = r / r.sum(), c / c.sum()
    if power:
        left, right, _, _ = _scale_to_unit_means(params, power, r, c)
        right /= power
    else:
        left, right = make_design(params.rows, power), make_design(params.columns, power)
    return left - r @ left, right - c @ right


def _scale_to_unit_means(
    params: JointParameters, power: float, r: Array, c: Array
) -> tuple[Array, ...]:
    """Return factors of 1 + power * t, scaled to row and column means 1, and the divisors."""
    left, right = make_design(params.rows, power), make_design(params.columns, power)
    right[:, 1:] *= power
    column_scale = np.ones(len(right))
    for _ in range(1000):
        row_scale = left @ (c / column_scale @ right)
        previous, column_scale = column_scale, right @ (r / row_scale @ left)
        if abs(column_scale / previous - 1).max() < 1e-14:
            break
    return left / row_scale[:, None], right / column_scale[:, None], row_scale, column_scale


def _decompose_product(left: Array, right: Array) -> tuple[Array, Array, Array]:
    (q_left, r_left), (q_right, r_right) = np.linalg.qr(left), np.linalg.qr(right)
    u, singular, vt = np.linalg.svd(r_left @ r_right.T, full_matrices=False)
    return singular, q_left @ u, q_right @ vt.T
