"""Parsing of the numeric arguments of `simulate`, `theory` and `reproduce`."""

import reprlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.exceptions import TableError

# Unlike NumPy's ArrayLike, this excludes str, so that a misspelt option is a type error.
type NumericArray = float | Sequence[float | Sequence[float]] | Array | pd.Series | pd.DataFrame


def make_argument_error(name: str, value: object, expected: str) -> TableError:
    return TableError(f"`{name}` must be {expected}; got {reprlib.repr(value)}.")


def parse_array(name: str, value: object) -> Array:
    """Return a copy of `value` as an array of finite floats."""
    try:
        array = np.array(value, float)
    except TypeError, ValueError:
        raise make_argument_error(name, value, "a number or an array of numbers") from None
    if not np.isfinite(array).all():
        raise make_argument_error(name, value, "finite numbers")
    return array


def parse_vector(name: str, value: object, length: int | None = None) -> Array:
    """Return values along one gradient. Given `length`, a scalar is repeated."""
    array = parse_array(name, value)
    if length and not array.ndim:
        return np.full(length, array)
    if not array.size or array.shape[1:] not in ((), (1,)) or length not in (None, array.size):
        expected = f"one number, or {length}" if length else "a list of numbers, for one gradient"
        raise make_argument_error(name, value, expected)
    return array.ravel()


def parse_non_negative(name: str, value: object) -> float:
    if (array := parse_array(name, value)).ndim or array < 0:
        raise make_argument_error(name, value, "a number >= 0")
    return float(array)


def parse_proportion(name: str, value: object) -> float:
    if (array := parse_array(name, value)).ndim or not 0 <= array <= 1:
        raise make_argument_error(name, value, "a number from 0 to 1")
    return float(array)


def parse_integer(name: str, value: object, minimum: int = 1) -> int:
    """Return `value` as an int. Unlike `check_integer`, accept a float such as 1e6."""
    if (array := parse_array(name, value)).ndim or array < minimum or array % 1:
        raise make_argument_error(name, value, f"an integer >= {minimum}")
    return int(array)


def make_generator(seed: int | np.random.Generator) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except TypeError, ValueError:
        raise make_argument_error("seed", seed, "an integer >= 0 or a NumPy Generator") from None


def make_labels(prefix: str, count: int) -> pd.Index:
    """Return the labels prefix1, prefix2, ..."""
    return pd.Index([f"{prefix}{number}" for number in range(1, count + 1)])
