"""Checks of scalar arguments, and imports of optional dependencies."""

from collections.abc import Collection
from importlib import import_module
from math import inf
from numbers import Integral, Real
from types import ModuleType

import numpy as np

from ordinate.exceptions import TableError


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Raise `TableError` unless `value` is one of `choices`."""
    if not (value is None or np.isscalar(value)) or value not in choices:
        allowed = ", ".join(map(repr, choices))
        raise TableError(f"`{name}` must be one of {allowed}; got {value!r}.")


def check_integer(name: str, value: object, minimum: int = 1, maximum: float = inf) -> None:
    """Raise `TableError` unless `value` is an integer in [`minimum`, `maximum`]."""
    if isinstance(value, bool) or not (
        isinstance(value, Integral) and minimum <= int(value) <= maximum
    ):
        bounds = f">= {minimum}" if maximum == inf else f"from {minimum} to {maximum}"
        raise TableError(f"`{name}` must be an integer {bounds}; got {value!r}.")


def check_number(name: str, value: object, minimum: float = 0) -> None:
    """Raise `TableError` unless `value` is a finite number >= `minimum`."""
    if not isinstance(value, Real) or not minimum <= float(value) < inf:
        raise TableError(f"`{name}` must be a finite number >= {minimum:g}; got {value!r}.")


def check_probability(name: str, value: object) -> None:
    """Raise `TableError` unless `value` is strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise TableError(f"`{name}` must be between 0 and 1, such as 0.95; got {value!r}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`. If it is missing, the error names the `extra` that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        error.add_note(f"Install it with: pip install 'ordinate[{extra}]'")
        raise
