"""Functions that give several columns: polynomials and splines, fitted once and then reusable."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial import legendre, polynomial

from ordinate._typing import Array
from ordinate.data.variables import convert_to_numbers
from ordinate.exceptions import TableError
from ordinate.formula.expressions import bind_arguments, evaluate_constants, evaluate_expression
from ordinate.formula.syntax import Node


class PolynomialBasis(NamedTuple):
    """Products of polynomials in each argument, up to a total degree."""

    arguments: tuple[Node, ...]
    degree: int
    domains: tuple[Array, ...]  # each argument's range; empty for plain powers
    weights: tuple[Array, ...]  # from Legendre polynomials on that range to orthogonal ones

    def compute_columns(self, metadata: pd.DataFrame) -> dict[str, Array]:
        """Return the columns by the suffix of their labels."""
        factors = []
        for index, argument in enumerate(self.arguments):
            x = _evaluate_numbers(argument, metadata)
            if self.domains:
                columns = _compute_legendre(x, self.domains[index], self.degree)
                factors.append(columns @ self.weights[index])
            else:
                factors.append(polynomial.polyvander(x, self.degree))
        return {
            ".".join(map(str, powers)): np.prod(
                [factor[:, power] for factor, power in zip(factors, powers, strict=True)], axis=0
            )
            for powers in _list_powers(len(factors), self.degree)[1:]
        }


class SplineBasis(NamedTuple):
    """B-splines without the first. A natural basis is linear beyond the boundary knots."""

    argument: Node
    degree: int
    knots: Array  # with each boundary knot repeated degree + 1 times
    is_natural: bool

    def compute_columns(self, metadata: pd.DataFrame) -> dict[str, Array]:
        """Return the columns by the suffix of their labels."""
        from scipy.interpolate import BSpline  # it is slow to import

        x, boundary = _evaluate_numbers(self.argument, metadata), self.knots[[0, -1]]
        splines = BSpline(self.knots, np.eye(len(self.knots) - self.degree - 1)[:, 1:], self.degree)
        if self.is_natural:
            inside = np.clip(x, *boundary)
            null_space = np.linalg.qr(splines(boundary, 2).T, mode="complete").Q[:, 2:]
            columns = (splines(inside) + splines(inside, 1) * (x - inside)[:, None]) @ null_space
        else:
            columns = splines(x)
        return {str(number): column for number, column in enumerate(columns.T, 1)}


type Basis = PolynomialBasis | SplineBasis


def _fit_poly(call: Node, metadata: pd.DataFrame) -> PolynomialBasis:
    variables = [x for x in call.operands if x.kind != "keyword" and x.columns] or [call]
    others = tuple(x for x in call.operands if x not in variables[1:])
    arguments = bind_arguments(call._replace(operands=others), ("x", "degree", "raw"))
    degree, variables[0] = _get_integer("degree", arguments, call, 1, 1), arguments["x"]
    _check_value_count(call, degree + 1, len(metadata))
    if "raw" in arguments and evaluate_constants("raw", arguments["raw"], call).all():
        return PolynomialBasis(tuple(variables), degree, (), ())
    return _orthogonalize(call, tuple(variables), degree, metadata, 1.0)


def _fit_scale(call: Node, metadata: pd.DataFrame) -> PolynomialBasis:
    argument = bind_arguments(call, ("x",))["x"]
    return _orthogonalize(call, (argument,), 1, metadata, (len(metadata) - 1) ** 0.5)


def _fit_spline(call: Node, metadata: pd.DataFrame, *, is_natural: bool) -> SplineBasis:
    parameters = ("x", "df", "knots", *([] if is_natural else ["degree"]), "Boundary.knots")
    arguments = bind_arguments(call, parameters)
    x = _evaluate_numbers(arguments["x"], metadata)
    degree = _get_integer("degree", arguments, call, 3, 1)
    min_df = 1 if is_natural else degree
    df = _get_integer("df", arguments, call, min_df, min_df)
    _check_value_count(call, df + 1, len(np.unique(x)))
    boundary = np.array([x.min(), x.max()])
    if node := arguments.get("Boundary.knots"):
        boundary = np.sort(evaluate_constants("Boundary.knots", node, call))
    inside = x[(x >= boundary[0]) & (x <= boundary[-1])]
    if len(boundary) != 2 or len(np.unique(inside)) < 2:
        raise TableError(f"Boundary.knots= in {call} must be 2 numbers that enclose some values.")
    if node := arguments.get("knots"):
        interior = np.sort(evaluate_constants("knots", node, call))
    else:
        interior = np.quantile(inside, np.linspace(0, 1, df - min_df + 2)[1:-1])
    if ((interior <= boundary[0]) | (interior >= boundary[1])).any():
        raise TableError(
            f"The knots of {call} must lie strictly between {boundary[0]:g} and {boundary[1]:g}; "
            f"got {', '.join(f'{knot:g}' for knot in interior)}. Lower df=, or give other knots=."
        )
    knots = np.sort(np.append(boundary.repeat(degree + 1), interior))
    return SplineBasis(arguments["x"], degree, knots, is_natural)


BASES: dict[str, Callable[[Node, pd.DataFrame], Basis]] = {
    "poly": _fit_poly,
    "scale": _fit_scale,
    "bs": partial(_fit_spline, is_natural=False),
    "ns": partial(_fit_spline, is_natural=True),
}


def _orthogonalize(
    call: Node, arguments: tuple[Node, ...], degree: int, metadata: pd.DataFrame, norm: float
) -> PolynomialBasis:
    """Return polynomials that are orthogonal over the rows, and from degree 1 have this `norm`."""
    domains, weights = [], []
    for argument in arguments:
        x = _evaluate_numbers(argument, metadata)
        _check_value_count(call, degree + 1, len(np.unique(x)))
        domains.append(np.array([x.min(), x.max()]))
        r_factor = np.linalg.qr(_compute_legendre(x, domains[-1], degree), mode="r")
        weights.append(np.linalg.inv(r_factor) * np.sign(r_factor.diagonal()) * norm)
        weights[-1][0, 0] = 1
    return PolynomialBasis(arguments, degree, tuple(domains), tuple(weights))


def _compute_legendre(x: Array, domain: Array, degree: int) -> Array:
    return legendre.legvander(2 * (x - domain[0]) / (domain[1] - domain[0]) - 1, degree)


def _list_powers(count: int, degree: int) -> list[tuple[int, ...]]:
    """Return the exponents with a sum <= `degree`. The first varies fastest, as in R."""
    powers: list[tuple[int, ...]] = [()]
    for _ in range(count):
        powers = [(*x, k) for k, x in product(range(degree + 1), powers) if sum(x) + k <= degree]
    return powers


def _evaluate_numbers(node: Node, metadata: pd.DataFrame) -> Array:
    return convert_to_numbers(str(node), evaluate_expression(node, metadata))


def _get_integer(
    name: str, arguments: dict[str, Node], call: Node, default: int, minimum: int
) -> int:
    if name not in arguments:
        return default
    values = evaluate_constants(name, arguments[name], call)
    if len(values) != 1 or values[0] < minimum or values[0] % 1:
        raise TableError(
            f"The {name} in {call} must be an integer >= {minimum}; got {arguments[name]}."
        )
    return int(values[0])


def _check_value_count(call: Node, required_count: int, distinct_count: int) -> None:
    if distinct_count < required_count:
        raise TableError(
            f"{call} needs at least {required_count} distinct values; the rows have "
            f"{distinct_count}. Lower its degree or df, or remove the term from the formula."
        )
