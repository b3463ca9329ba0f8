"""Tweedie's compound Poisson-gamma distribution, for amounts with exact zeros."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.families.base import Exposure, Family, Term, sum_column_products
from ordinate.families.links import MAX_ETA, LogLink

_LOG_MODES = np.linspace(-20, 15, 1751)  # beyond these the series' remainder is linear
_SERIES_OFFSETS = np.arange(-40, 41)


@dataclass(frozen=True)
class Tweedie(Family):
    """The variance is dispersion * mean^power, with 1 < power < 2. The nuisance is -log dispersion.

    A cell is the sum of a Poisson number of gamma amounts, each of shape (2 - power) / (power - 1).
    """

    power: float = 1.5

    name, display_name, link = "tweedie", "Tweedie", LogLink()
    statistics = (np.asarray,)
    nuisance_count, shared_count, cell_nanoseconds = 1, 1, 30
    is_count, has_density = False, True

    @property
    def gamma_shape(self) -> float:
        return (2 - self.power) / (self.power - 1)

    def compute_terms(self, eta: Array, nuisance: Array) -> Sequence[Term]:
        bounded, terms = np.clip(eta, -MAX_ETA, MAX_ETA), []
        excess = eta - bounded  # the increasing side of each term continues along its tangent
        for rate in (2 - self.power, 1 - self.power):
            value = np.exp(rate * bounded + (nuisance[0] - np.log(abs(rate))))
            first = rate * value
            terms.append(Term(value + np.maximum(first * excess, 0), first, rate * first))
        return terms

    def compute_slope(self, nuisance: Array) -> float:
        return 0.0

    def compute_constant(self, y: Array, trials: Array, nuisance: Array) -> Array:
        constants, is_positive = np.zeros(y.shape), y > 0
        log_y = np.log(y[is_positive])
        log_mode = np.broadcast_to(nuisance[0], y.shape)[is_positive] - np.log(2 - self.power)
        log_mode += (2 - self.power) * log_y
        constants[is_positive] = _interpolate_log_series(self.gamma_shape, log_mode) - log_y
        return constants

    def compute_nuisance_derivatives(
        self,
        eta: Array,
        terms: Sequence[Term],
        statistics: Sequence[Array],
        trials: Array,
        nuisance: Array,
    ) -> Array:
        total = sum_column_products(trials, terms[0].value)
        return np.tile(-total - sum_column_products(statistics[0], terms[1].value), (2, 1, 1))

    def compute_variance(self, eta: Array, nuisance: Array) -> Array:
        return np.asarray(self.link.invert(eta) ** self.power * np.exp(-nuisance[0]))

    def compute_cdf(self, y: Array, eta: Array, trials: Exposure, nuisance: Array) -> Array:
        y, rate, scale = np.broadcast_arrays(y, *self._compute_components(eta, nuisance))
        cdf, is_positive = np.exp(-rate), y > 0
        rate, amount = rate[is_positive], y[is_positive] / scale[is_positive]
        rate = np.minimum(rate, 1e12)
        for count, stride in _list_series_counts(self.gamma_shape, rate):
            weight = stride * np.exp(count * np.log(rate) - rate - special.gammaln(count + 1))
            used = np.flatnonzero((weight > 1e-14) & (count > 0))
            weight[used] *= special.gammainc(self.gamma_shape * count[used], amount[used])
            cdf.flat[np.flatnonzero(is_positive)[used]] += weight[used]
        return np.asarray(np.minimum(cdf, 1))

    def compute_probability_below(
        self, y: Array, eta: Array, trials: Exposure, nuisance: Array
    ) -> Array:
        return np.where(y > 0, self.compute_cdf(y, eta, trials, nuisance), 0)

    def draw_values(
        self, rng: np.random.Generator, eta: Array, trials: Exposure, nuisance: Array
    ) -> Array:
        rate, scale = self._compute_components(eta, nuisance)
        return np.asarray(rng.gamma(self.gamma_shape * rng.poisson(rate), scale))

    def compute_dispersion(self, nuisance: Array, unit: float) -> Array:
        return np.asarray(unit ** (2 - self.power) * np.exp(-nuisance[0]))

    def compute_parameters(self, nuisance: Array) -> dict[str, Array]:
        return {"power": np.full(nuisance.shape[1], self.power)}

    def _compute_components(self, eta: Array, nuisance: Array) -> tuple[Array, Array]:
        """Return the Poisson rate and the gamma scale."""
        mean = self.link.invert(eta)
        rate = mean ** (2 - self.power) * np.exp(nuisance[0]) / (2 - self.power)
        return rate, mean / (rate * self.gamma_shape)


def _list_series_counts(shape: float, modes: Array) -> list[tuple[Array, Array]]:
    """Return the indices j at which to sum a series that peaks near `modes`, and their stride.

    The terms are smooth over sqrt(mode / (1 + shape)), so a stride below that loses nothing,
    unless they are cut off at j = 0.
    """
    stride = np.maximum(np.floor(np.minimum(0.8 * np.sqrt(modes / (1 + shape)), modes / 12)), 1)
    return [(np.maximum(np.ceil(modes) + k * stride, 0), stride) for k in _SERIES_OFFSETS]


def _interpolate_log_series(shape: float, log_mode: Array) -> Array:
    """Return log sum over j >= 1 of z^j / (j! Gamma(j shape)), z = shape^shape mode^(1 + shape)."""
    step = _LOG_MODES[1] - _LOG_MODES[0]
    position = (log_mode - _LOG_MODES[0]) / step
    index = np.clip(position, 0, len(_LOG_MODES) - 2).astype(np.intp)
    cubic, quadratic, linear, constant = _tabulate_remainder(shape).take(index, axis=1)
    offset = (position - index) * step
    inner = np.clip(offset, 0, step)
    remainder = constant + linear * offset + (quadratic + cubic * inner) * inner * inner
    return np.asarray(remainder + (1 + shape) * np.exp(log_mode))


@lru_cache(maxsize=64)
def _tabulate_remainder(shape: float) -> Array:
    """Return the spline coefficients of the log series less its leading term, (1 + shape) mode."""
    from scipy.interpolate import CubicSpline  # it is slow to import

    modes = np.exp(_LOG_MODES)
    counts, strides = np.array(_list_series_counts(shape, modes)).swapaxes(0, 1)
    log_z = shape * np.log(shape) + (1 + shape) * _LOG_MODES
    terms = counts * log_z - special.gammaln(counts + 1) - special.gammaln(counts * shape)
    remainder = special.logsumexp(terms - (1 + shape) * modes, axis=0) + np.log(strides[0])
    return np.asarray(CubicSpline(_LOG_MODES, remainder).c)
