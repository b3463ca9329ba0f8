"""Count the gradients of a cross-classification from the axes of its CA.

The gradients are the fewest axes of which all that matter are polynomials (Baccini, Caussinus and
de Falguerolles). A few sites with large, overdispersed counts look like such a table, so an axis
must also exceed the table's weakest axes, or have an arch.
"""

from functools import cache, partial
from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from ordinate._typing import Array
from ordinate.data import Table
from ordinate.diagnosis import settings
from ordinate.diagnosis.contingency import sampling
from ordinate.diagnosis.contingency.noise_floor import compute_axis_p_value, compute_floor_p_value
from ordinate.diagnosis.evidence import MORE_THAN_THREE, DimensionEstimate, GradientEvidence
from ordinate.diagnosis.settings import AXIS_SIGNIFICANCE, MAX_SPECTRUM_AXES, MIN_EFFECT_SIZE
from ordinate.engines.linalg import build_ca_space
from ordinate.engines.statistics.regression import make_polynomial_terms, regress_columns


def count_contingency_gradients(table: Table) -> DimensionEstimate:
    spectrum = _Spectrum(table)
    rank = len(spectrum.axes.singular)
    material = next((i for i in range(rank) if not spectrum.test_axis(i, 1).counted), rank)
    examined = min(material + 1, rank)

    bases: tuple[int, ...] = ()
    step, axis = spectrum.test_remainder(bases, examined)
    steps = [step]
    while step.counted and len(steps) < MORE_THAN_THREE:
        candidates = {
            subset: spectrum.test_remainder(subset, examined)
            for subset in combinations(range(min(material, 7)), len(steps))
        }
        if not candidates:
            steps[-1] = step = step._replace(counted=False)
            break
        # Where several sets of axes suffice, the earliest is taken.
        bases = min(
            candidates, key=lambda key: candidates[key][0].counted * candidates[key][0].size
        )
        step, axis = candidates[bases]
        steps.append(step)
    bases += (axis,) * step.counted
    # A polynomial can pass through a few classes, so they prove little.
    has_size = spectrum.is_size_known or spectrum.sample_size == sampling.EXACT_SIZE
    is_decisive = sampling.has_noise_floor(table) and has_size
    if not spectrum.is_size_known:
        steps = [step._replace(p_value=np.nan) for step in steps]
    notes = sampling.describe_assumptions(table, len(bases))
    return DimensionEstimate(steps, spectrum.axes.rows[:, list(bases)], is_decisive, notes=notes)


class _Spectrum:
    """CA's axes, and the evidence for each."""

    def __init__(self, table: Table) -> None:
        space = build_ca_space(table.values)
        self.axes = space.axes(MAX_SPECTRUM_AXES).first(MAX_SPECTRUM_AXES)
        self.sample_size = sampling.estimate_sample_size(table)
        self.masses = space.row_masses, space.column_masses
        self.may_be_overdispersed = sampling.has_noise_floor(table) and not self._has_exact_curve()
        self.is_size_known = sampling.is_sample_size_known(table)
        self.get_floor_p_value = cache(partial(compute_floor_p_value, table, self.axes))

    def test_axis(self, axis: int, proportion: float) -> GradientEvidence:
        """Test this `proportion` of the inertia of `axis`."""
        inertia = self.axes.singular**2
        n, m = (len(side) - axis for side in self.masses)
        p_value = compute_axis_p_value(self.sample_size * proportion * inertia[axis], n, m)
        size, is_possible = float(proportion * inertia[axis] / inertia[0]), p_value < 0.1
        if is_possible and self._is_overdispersed(axis):
            p_value = max(p_value, min(self.get_floor_p_value(axis), self._test_arch(axis)))
        is_detectable = p_value < AXIS_SIGNIFICANCE
        is_close = is_possible and size > MIN_EFFECT_SIZE / 2
        is_close &= p_value > AXIS_SIGNIFICANCE / 10 or size < 1.5 * MIN_EFFECT_SIZE
        is_counted = is_detectable and size >= MIN_EFFECT_SIZE
        return GradientEvidence(p_value, size, is_detectable, is_counted, is_close)

    def test_remainder(self, bases: tuple[int, ...], examined: int) -> tuple[GradientEvidence, int]:
        """Return the strongest of the first `examined` axes that is not a curve of the `bases`."""
        residual = self._compute_unexplained(bases, examined)
        is_new = (residual > 1 - settings.MIN_POLYNOMIAL_VARIANCE).tolist()
        steps = [
            (step._replace(counted=step.counted and is_new[axis]), axis)
            for axis in range(examined)
            if axis not in bases
            for step in [self.test_axis(axis, residual[axis])]
        ]
        nothing = GradientEvidence(1.0, 0.0, False, False), examined
        return max(steps, key=lambda pair: (pair[0].counted, pair[0].size), default=nothing)

    def _is_overdispersed(self, axis: int) -> bool:
        """True unless the inertia after `axis` is known to be that of independent individuals."""
        removed = max(axis + 1, 2)  # a second gradient is no sign of overdispersion
        residual = max(self.axes.total_inertia - (self.axes.singular[:removed] ** 2).sum(), 0)
        freedom = np.prod([len(side) - 1 - removed for side in self.masses])
        is_independent = self.is_size_known and chdtrc(freedom, self.sample_size * residual) > 0.05
        return self.may_be_overdispersed and not is_independent

    def _test_arch(self, axis: int) -> float:
        """A long gradient raises even the weakest axes with its curves, but noise has no arch."""
        p_values = self._regress_quadratics(slice(axis, axis + 1), slice(axis + 1, axis + 3))[1]
        return float(2 * p_values.min(initial=1))

    def _has_exact_curve(self) -> bool:
        """Overdispersion would blur the arches and products of the first axes."""
        fits = (self._regress_quadratics(slice(count), slice(count, 8)) for count in (1, 2, 3))
        return len(self.axes.singular) > 1 and any(
            ((explained > 0.99) & (p_values < 1e-4)).any() for explained, p_values in fits
        )

    def _regress_quadratics(self, bases: slice, others: slice) -> tuple[Array, Array]:
        """Return the lesser R2 of rows and columns for each other axis, and Fisher's joint p."""
        rows, columns = (
            regress_columns(side[:, others], make_polynomial_terms(side[:, bases], 2), masses)
            for side, masses in zip((self.axes.rows, self.axes.columns), self.masses, strict=True)
        )
        p_values = chdtrc(4, -2 * np.log(rows.p_values * columns.p_values + 1e-300))
        return np.minimum(rows.explained, columns.explained), p_values

    def _compute_unexplained(self, bases: tuple[int, ...], examined: int) -> Array:
        """Rows and columns follow the same curves, so both are evidence."""
        result, sides = np.ones(examined), (self.axes.rows, self.axes.columns)
        for degree in range(2, min(examined + 1, (1, 8, 5, 3)[len(bases)]) + 1):
            fits = [
                regress_columns(x[:, :examined], make_polynomial_terms(x[:, bases], degree), masses)
                for x, masses in zip(sides, self.masses, strict=True)
            ]
            freedom = sum(max(fit.degrees_of_freedom, 0) for fit in fits)
            if degree > 2 and freedom < 4:
                break
            squares = sum((1 - fit.explained) * (fit.row_count - 1) for fit in fits)
            is_reached = np.arange(examined) + 2 >= degree  # high degrees come on late axes
            result = np.where(is_reached, np.minimum(result, squares / max(freedom, 1)), result)
        return result
