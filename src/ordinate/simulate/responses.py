"""Bell-shaped response curves, and tables drawn from them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from ordinate._typing import Array, Chunk
from ordinate.exceptions import TableError
from ordinate.families import FAMILIES, Family
from ordinate.families.continuous import Gaussian
from ordinate.families.ordinal import Ordinal
from ordinate.families.tweedie import Tweedie
from ordinate.parallel.chunks import CHUNK_CELLS
from ordinate.simulate.arguments import (
    NumericArray,
    make_argument_error,
    parse_non_negative,
    parse_vector,
)
from ordinate.simulate.events import EVENT_SAMPLERS, draw_first_events

_MAX_LOG_MEAN = 30.0  # well below the limit of exact integers in float64


@dataclass(frozen=True, eq=False)
class TrueResponses:
    """Each column's curve. `below` and `above` are the tolerances on either side of its optimum."""

    family: Family
    peaks: Array
    optima: Array
    below: Array
    above: Array
    dispersion: Array
    nuisance: Array  # as `family` takes it
    trials: int
    noise: float

    def compute_predictor(self, positions: Array, columns: Array | slice = slice(None)) -> Array:
        """Return the curves on the link scale. Gradients are the last dimension of `positions`."""
        z = positions - self.optima[columns]
        z /= np.where(z < 0, self.below[columns], self.above[columns])
        return np.asarray(self.peaks[columns] - 0.5 * np.einsum("...k,...k", z, z))

    def compute_means(self, positions: Array, offsets: Array | float) -> Array:
        eta = self.compute_predictor(positions[:, None]) + offsets
        return self.trials * self.family.compute_mean(eta, self.nuisance)

    def draw_table(
        self,
        positions: Array,
        compute_offsets: Callable[[Array], Array],
        rng: np.random.Generator,
        *,
        keep_sparse: bool,
    ) -> Chunk:
        """`compute_offsets` gives what is added to the curves in some rows: (n, 1) or (n, m)."""
        if keep_sparse and self.family.is_signed:
            raise TableError(f"sparse=True is not supported for family={self.family.name!r}.")
        indices, max_rows = np.arange(len(positions)), max(256, CHUNK_CELLS // len(self.peaks))
        if type(self.family) in EVENT_SAMPLERS:
            groups = list(_partition_rows(positions, indices, max_rows))
        else:
            groups = np.split(indices, indices[max_rows::max_rows])
        chunks = (self._draw_chunk(positions[rows], compute_offsets(rows), rng) for rows in groups)
        if keep_sparse:
            stacked = sparse.vstack([chunk.tocsr() for chunk in chunks], "csr")
            return stacked[np.argsort(np.concatenate(groups))]
        table = np.empty((len(positions), len(self.peaks)))
        for rows, chunk in zip(groups, chunks, strict=True):
            table[rows] = chunk.toarray()
        return table

    def _draw_chunk(
        self, positions: Array, offsets: Array, rng: np.random.Generator
    ) -> sparse.coo_array[np.float64, tuple[int, int]]:
        max_eta = (self.peaks + offsets.max(axis=0)).max()
        if self.family.link.is_multiplicative and max_eta > _MAX_LOG_MEAN:
            raise TableError(
                f"Counts would reach exp({max_eta:.0f}). peaks=, effort= and all effects are on "
                "the log scale: for a peak of 100 individuals use peaks=4.6."
            )
        if type(self.family) not in EVENT_SAMPLERS:
            eta = self.compute_predictor(positions[:, None]) + offsets
            values = self.family.draw_values(rng, eta, self.trials, self.nuisance)
            return sparse.coo_array(values.astype(float))
        compute_hazard, draw_counts = EVENT_SAMPLERS[type(self.family)]
        sizes = np.full(len(self.peaks), self.trials) if self.family.is_bounded else self.dispersion
        nearest = np.clip(self.optima, positions.min(axis=0), positions.max(axis=0))
        bounds = compute_hazard(self.compute_predictor(nearest) + offsets.max(axis=0), sizes)
        rows, columns, times = draw_first_events(len(positions), bounds, rng)
        eta = self.compute_predictor(positions[rows], columns)
        eta += np.broadcast_to(offsets, (len(positions), len(bounds)))[rows, columns]
        hazards = compute_hazard(eta, sizes[columns])
        keep = np.flatnonzero(times < hazards)
        counts = draw_counts(rng, eta[keep], sizes[columns[keep]], 1 - times[keep] / hazards[keep])
        cells = rows[keep].astype(np.int32), columns[keep].astype(np.int32)
        return sparse.coo_array((counts.astype(float), cells), (len(positions), len(bounds)))


def make_distribution(
    name: str,
    dispersion: Array,
    zero_inflation: Array,
    noise: float,
    power: float,
    cut_points: NumericArray,
) -> tuple[Family, Array]:
    """Return the family, and its nuisance for the arguments of `coenocline` that apply to it."""
    with np.errstate(divide="ignore"):
        match family := FAMILIES[name]:
            case Gaussian():
                return family, np.full((1, len(dispersion)), -2 * np.log(noise))
            case Tweedie():
                if not 1 < (power := parse_non_negative("power", power)) < 2:
                    raise make_argument_error("power", power, "above 1 and below 2")
                return Tweedie(power), -np.log(dispersion)[None]
            case Ordinal():
                cuts = parse_vector("cut_points", cut_points)
                if cuts[0] != 0 or (np.diff(cuts) <= 0).any():
                    raise make_argument_error("cut_points", cut_points, "increasing from 0")
                log_gaps = np.tile(np.log(np.diff(cuts))[:, None], len(dispersion))
                return Ordinal(tuple(map(float, range(len(cuts) + 1)))), log_gaps
    return family, np.array([np.log(dispersion), -special.logit(zero_inflation)])


def _partition_rows(positions: Array, rows: Array, max_rows: int) -> Iterator[Array]:
    """Bisect `rows` along their longest gradient until each group has at most `max_rows`."""
    if len(rows) <= max_rows:
        yield rows
        return
    if positions.shape[1]:
        points = positions[rows]
        rows = rows[np.argsort(points[:, np.ptp(points, axis=0).argmax()], kind="stable")]
    for half in np.array_split(rows, 2):
        yield from _partition_rows(positions, half, max_rows)
