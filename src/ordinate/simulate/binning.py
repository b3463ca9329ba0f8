"""Contingency tables made by cutting a bivariate distribution into classes."""

from collections.abc import Sequence
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ordinate._typing import Array
from ordinate.data import Table
from ordinate.exceptions import TableError
from ordinate.simulate.arguments import (
    make_argument_error,
    make_generator,
    parse_array,
    parse_integer,
    parse_non_negative,
)
from ordinate.simulate.distributions import DistributionName, build_coordinate_pairs
from ordinate.simulate.lancaster import Lancaster
from ordinate.simulate.meixner import DISCRETE_CLASSES, Meixner

_MAX_CELLS = 10**8


def bivariate(
    distribution: DistributionName,
    *,
    classes: int | tuple[int, int] | None = None,
    cuts: ArrayLike | tuple[ArrayLike, ArrayLike] | None = None,
    total: float = 1_000_000,
    sample: bool = False,
    seed: int | np.random.Generator = 0,
    **parameters: ArrayLike,
) -> Table:
    """Bin a distribution of Baccini, Caussinus and de Falguerolles (1994) into a table of X by Y.

    Parameters
    ----------
    distribution : str
        One of these, shown with its default `parameters`:

        - "normal", rho=0.5: standard margins. Several correlations give independent pairs.
        - "poisson", "gamma", "hyperbolic_secant", t=2; "negative_binomial", t=2, p=0.5;
          "binomial", t=4, p=0.5; and "normal" with t instead of rho: the Meixner classes,
          X = W1 + W2 and Y = W2 + W3. `t` is the mean, shape, variance, size or trials of every W,
          or (t1, t2, t3).
        - "fgm", alpha=0.9: density 1 + alpha x y on [-1, 1]. Several values give
          1 + sum alpha_h x_h y_h.
        - "legendre", "cosine", alpha=(0.3, 0.15): density 1 + a1 F1(x) F1(y) + a2 F2(x) F2(y),
          with Legendre polynomials on [-1, 1] or cosines on [-1/2, 1/2].
    classes : int or (int, int), optional
        The number of classes of equal probability, or that of the rows and of the columns; 10 by
        default, and 16 for "cosine". Small counts get a class each: 0, 1, ..., 8 and "9 or more".
    cuts : array-like or a pair of them, optional
        The inner cut points, instead of `classes`. A class includes its upper cut.
    total : float, default 1,000,000
        The sum of the cells, and the `sample_size` of a table of exact probabilities.
    sample : bool, default False
        Draw a multinomial sample of size `total`, instead of scaling the exact probabilities.
    seed : int or Generator, default 0
    **parameters
        The parameters of `distribution`.

    Returns
    -------
    Table
        X in rows and Y in columns, with the class edges as metadata. With several coordinates,
        each is cut alike, and rows and columns are the cells of the grid.

    Raises
    ------
    TableError
        If the parameters give no density, a class is empty, or there are over 10^8 cells.
    """
    pairs = build_coordinate_pairs(distribution, parameters)
    if classes is not None and cuts is not None:
        raise TableError("Pass either classes= or cuts=, not both.")
    if parse_non_negative("total", total) == 0:
        raise make_argument_error("total", total, "a number > 0")
    x_edges, y_edges = (
        _compute_edges(pairs[0], side, _select_side(classes, side, 0), _select_side(cuts, side, 1))
        for side in (0, 1)
    )
    size = ((len(x_edges) - 1) * (len(y_edges) - 1)) ** len(pairs)
    if size > _MAX_CELLS:
        raise TableError(f"The table would have {size:,} cells. Use fewer classes.")
    parts = [pair.compute_probabilities(x_edges, y_edges) for pair in pairs]
    cells = _add_interactions(parts) if distribution == "fgm" else reduce(np.kron, parts)
    cells = np.maximum(cells, 0)
    cells /= cells.sum()
    if sample:
        counts = make_generator(seed).multinomial(parse_integer("total", total), cells.ravel())
        values = counts.reshape(cells.shape).astype(float)
    else:
        values = total * cells
    rows = _build_class_metadata("x", x_edges, len(pairs))
    columns = _build_class_metadata("y", y_edges, len(pairs))
    size = None if sample or total < 2 else float(total)
    return Table(
        values,
        rows.index,
        columns.index,
        row_metadata=rows,
        column_metadata=columns,
        sample_size=size,
    )


def _select_side(value: Any, side: int, ndim: int) -> Any:
    """Return the part of `value` for `side`. It has `ndim` dimensions, or is a pair of such."""
    is_pair = isinstance(value, Sequence | np.ndarray) and len(value) == 2
    return value[side] if is_pair and np.ndim(value[0]) == ndim else value


def _compute_edges(pair: Meixner | Lancaster, side: int, classes: Any, cuts: Any) -> Array:
    low, high = pair.get_support(side)
    if cuts is not None:
        inner = np.atleast_1d(parse_array("cuts", cuts))
        if inner.ndim > 1 or not inner.size:
            raise make_argument_error("cuts", cuts, "a list of cut points, or a pair of lists")
    else:
        classes = None if classes is None else parse_integer("classes", classes, 2)
        if pair.name == "binomial" and classes and classes > high - low:
            raise make_argument_error(
                "classes", classes, f"at most {high - low:g} for these counts"
            )
        inner = pair.compute_quantile_cuts(side, classes)
    edges: Array = np.r_[low, np.floor(inner) if pair.name in DISCRETE_CLASSES else inner, high]
    if (np.diff(edges) <= 0).any():
        span = f"{low + (pair.name in DISCRETE_CLASSES):g} to {high:g}"
        raise make_argument_error("cuts", cuts, f"increasing, with no empty class in {span}")
    return edges


def _add_interactions(parts: list[Array]) -> Array:
    """Return the table under independence, plus each pair's interaction."""
    products = [np.outer(part.sum(axis=1), part.sum(axis=0)) for part in parts]
    cells = reduce(np.kron, products)
    for h, part in enumerate(parts):
        cells = cells + reduce(np.kron, [*products[:h], part - products[h], *products[h + 1 :]])
    return cells


def _build_class_metadata(prefix: str, edges: Array, dimensions: int) -> pd.DataFrame:
    """Return each class's label, such as x3 or x3_1, and its edges on every coordinate."""
    grid = np.array(list(product(range(1, len(edges)), repeat=dimensions)))
    bounds: dict[str, Array] = {}
    for h, upper in enumerate(grid.T, 1):
        suffix = h if dimensions > 1 else ""
        bounds |= {f"lower{suffix}": edges[upper - 1], f"upper{suffix}": edges[upper]}
    return pd.DataFrame(bounds, [prefix + "_".join(map(str, cell)) for cell in grid])
