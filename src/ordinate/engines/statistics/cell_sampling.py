"""The sampling variation of a table's cells: covariance, resampling, and corrected tests."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, lapack
from scipy.special import fdtrc

from ordinate._typing import Array


class Replicates(NamedTuple):
    """A variance is `scale` times the variance over `tables` under the `weights`."""

    tables: Iterable[Array]
    weights: Array
    scale: float

    def compute_errors(self, estimates: Iterable[Array]) -> Array:
        """Return standard errors from an estimate for each table, ignoring NaN and infinity."""
        valid = np.ma.masked_invalid(list(estimates))
        mean = np.ma.average(valid, axis=0, weights=self.weights)
        variance = np.ma.average((valid - mean) ** 2, axis=0, weights=self.weights)
        return np.asarray(np.sqrt(self.scale * np.ma.filled(variance, np.nan)))


class IndependentSampling(NamedTuple):
    """Independent individuals of equal weight."""

    counts: Array

    @property
    def degrees_of_freedom(self) -> float:
        return np.inf

    def compute_covariance(self, fitted: Array) -> sparse.csr_array:
        return sparse.diags_array(fitted.ravel(), format="csr")

    def make_jackknife(self) -> Replicates:
        """Leave out each individual in turn, which takes one table for each non-zero cell."""
        counts, indices = self.counts, np.arange(self.counts.size).reshape(self.counts.shape)
        tables = (counts - (indices == index) for index in np.flatnonzero(counts))
        return Replicates(tables, counts[counts > 0], counts.sum() - 1)

    def make_bootstrap(self, size: int, seed: int) -> Replicates:
        """Draw `size` multinomial tables with the observed total and proportions."""
        rng, counts, total = np.random.default_rng(seed), self.counts, self.counts.sum()
        draws = (rng.multinomial(round(total), counts.ravel() / total) for _ in range(size))
        tables = (1.0 * draw.reshape(counts.shape) for draw in draws)
        return Replicates(tables, np.ones(size), size / (size - 1))


class ClusterSampling(NamedTuple):
    """Clusters drawn with replacement within strata. `counts` is the sum of `totals`."""

    counts: Array
    totals: sparse.csr_array  # (n_clusters, n_cells)
    strata: Array  # (n_clusters,)
    covariance: sparse.csr_array

    @property
    def degrees_of_freedom(self) -> float:
        """Clusters less strata, among those with a record in the table."""
        strata = self.strata[np.diff(self.totals.indptr) > 0]
        return max(len(strata) - len(np.unique(strata)), 1)

    def compute_covariance(self, fitted: Array) -> sparse.csr_array:
        return self.covariance

    def make_jackknife(self) -> Replicates:
        """Leave out each cluster in turn, and scale up the others of its stratum."""
        sizes, indices = np.bincount(self.strata)[self.strata], np.arange(len(self.strata))
        tables = (
            self._sum_clusters(np.where(self.strata == stratum, n / (n - 1), 1) * (indices != i))
            for i, stratum, n in zip(indices, self.strata, sizes, strict=True)
        )
        return Replicates(tables, 1 - 1 / sizes, (1 - 1 / sizes).sum())

    def make_bootstrap(self, size: int, seed: int) -> Replicates:
        """Draw n - 1 of the n clusters of each stratum, and rescale (Rao and Wu 1988)."""
        rng, sizes = np.random.default_rng(seed), np.bincount(self.strata)
        order, firsts = np.argsort(self.strata, kind="stable"), np.cumsum(sizes) - sizes
        strata = np.repeat(np.arange(len(sizes)), sizes - 1)
        factors = (sizes / (sizes - 1))[strata]
        draws = (order[firsts[strata] + rng.integers(sizes[strata])] for _ in range(size))
        tables = (self._sum_clusters(np.bincount(draw, factors, len(order))) for draw in draws)
        return Replicates(tables, np.ones(size), size / (size - 1))

    def compute_p_value(
        self, deviance: float, df: int, jacobian: sparse.csr_array, fitted: Array
    ) -> float:
        """Return the test of fit, with the second-order correction of Rao and Scott (1984).

        The deviance is a sum of chi-squares, weighted by the eigenvalues of P W. W holds the cells'
        design effects, and P projects off the columns of `jacobian`, the derivatives of the log
        of `fitted`. Cells where `fitted` is 0 are left out.
        """
        cells = np.flatnonzero(fitted)
        counts, fitted = self.counts.ravel()[cells], fitted.ravel()[cells]
        # A cell's deviance is its squared residual over this mean, up to third order.
        scaling = sparse.diags_array(((counts + 2 * fitted) / 3) ** -0.5)
        effects = scaling @ self.covariance[cells][:, cells] @ scaling
        tangent = sparse.diags_array(np.sqrt(fitted)) @ jacobian[cells]
        information, image = factor_information((tangent.T @ tangent).toarray()), effects @ tangent
        within = information.solve((tangent.T @ image).toarray())
        trace = effects.trace() - within.trace()
        square_trace = effects.power(2).sum() + (within * within.T).sum()
        square_trace -= 2 * information.solve((image.T @ image).toarray()).trace()
        if (rank := len(cells) - len(information.pivots)) < 1 or trace <= 1e-8:
            return np.nan
        # Satterthwaite's df, less the part of the eigenvalues' variance that is estimation error.
        nu = max(self.degrees_of_freedom, 2)
        square_trace = (square_trace - trace**2 / nu) * nu**2 / ((nu - 1) * (nu + 2))
        effective_df = trace**2 / max(square_trace, trace**2 / rank) * df / rank
        return float(fdtrc(effective_df, effective_df * nu, deviance / trace * rank / df))

    def _sum_clusters(self, factors: Array) -> Array:
        return np.asarray(factors @ self.totals).reshape(self.counts.shape)


type CellSampling = IndependentSampling | ClusterSampling


class InformationFactor(NamedTuple):
    """The Cholesky factor of the largest non-singular submatrix of an information matrix."""

    factor: Array
    pivots: Array

    def solve(self, right: Array) -> Array:
        """Multiply `right` (n_parameters, k) by a generalized inverse."""
        solution = np.zeros(right.shape)
        solution[self.pivots] = cho_solve(
            (self.factor, False), right[self.pivots], check_finite=False
        )
        return solution


def factor_information(information: Array) -> InformationFactor:
    diagonal = np.diag(information)
    scale = np.sqrt(diagonal + (diagonal == 0))
    factor, pivots, rank, _ = lapack.dpstrf(information / np.outer(scale, scale), tol=1e-10)
    pivots = pivots[:rank] - 1
    return InformationFactor(np.triu(factor[:rank, :rank]) * scale[pivots], pivots)
