"""Transforms of counts that keep a sparse table sparse."""

from collections.abc import Callable
from functools import reduce
from typing import Literal, NamedTuple, overload

import numpy as np

from ordinate._typing import Array, Chunk, Matrix
from ordinate._validation import check_choice
from ordinate.parallel.chunks import (
    map_cells,
    map_chunks,
    map_matrix,
    scale_columns,
    scale_rows,
    stack_chunks,
    to_dense,
)

type CountTransformName = Literal[
    "log1p", "sqrt", "presence", "proportions", "hellinger", "chord", "wisconsin"
]
type TransformName = CountTransformName | Literal["clr"]


class Transform(NamedTuple):
    """y -> function(y / row norm), minus the row mean if `centred`. `function` maps 0 to 0.

    If `scales_columns`, each column is first divided by its maximum.
    """

    function: Callable[[Array], Array]
    norm: Callable[[Chunk], Array] | None = None
    centred: bool = False
    scales_columns: bool = False

    def apply(self, chunk: Chunk, norms: Array | None) -> Chunk:
        if self.norm is not None:
            norms = self.norm(chunk) if norms is None else norms
            chunk = scale_rows(chunk, 1 / np.where(norms > 0, norms, np.inf))
        return map_cells(chunk, self.function)


def _sum_rows(chunk: Chunk) -> Array:
    return np.asarray(chunk.sum(axis=1))


def _compute_row_norms(chunk: Chunk) -> Array:
    return np.sqrt(_sum_rows(map_cells(chunk, np.square)))


TRANSFORMS = {
    "log1p": Transform(np.log1p),
    "sqrt": Transform(np.sqrt),
    "presence": Transform(np.sign),
    "proportions": Transform(np.asarray, _sum_rows),
    "hellinger": Transform(np.sqrt, _sum_rows),
    "chord": Transform(np.asarray, _compute_row_norms),
    "wisconsin": Transform(np.asarray, _sum_rows, scales_columns=True),
    "clr": Transform(np.log1p, centred=True),
}


def check_transform(name: str | None, *, counts: bool) -> None:
    """Raise `TableError` if `name` is unknown, or gives negative cells and `counts` is set."""
    names = [key for key, transform in TRANSFORMS.items() if not (counts and transform.centred)]
    check_choice("transform", name, [None, *names])


def _divide_by_column_maxima(matrix: Matrix, reference: Matrix) -> Matrix:
    maxima = reduce(np.maximum, map_chunks(lambda chunk: to_dense(chunk.max(axis=0)), reference))
    factors = 1 / np.where(maxima > 0, maxima, np.inf)
    return map_matrix(lambda chunk: scale_columns(chunk, factors), matrix)


@overload
def apply_transform(
    matrix: Chunk, name: str | None, active: Matrix | None = None, *, fitted: Matrix | None = None
) -> Chunk: ...
@overload
def apply_transform(
    matrix: Matrix, name: str | None, active: Matrix | None = None, *, fitted: Matrix | None = None
) -> Matrix: ...
def apply_transform(
    matrix: Matrix, name: str | None, active: Matrix | None = None, *, fitted: Matrix | None = None
) -> Matrix:
    """Return `matrix` after the transform `name`, before `compute_row_offsets` are subtracted.

    For supplementary columns, the row norms are those of the `active` columns. For new rows, the
    column maxima are those of the `fitted` rows.
    """
    if name is None:
        return matrix
    transform = TRANSFORMS[name]
    if transform.scales_columns:
        matrix = _divide_by_column_maxima(matrix, matrix if fitted is None else fitted)
        active = None if active is None else _divide_by_column_maxima(active, active)
    norms = stack_chunks(transform.norm, active) if transform.norm and active is not None else None
    return map_matrix(transform.apply, matrix, norms)


def compute_row_offsets(values: Matrix, name: str | None) -> Array | None:
    """Return the row means of the transformed `values` if `name` centres rows, or else None."""
    if name is None or not TRANSFORMS[name].centred:
        return None
    return np.asarray(stack_chunks(_sum_rows, values) / values.shape[1])
