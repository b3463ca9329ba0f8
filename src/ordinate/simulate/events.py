"""Counts drawn as the events of a Poisson process, at a cost proportional to the non-zeros.

With the hazard h = -log P(y = 0), a cell is non-zero when its first event, an Exp(1) time, occurs
before h. Its count is that event plus those in the `remaining` proportion of the process.
`size` is the negative binomial's size, or the binomial's number of trials.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from ordinate._typing import Array
from ordinate.families import Family
from ordinate.families.binary import Bernoulli, Binomial
from ordinate.families.count import NegativeBinomial, Poisson

_MAX_SPARSE_HAZARD = 0.2


class EventSampler(NamedTuple):
    # A family's cumulant is the same function, but is inexact in the tails that are sampled here.
    compute_hazard: Callable[[Array, Array], Array]  # (eta, size)
    draw_counts: Callable[[Generator, Array, Array, Array], Array]  # (rng, eta, size, remaining)


def _draw_poisson(rng: Generator, eta: Array, size: Array, remaining: Array) -> Array:
    return np.asarray(1 + rng.poisson(remaining * np.exp(eta)))


def _draw_negative_binomial(rng: Generator, eta: Array, size: Array, remaining: Array) -> Array:
    odds = np.exp(eta) / size
    first = rng.logseries(np.minimum(odds / (1 + odds), np.nextafter(1, 0)))  # the event's size
    return np.asarray(first + rng.poisson(rng.gamma(remaining * size, odds)))


def _draw_binomial(rng: Generator, eta: Array, size: Array, remaining: Array) -> Array:
    remaining_trials = np.minimum(remaining * size, size - 1).astype(int)
    return np.asarray(1 + rng.binomial(remaining_trials, expit(eta)))


# Any other family is drawn cell by cell, by `Family.draw_values`.
EVENT_SAMPLERS: dict[type[Family], EventSampler] = {
    Poisson: EventSampler(lambda eta, _: np.exp(eta), _draw_poisson),
    NegativeBinomial: EventSampler(
        lambda eta, size: size * np.log1p(np.exp(eta) / size), _draw_negative_binomial
    ),
    Binomial: EventSampler(lambda eta, size: size * np.logaddexp(0, eta), _draw_binomial),
    Bernoulli: EventSampler(lambda eta, _: np.logaddexp(0, eta), _draw_binomial),
}


def draw_first_events(n: int, bounds: Array, rng: Generator) -> tuple[Array, Array, Array]:
    """Return the row, column and time of each first event that precedes its column's bound.

    A column with a high bound gets a time in all `n` rows; the others get events in random rows.
    """
    is_dense = bounds > _MAX_SPARSE_HAZARD
    columns = np.repeat(np.arange(len(bounds)), rng.poisson(n * np.where(is_dense, 0, bounds)))
    times = bounds[columns] * rng.random(len(columns))
    cells, index = np.unique(columns * n + rng.integers(n, size=len(columns)), return_inverse=True)
    first_times = np.full(len(cells), np.inf)
    np.minimum.at(first_times, index, times)
    dense_cells = (np.flatnonzero(is_dense)[:, None] * n + np.arange(n)).ravel()
    columns, rows = np.divmod(np.concatenate([cells, dense_cells]), n)
    return rows, columns, np.concatenate([first_times, rng.standard_exponential(len(dense_cells))])
