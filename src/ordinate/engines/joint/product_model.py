"""Poisson models whose log mean is a sum of products of parameters.

    t = sum over terms of scale * params[i1] * params[i2] * ...

A term with one factor is log-linear; UNIDIFF has two factors, and RC with layers three. Cells are
flat, and parameters need not be identified.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from math import prod
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.special import xlogy

from ordinate._typing import Array


class ProductTerm(NamedTuple):
    indices: Array  # (n_factors, n_cells): the parameter of each factor in each cell
    scale: Array | None = None  # (n_cells,); None is 1

    @property
    def is_factor(self) -> bool:
        """Whether the fit reproduces the total count of each level."""
        return len(self.indices) == 1 and self.scale is None

    def multiply(self, params: Array, *omitted: int) -> Array:
        """Return the product without the `omitted` factors, which is its derivative in them."""
        start = np.ones(self.indices.shape[1]) if self.scale is None else self.scale
        factors = (params[index] for i, index in enumerate(self.indices) if i not in omitted)
        return prod(factors, start=start)


class ProductDerivatives(NamedTuple):
    """The objective at `params`, and the derivatives of half of it."""

    params: Array
    objective: float
    negative_gradient: Array
    hessian: Array
    damping_scale: Array


@dataclass(frozen=True, eq=False)
class ProductModel:
    """The deviance plus sum(ridge * params^2), as a `NewtonProblem`."""

    counts: Array  # 0 where not `observed`
    observed: Array
    terms: tuple[ProductTerm, ...]
    ridge: Array  # (n_parameters,)

    @cached_property
    def can_diverge(self) -> bool:
        return not (self.counts.all() or self.ridge.any())

    @cached_property
    def rounding_error(self) -> float:
        return 1e-13 * float(self.counts.sum())

    @cached_property
    def min_positive_count(self) -> float:
        return float(self.counts[self.counts > 0].min())

    def compute_predictor(self, params: Array) -> Array:
        return np.asarray(sum(term.multiply(params) for term in self.terms))

    def compute_fitted(self, params: Array) -> Array:
        return np.asarray(np.exp(np.where(self.observed, self.compute_predictor(params), -np.inf)))

    def compute_deviance(self, params: Array) -> float:
        fitted, counts = self.compute_fitted(params), self.counts
        ratios = counts / np.where(counts > 0, fitted, 1)
        return float(2 * (xlogy(counts, ratios) - counts + fitted).sum())

    def compute_objective(self, params: Array) -> float:
        return self.compute_deviance(params) + float(self.ridge @ params**2)

    def compute_jacobian(self, params: Array) -> sparse.csr_array:
        """Return the derivatives of t, of shape (n_cells, n_parameters)."""
        cells = np.tile(np.arange(len(self.counts)), len(self._indices))
        entries = self._compute_slopes(params).ravel(), (cells, self._indices.ravel())
        return sparse.csr_array(entries, (len(self.counts), len(params)))

    def fit_margins(self, params: Array) -> Array:
        """Take one round of iterative proportional fitting."""
        params = params.copy()
        for indices in (term.indices[0] for term in self.terms if term.is_factor):
            totals = np.bincount(indices, self.counts)
            levels = np.flatnonzero(totals)
            fitted = np.bincount(indices, self.compute_fitted(params))
            params[levels] += np.log(totals[levels] / fitted[levels])
        return params

    def compute_derivatives(self, params: Array) -> ProductDerivatives:
        fitted, slopes, size = (
            self.compute_fitted(params),
            self._compute_slopes(params),
            len(params),
        )
        residual, indices = self.counts - fitted, self._indices.ravel()
        curvature = fitted * slopes[:, None] * slopes
        scale = np.bincount(indices, np.einsum("aac->ac", curvature).ravel(), size) + self.ridge
        for term, offset in self._iter_terms():
            for first, second in permutations(range(len(term.indices)), 2):
                mixed = term.multiply(params, first, second)
                curvature[offset + first, offset + second] -= residual * mixed
        hessian = np.bincount(self._pair_indices, curvature.ravel(), size**2)
        hessian[:: size + 1] += self.ridge
        gradient = np.bincount(indices, (residual * slopes).ravel(), size) - self.ridge * params
        return ProductDerivatives(
            params,
            self.compute_objective(params),
            gradient,
            hessian.reshape(size, size),
            scale + 1e-12 * self.min_positive_count,  # positive for a parameter in no fitted cell
        )

    def solve_step(
        self, state: ProductDerivatives, damping: float, is_precise: bool
    ) -> Array | None:
        hessian = state.hessian.copy()
        np.einsum("aa->a", hessian)[:] += damping * state.damping_scale
        _, step, failed = lapack.dposv(hessian.T, state.negative_gradient[:, None], overwrite_a=1)
        return None if failed else step[:, 0]

    def predict_decrease(self, state: ProductDerivatives, step: Array) -> float:
        return float(step @ state.negative_gradient)

    def search_line(
        self, state: ProductDerivatives, step: Array, is_quadratic: bool
    ) -> tuple[ProductDerivatives | None, float]:
        for length in (1.0, 0.3):
            params = self.fit_margins(state.params + length * step)
            if self.compute_objective(params) <= state.objective + self.rounding_error:
                return self.compute_derivatives(params), length
        return None, 0.0

    def find_max_shifts(self, old: Array, new: Array) -> Array:
        shifts = abs(self.compute_predictor(new) - self.compute_predictor(old))
        return np.array([shifts.max(), (shifts * (self.counts == 0)).max()])

    def compute_extremity(self, params: Array) -> Array:
        """Return |t| in the empty cells, and 0 in the others."""
        return np.asarray(abs(self.compute_predictor(params)) * (self.counts == 0))

    def find_max_extremity(self, params: Array) -> float:
        return float(self.compute_extremity(params).max())

    @cached_property
    def _indices(self) -> Array:
        return np.vstack([term.indices for term in self.terms])

    @cached_property
    def _pair_indices(self) -> Array:
        return np.asarray(self._indices[:, None] * len(self.ridge) + self._indices).ravel()

    def _iter_terms(self) -> Iterator[tuple[ProductTerm, int]]:
        """Yield each term, and the index of its first factor in `_indices`."""
        offset = 0
        for term in self.terms:
            yield term, offset
            offset += len(term.indices)

    def _compute_slopes(self, params: Array) -> Array:
        return np.array(
            [term.multiply(params, i) for term in self.terms for i in range(len(term.indices))]
        )
