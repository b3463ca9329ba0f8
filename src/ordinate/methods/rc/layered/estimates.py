"""Identified quantities from a model's parameters, which are not unique.

Every array has a leading dimension for a batch of parameter vectors.
"""

import numpy as np

from ordinate._typing import Array
from ordinate.methods.rc.layered.structure import ModelStructure
from ordinate.results.axes import compute_axis_signs

type Quantities = dict[str, Array]


@np.errstate(all="ignore")
def compute_quantities(
    structure: ModelStructure, params: Array, counts: Array, reference: Array | None
) -> Quantities:
    """Return the model's quantities by name. Axes take the signs of the `reference` columns.

    "direction" is the pattern of association as unit vectors, for one layer or for each.
    """
    blocks, weights = structure.blocks, structure.layout.compute_weights(counts)
    strength = np.ones((len(params), len(counts)))
    if blocks.strength is not None and not structure.n_axes:
        strength = params[:, blocks.strength.ravel()]
    if structure.n_axes:
        quantities = _compute_axes(structure, params, weights, reference)
    elif blocks.pattern is not None:
        cells = structure.observed.any(axis=0)
        pattern, norm, direction = _centre_pattern(params[:, blocks.pattern[0]], cells, weights)
        signs = np.where(strength @ counts.sum(axis=(1, 2)) < 0, -1, 1)
        quantities = {
            "association": strength * (signs * norm)[:, None],
            "interaction": pattern * strength[:, :1, None],
            "direction": direction[:, None],
        }
    elif blocks.strength is not None:
        quantities = {"association": strength}
    else:
        return {}
    association = quantities["association"]
    return quantities | {"layer_coefficients": association / association[:, :1]}


def choose_reference(structure: ModelStructure, params: Array) -> Array | None:
    """Return column scores whose signs follow `rc` in the first layer, and agree in the others."""
    if not structure.n_axes:
        return None
    counts = structure.layout.counts
    columns = np.nan_to_num(compute_quantities(structure, params[None], counts, None)["columns"][0])
    first = columns[0] * compute_axis_signs(columns[0], structure.layout.columns)
    overlap = np.einsum("j,jm,kjm->km", counts.sum(axis=(0, 1)), first, columns)
    return np.asarray(columns * np.where(overlap < 0, -1, 1)[:, None])


def _centre_pattern(
    pattern: Array, cells: Array, weights: tuple[Array, Array]
) -> tuple[Array, Array, Array]:
    """Remove main effects over `cells`. Also return the weighted norm, and the unit vector."""
    (rows, columns), (n, m), cell_weights = np.nonzero(cells), cells.shape, np.outer(*weights)
    design = np.hstack([np.eye(n)[rows], np.eye(m)[columns]])
    roots, values = np.sqrt(cell_weights[cells]), pattern[:, cells]
    values = values - values * roots @ np.linalg.pinv(design.T * roots, 1e-10) @ design.T
    centred = np.full(pattern.shape, np.nan)
    centred[:, cells] = values
    length = np.linalg.norm(values * roots, axis=1)
    norm = length * np.sqrt(cell_weights.sum() / (roots**2).sum())
    return centred, norm, values * roots / length[:, None]


def _compute_axes(
    structure: ModelStructure, params: Array, weights: tuple[Array, Array], reference: Array | None
) -> Quantities:
    """Scores have the shape (batch, sets, classes, axes), and are NaN for absent classes."""
    blocks, observed = structure.blocks, structure.observed
    assert blocks.row_scores is not None
    assert blocks.column_scores is not None
    if blocks.strength is not None:
        observed = observed.any(axis=0, keepdims=True)
    roots, sides = [], []
    for block, side_weights, axis in zip(
        (blocks.row_scores[:, :, 0], blocks.column_scores[:, 0]), weights, (2, 1), strict=True
    ):
        w = (side_weights * observed.any(axis=axis))[..., None]
        scores = params[:, block]
        roots.append(np.sqrt(w))
        sides.append(
            roots[-1] * (scores - (w * scores).sum(-2, keepdims=True) / w.sum(-2, keepdims=True))
        )
    rows, columns = sides
    if blocks.strength is None:
        left, phi, right = np.linalg.svd(rows @ columns.mT, full_matrices=False)
        rows, phi, columns = (part[..., : structure.n_axes] for part in (left, phi, right.mT))
        association = np.linalg.norm(phi, axis=-1)
    else:
        rows, phi, columns = _normalize_common_axes(
            rows, params[:, blocks.strength[:, 0, 0]], columns
        )
        # Common axes are not orthogonal.
        overlap = (rows.mT @ rows) * (columns.mT @ columns)
        association = np.sqrt(np.vecdot(phi, np.matvec(overlap, phi)))
        association = phi[..., 0] if structure.n_axes == 1 else association
    if reference is not None:
        signs = np.where((columns * roots[1] * reference).sum(-2, keepdims=True) < 0, -1, 1)
        rows, columns = rows * signs, columns * signs
    # With several axes the scores also vary by rotation, which leaves the interaction unchanged.
    extra = (
        {"direction": np.concatenate([rows, columns], -2)[..., 0]} if structure.n_axes == 1 else {}
    )
    rows, columns = (
        np.where(r > 0, x / r, np.nan) for x, r in zip((rows, columns), roots, strict=True)
    )
    return {
        "association": association,
        "axis_association": phi,
        "rows": rows,
        "columns": columns,
    } | extra


def _normalize_common_axes(rows: Array, phi: Array, columns: Array) -> tuple[Array, Array, Array]:
    """Give the scores unit length and each axis a positive mean phi, the strongest first."""
    norms = [np.linalg.norm(side, axis=-2, keepdims=True) + 1e-150 for side in (rows, columns)]
    signs = np.where(phi.sum(axis=1, keepdims=True) < 0, -1, 1)
    phi = phi * signs * (norms[0] * norms[1])[:, 0]
    order = np.argsort(-(phi**2).sum(axis=1, keepdims=True))
    return (
        np.take_along_axis(rows * signs[:, None] / norms[0], order[:, None], -1),
        np.take_along_axis(phi, order, -1),
        np.take_along_axis(columns / norms[1], order[:, None], -1),
    )
