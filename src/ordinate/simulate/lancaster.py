"""Pairs with uniform margins and the density 1 + a1 F1(x) F1(y) + a2 F2(x) F2(y)."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Legendre

from ordinate._typing import Array

_POLYNOMIALS = [np.sqrt(2 * degree + 1) * Legendre.basis(degree) for degree in (1, 2)]
_FREQUENCIES = 2 * np.pi * np.array([1, 2])


@dataclass(frozen=True)
class Lancaster:
    """F1 and F2 are Legendre polynomials on [-1, 1], or cosines on [-1/2, 1/2] (Lancaster 1958)."""

    name: str
    alpha: tuple[float, float]

    def get_support(self, side: int) -> tuple[float, float]:
        """The outer edges of the first and the last class."""
        return (-0.5, 0.5) if self.name == "cosine" else (-1, 1)

    def compute_quantile_cuts(self, side: int, classes: int | None) -> Array:
        """Cuts for classes of equal probability."""
        classes = classes or (16 if self.name == "cosine" else 10)  # mirrored classes tie
        return np.linspace(*self.get_support(side), classes + 1)[1:-1]

    def evaluate_functions(self, x: Array) -> Array:
        """F1 and F2 at `x`, as two columns."""
        if self.name == "cosine":
            return np.asarray(np.sqrt(2) * np.cos(np.outer(x, _FREQUENCIES)))
        return np.column_stack([polynomial(x) for polynomial in _POLYNOMIALS])

    def compute_probabilities(self, x_edges: Array, y_edges: Array) -> Array:
        """The probability of each cell."""
        x_integrals, y_integrals = map(self._integrate_functions, (x_edges, y_edges))
        return np.asarray((x_integrals * [1, *self.alpha]) @ y_integrals.T)

    def compute_max_a1(self) -> float:
        """Return the largest |a1| that keeps the density >= 0; negative if there is none."""
        a2 = self.alpha[1]
        if self.name == "cosine":
            linear, crossover, square = 0.5 + a2, 1 / 6, 4 * a2 * (1 - 2 * a2)
        else:
            linear, crossover, square = (1 + 5 * a2) / 3, 1 / 10, 5 / 3 * a2 * (2 - 5 * a2)
        return linear if a2 <= crossover else float(np.sign(square) * np.sqrt(abs(square)))

    def _integrate_functions(self, edges: Array) -> Array:
        """The integrals of 1, F1 and F2 over each class, under the uniform margin."""
        if self.name == "cosine":
            primitives = np.sqrt(2) * np.sin(np.outer(edges, _FREQUENCIES)) / _FREQUENCIES
        else:
            primitives = np.column_stack([polynomial.integ()(edges) for polynomial in _POLYNOMIALS])
        return np.asarray(np.diff(np.column_stack([edges, primitives]), axis=0) / np.ptp(edges))
