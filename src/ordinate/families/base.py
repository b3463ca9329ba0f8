"""The form of every family. With n trials, the log-likelihood of a cell is

    slope * y * eta + sum over k of T_k(y) theta_k(eta) - n A(eta) + constant(y, n)

with T_k(0) = 0. It is linear in the statistics T_k and in n, so sums over rows are matrix products,
also on a sparse table. The part that is linear in eta stands apart because it needs no value at
each node and column. The rest is written as -sum of exposure * term. By default the terms are
(A, -theta_1, ..., -theta_K) and the exposures are (n, T_1, ..., T_K); a family whose theta_k is
a multiple of A merges the two.

Columns are the last dimension of every array. `nuisance` has shape (nuisance_count, n_columns), and
holds the parameters other than eta on an unbounded scale, such as the log of a size.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.exceptions import TableError
from ordinate.families.links import Link

type Exposure = Array | float


class Term(NamedTuple):
    """A function of eta, and its first two derivatives. `second` is >= 0; where the true one
    is not, it is any weight that gives a cell the same expected information.
    """

    value: Array
    first: Array
    second: Array


class CellCounts(NamedTuple):
    """Distinct cells of a table, and how often each occurs."""

    column_indices: Array
    values: Array
    trials: Array
    frequencies: Array


class Family(ABC):
    """A response distribution. It is immutable, and knows nothing of solvers."""

    name: str
    display_name: str
    link: Link
    statistics: tuple[Callable[[Array], Array], ...] = ()  # T_k
    nuisance_count = 0
    shared_count = 0  # estimated parameters that all columns share
    initial_nuisance: float | tuple[float, ...] = 0.0
    equidispersed: Family | None = None  # the limit without overdispersion
    is_count = True  # the distribution is on the integers from 0
    is_ordinal = False  # only the order of the cells' values matters
    has_density = False  # 0 has a probability, and positive cells have a density
    is_signed = False  # cells may be negative, and 0 does not mean absence
    is_bounded = False  # cells lie between 0 and the number of trials
    is_binary = False  # cells are presences
    accepts_trials = False
    range_remedy = ""  # for a cell above 1, if `is_bounded` and there are no trials
    cell_nanoseconds = 20  # the approximate cost of `compute_terms`

    @abstractmethod
    def compute_terms(self, eta: Array, nuisance: Array) -> Sequence[Term]:
        """Return the parts of the negative log-likelihood that are not linear in eta."""

    @abstractmethod
    def compute_constant(self, y: Array, trials: Array, nuisance: Array) -> Array:
        """Return the part of the log-likelihood that does not depend on eta."""

    @abstractmethod
    def compute_variance(self, eta: Array, nuisance: Array) -> Array:
        """Return the variance of one trial."""

    @abstractmethod
    def compute_cdf(self, y: Array, eta: Array, trials: Exposure, nuisance: Array) -> Array:
        """Return the probability of a value <= `y`."""

    @abstractmethod
    def draw_values(
        self, rng: np.random.Generator, eta: Array, trials: Exposure, nuisance: Array
    ) -> Array:
        """Return one random value for each element of `eta`."""

    def compute_mean(self, eta: Array, nuisance: Array) -> Array:
        """Return the expected value of one trial."""
        return self.link.invert(eta)

    def differentiate_mean(self, eta: Array, nuisance: Array) -> Array:
        """Return d `compute_mean` / d eta, by central differences."""
        below, above = (self.compute_mean(eta + step, nuisance) for step in (-1e-5, 1e-5))
        return np.asarray((above - below) / 2e-5)

    def compute_saturated_eta(self, y: Array, trials: Exposure, nuisance: Array) -> Array:
        """Return the eta that maximizes the likelihood of each cell."""
        return self.link.apply(y / np.maximum(trials, 1e-300))

    def rescale_cells(self, y: Array) -> Array:
        """Return the cells on the scale of `link.invert`, for initial values. 0 stays 0."""
        return y

    def compute_probability_below(
        self, y: Array, eta: Array, trials: Exposure, nuisance: Array
    ) -> Array:
        """Return the probability of a value < `y`."""
        return np.where(y > 0, self.compute_cdf(np.maximum(y - 1, 0), eta, trials, nuisance), 0)

    def compute_slope(self, nuisance: Array) -> Exposure:
        """Return the coefficient of y * eta: a number, or one for each column."""
        return 1.0

    def compute_exposures(
        self, statistics: Sequence[Exposure], trials: Exposure, nuisance: Array
    ) -> Sequence[Exposure]:
        """Return the weight of each term. It must be linear in `statistics` and `trials`."""
        return trials, *statistics

    def compute_nuisance_derivatives(
        self,
        eta: Array,
        terms: Sequence[Term],
        statistics: Sequence[Array],
        trials: Array,
        nuisance: Array,
    ) -> Array:
        """Return the kernel's first and second derivative in each nuisance, summed over rows.

        The result has shape (2, nuisance_count, n_columns).
        """
        return np.zeros((2, *nuisance.shape))

    def sum_constants(self, cells: CellCounts, nuisance: Array) -> tuple[float, Array]:
        """Return the sum of `compute_constant`, and its two derivatives in each nuisance."""

        def sum_by_column(nuisance: Array) -> Array:
            indices = cells.column_indices
            constants = self.compute_constant(cells.values, cells.trials, nuisance.take(indices, 1))
            return np.bincount(indices, cells.frequencies * constants, nuisance.shape[1])

        # Differences need one special function where derivatives need three slower ones.
        # These divisors are exact for the exponential terms, which are large and cancel.
        step, centre, derivatives = 1e-2, sum_by_column(nuisance), np.zeros((2, *nuisance.shape))
        for index, shift in enumerate(step * np.eye(len(nuisance))[..., None]):
            below, above = map(sum_by_column, (nuisance - shift, nuisance + shift))
            derivatives[0, index] = (above - below) / (2 * np.sinh(step))
            derivatives[1, index] = (above + below - 2 * centre) / (2 * np.cosh(step) - 2)
        return float(centre.sum()), derivatives

    def compute_dispersion(self, nuisance: Array, unit: float) -> Array | None:
        """Return the dispersion that a fit reports, for cells that were divided by `unit`."""
        return None

    def compute_parameters(self, nuisance: Array) -> dict[str, Array]:
        """Return by name each column's parameters, other than its curve and its dispersion."""
        return {}

    def compute_linear_form(
        self, y: Array, trials: Exposure, nuisance: Array
    ) -> tuple[Array, Sequence[Exposure]]:
        """Return the coefficient of eta in each cell of a dense `y`, and the exposures."""
        statistics = [statistic(y) for statistic in self.statistics]
        coefficients = sum_weighted([self.compute_slope(nuisance)], [y])
        return coefficients, self.compute_exposures(statistics, trials, nuisance)

    def compute_kernel(self, y: Array, eta: Array, trials: Exposure, nuisance: Array) -> Array:
        """Return the log-likelihood of each cell, without `compute_constant`."""
        coefficients, exposures = self.compute_linear_form(y, trials, nuisance)
        values = (term.value for term in self.compute_terms(eta, nuisance))
        return np.asarray(coefficients * eta - sum_weighted(exposures, values))

    def compute_quantile_residuals(
        self, y: Array, eta: Array, trials: Exposure, nuisance: Array, uniforms: Array
    ) -> Array:
        """Return Dunn and Smyth's residuals, which are standard normal under the model."""
        upper = self.compute_cdf(y, eta, trials, nuisance)
        lower = self.compute_probability_below(y, eta, trials, nuisance)
        quantiles = np.clip(lower + uniforms * (upper - lower), 1e-15, 1 - 1e-15)
        return np.asarray(special.ndtri(quantiles))

    def check_trials(self, trials: object) -> None:
        """Raise `TableError` if `trials` is not None and the family takes none."""
        if trials is not None and not self.accepts_trials:
            raise TableError(
                f"trials= needs family='binomial'; got family={self.name!r}. Remove one of the two."
            )


def sum_weighted(weights: Iterable[Exposure], arrays: Iterable[Array]) -> Array:
    """Return the sum of weight * array. Weights of 0.0 and 1.0 cost nothing, and make no copy."""
    pairs = list(zip(weights, arrays, strict=True))
    pairs = [(w, x) for w, x in pairs if not isinstance(w, float) or w] or pairs[:1]
    products = (x if isinstance(w, float) and w == 1 else w * x for w, x in pairs)
    total: Array = reduce(add, products)
    return total


def sum_column_products(left: Array, right: Array) -> Array:
    """Return the column sums of `left * right`, where `left` may have one column."""
    return np.asarray(np.einsum("gj,gj->j", left, right))
