"""The positions of rows and the traits of columns: given as arrays, or drawn."""

from typing import Literal, get_args

import numpy as np

from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.simulate.arguments import (
    NumericArray,
    make_argument_error,
    parse_array,
    parse_integer,
)

type PositionDistribution = Literal["normal", "uniform", "clustered"]


def draw_positions(
    positions: PositionDistribution | NumericArray,
    n_rows: int | None,
    n_axes: int | None,
    rng: np.random.Generator,
) -> Array:
    if not isinstance(positions, str):
        return parse_positions(positions, n_rows, n_axes)
    check_choice("positions", positions, get_args(PositionDistribution.__value__))
    n_rows = 100 if n_rows is None else n_rows
    shape = parse_integer("n_rows", n_rows), parse_integer("n_axes", n_axes, 0)
    if positions == "normal":
        return rng.standard_normal(shape)
    if positions == "uniform":
        return rng.uniform(-np.sqrt(3), np.sqrt(3), shape)
    return rng.normal(rng.choice(np.linspace(-1.3, 1.3, 4), shape), 0.25)


def parse_positions(positions: NumericArray, n_rows: int | None, n_axes: int | None) -> Array:
    points = np.atleast_1d(parse_array("positions", positions))
    if points.ndim == 1:
        points = points[:, None]
    n_rows = max(1, len(points)) if n_rows is None else parse_integer("n_rows", n_rows)
    n_axes = points.shape[1] if n_axes is None else parse_integer("n_axes", n_axes, 0)
    if points.shape != (expected := (n_rows, n_axes)):
        raise make_argument_error("positions", positions, f"of shape {expected}: rows by gradients")
    return points


def is_range(value: object) -> bool:
    """Return whether `value` is (low, high), or such a tuple for each gradient."""
    if not isinstance(value, tuple | list) or not value:
        return False
    if all(isinstance(part, tuple) and len(part) == 2 for part in value):
        return True
    return len(value) == 2 and all(map(np.isscalar, value))


def draw_trait(
    name: str, value: NumericArray, shape: tuple[int, ...], rng: np.random.Generator
) -> Array:
    """Return a value for each column, or for each column and gradient."""
    array = parse_array(name, value)
    if name in ("tolerances", "dispersion") and (array <= 0).any():
        raise make_argument_error(name, value, "> 0")
    if name == "zero_inflation" and ((array < 0) | (array >= 1)).any():
        raise make_argument_error(name, value, ">= 0 and < 1")
    if is_range(value):
        low, high = array.T
        if low.shape not in ((), shape[1:]) or (low > high).any():
            raise make_argument_error(name, value, "(low, high), or one for each gradient")
        return rng.uniform(low, high, shape)
    if array.shape not in ((), shape[:1], shape):
        raise make_argument_error(name, value, f"a (low, high) range, a number or of shape {shape}")
    return np.full(shape[::-1], array.T).T.copy()
