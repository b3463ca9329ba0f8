"""Classify each axis of an ordination as a gradient, an artefact or noise, given the gradients."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.diagnosis import settings
from ordinate.diagnosis.settings import AXIS_SIGNIFICANCE, MIN_CURVE_VARIANCE
from ordinate.engines.statistics.ranks import compute_ranks, compute_spearman
from ordinate.engines.statistics.regression import (
    RSquared,
    make_polynomial_terms,
    orthonormalize,
    regress_columns,
    regress_polynomials,
    select_degree,
    standardize,
)

_CURVE_NAMES = {2: "an arch", 3: "an S-curve"}


@dataclass(frozen=True)
class AxisVerdict:
    """A row of `Diagnosis.axes`."""

    axis: int
    verdict: Literal["gradient", "artefact", "noise"]
    description: str
    gradient: int | None = None
    pattern: str | None = None
    base_axis: int | None = None
    second_axis: int | None = None
    degree: int | None = None
    explained: float | None = None


class AxisData(NamedTuple):
    """Axes to classify, and what is known of the same n rows."""

    scores: Array  # (n, n_axes)
    weights: Array
    gradients: Array  # (n, n_gradients)
    totals: Array
    covariates: Array  # (n, q)
    is_significant: Array  # (n_axes,): the counts of a cross-classification show that it is real


class _Curve(NamedTuple):
    """A polynomial in some gradients, or if `is_of_axes`, in the axes that represent them."""

    gradients: tuple[int, ...]
    degree: int
    fit: RSquared
    is_of_axes: bool


def classify_axes(data: AxisData, known: dict[int, AxisVerdict]) -> list[AxisVerdict]:
    """Return a verdict for each axis. Those in `known`, by index from 0, keep theirs."""
    scores, weights, totals = data.scores, data.weights, data.totals[:, None]
    indices = [axis for axis in range(scores.shape[1]) if axis not in known]
    carriers, aligned = _find_carriers(data, indices)
    curves = list(_fit_curves(data, carriers, aligned))
    by_ranks = regress_columns(compute_ranks(scores), compute_ranks(totals), weights)
    nuisances = {
        "covariates": regress_columns(scores, data.covariates, weights),
        "row totals": _take_best(by_ranks, regress_columns(scores, np.log(totals), weights)),
    }
    verdicts = dict(known)
    for axis in indices:
        is_significant = bool(data.is_significant[axis])
        curve = _select_curve([c for c in curves if c.is_of_axes], axis, is_significant)
        curve = curve or _select_curve(
            [c for c in curves if not c.is_of_axes], axis, is_significant
        )
        if verdict := _classify_nuisance(axis, nuisances, curve.fit.adjusted[axis] if curve else 0):
            verdicts[axis] = verdict
        elif axis in carriers:
            verdicts[axis] = _describe_gradient(data, axis, aligned[:, carriers.index(axis)])
        elif curve:
            bases = [carriers[index] for index in curve.gradients] if curve.is_of_axes else []
            linear = regress_columns(scores, compute_ranks(aligned[:, curve.gradients]), weights)
            verdicts[axis] = _describe_curve(axis, curve, bases, linear.explained[axis])
        else:
            text = "too small to matter" if is_significant else "shows no gradient"
            verdicts[axis] = AxisVerdict(axis + 1, "noise", text)
    return _mark_permuted_effects([verdicts[axis] for axis in range(scores.shape[1])])


def _find_carriers(data: AxisData, candidates: list[int]) -> tuple[list[int], Array]:
    """Return the axes that represent gradients, and the gradients rotated to match them.

    Gradients that no axis represents come last.
    """
    scores, weights = data.scores, data.weights
    remaining = orthonormalize(data.gradients, weights)
    targets = standardize(compute_ranks(scores), weights), standardize(scores, weights)
    directions: dict[int, Array] = {}
    while remaining.shape[1] and candidates:
        pairs = zip(targets, (compute_ranks(remaining), remaining), strict=True)
        fit = _take_best(*(regress_columns(y, x, weights) for y, x in pairs))
        objective = fit.explained - settings.LATE_AXIS_PENALTY * np.arange(scores.shape[1])
        axis = max(candidates, key=lambda axis: objective[axis])
        is_significant = fit.p_values[axis] < AXIS_SIGNIFICANCE or data.is_significant[axis]
        if objective[axis] < settings.MIN_SHARED_VARIANCE or not is_significant:
            break
        slopes = remaining.T @ (weights * targets[1][:, axis])
        rotated = remaining @ np.linalg.svd(slopes[:, None])[0]
        directions[axis], remaining = rotated[:, 0], rotated[:, 1:]
        candidates = [other for other in candidates if other != axis]
    carriers = sorted(directions)
    return carriers, np.column_stack([*(directions[axis] for axis in carriers), remaining])


def _fit_curves(data: AxisData, carriers: list[int], aligned: Array) -> Iterator[_Curve]:
    """Yield polynomials from the simplest on. One that names axes is fitted to their scores."""
    (n, count), scores = aligned.shape, data.scores
    scales = aligned, compute_ranks(aligned)

    for size in range(1, count + 1):
        degrees = range(2, 1 + (select_degree(n, size) if size > 1 else max(min(n - 4, 6), 2)))
        regress = partial(regress_polynomials, scores, degrees=degrees, weights=data.weights)
        curves: list[_Curve] = []
        for group in combinations(range(count), size):
            by_scale = (regress(points[:, group]) for points in scales)
            fits = list(map(_take_best, *by_scale, strict=True))
            curves += (_Curve(group, k, fit, is_of_axes=False) for k, fit in enumerate(fits, 2))
            if size <= 2 and group[-1] < len(carriers):
                fits = regress(points := scores[:, [carriers[index] for index in group]])
                if size == 1:
                    fits = list(map(_add_ranks, fits, regress(compute_ranks(points)), strict=True))
                curves += (_Curve(group, k, fit, is_of_axes=True) for k, fit in enumerate(fits, 2))
        yield from sorted(curves, key=lambda curve: curve.degree)


def _add_ranks(fit: RSquared, ranked: RSquared) -> RSquared:
    """Ranks show the shape along a skewed axis, if its values agree."""
    agrees = (fit.explained >= MIN_CURVE_VARIANCE) & (fit.explained < 0.8)
    return _take_best(fit, ranked._replace(explained=ranked.explained * agrees))


def _select_curve(curves: list[_Curve], axis: int, is_significant: bool) -> _Curve | None:
    """Return the first curve that explains nearly as much of `axis` as any of its kind."""
    valid = [
        curve
        for curve in curves
        for fit in [curve.fit]
        if (fit.adjusted[axis] >= MIN_CURVE_VARIANCE and fit.p_values[axis] < AXIS_SIGNIFICANCE)
        or (is_significant and curve.degree == 2 and fit.explained[axis] >= 2 * MIN_CURVE_VARIANCE)
    ]
    single = [curve for curve in valid if len(curve.gradients) == 1]
    if any(curve.fit.adjusted[axis] >= settings.MIN_SINGLE_CURVE_VARIANCE for curve in single):
        valid = single
    threshold = 0.75 * max((curve.fit.explained[axis] for curve in valid), default=0)
    return next((curve for curve in valid if curve.fit.explained[axis] >= threshold), None)


def _classify_nuisance(axis: int, fits: dict[str, RSquared], by_curve: float) -> AxisVerdict | None:
    """Return a verdict if a nuisance explains `axis` better than a curve of the gradients does."""
    for name, fit in fits.items():
        is_large = fit.explained[axis] >= settings.MIN_NUISANCE_VARIANCE
        if (
            is_large
            and fit.p_values[axis] < AXIS_SIGNIFICANCE
            and fit.adjusted[axis] > by_curve + 0.05
        ):
            text, explained = f"follows the {name}", fit.explained[axis]
            return AxisVerdict(axis + 1, "artefact", text, pattern=name, explained=explained)
    return None


def _describe_gradient(data: AxisData, axis: int, direction: Array) -> AxisVerdict:
    correlations = [abs(compute_spearman(direction, gradient)) for gradient in data.gradients.T]
    number, rho = (
        int(np.argmax(correlations)) + 1,
        compute_spearman(data.scores[:, axis], direction),
    )
    text = "the gradient" if len(correlations) == 1 else f"gradient {number}"
    if max(correlations) < 0.85:
        text = f"a mix of the gradients, mostly number {number}"
    if abs(rho) < 0.9:
        text += ", but with many rows out of order"
    elif _has_curled_ends(data.scores[:, axis] * np.sign(rho), direction):
        text += ", but its ends curl in"
    return AxisVerdict(axis + 1, "gradient", text, number, explained=rho**2)


def _has_curled_ends(scores: Array, gradient: Array) -> bool:
    """Whether `scores`, smoothed along `gradient`, reverse before either end."""
    degree = min(len(scores) // 2, 5)
    basis = orthonormalize(make_polynomial_terms(compute_ranks(gradient[:, None]), degree))
    curve = (basis @ (basis.T @ scores))[gradient.argsort()]
    return bool(max(curve[0] - curve.min(), curve.max() - curve[-1]) > 0.1 * np.ptp(curve))


def _describe_curve(axis: int, curve: _Curve, bases: list[int], linear: float) -> AxisVerdict:
    """`linear` is the proportion of the axis that is monotone in the same gradients."""
    numbers, explained = [index + 1 for index in bases], float(curve.fit.explained[axis])
    base, second = [*numbers, None, None][:2]
    if len(curve.gradients) > 1:
        pattern = "product"
        text = f"a polynomial in {f'axes {format_list(numbers)}' if bases else 'the gradients'}"
    else:
        name = _CURVE_NAMES.get(curve.degree, f"a polynomial (degree {curve.degree})")
        if curve.degree == 2 and linear > settings.MIN_SINGLE_CURVE_VARIANCE * explained:
            name = "a monotone function"
        text = f"{name} of axis {base}" if bases else "a nonlinear function of a gradient"
        pattern = "horseshoe" if curve.degree == 2 else "Guttman effect"
        if curve.degree == 2 and bases and bases[0] > axis:
            pattern = "rotated horseshoe"
    return AxisVerdict(
        axis + 1, "artefact", text, None, pattern, base, second, curve.degree, explained
    )


def _take_best(*fits: RSquared) -> RSquared:
    """Return, for each target, the best of regressions with the same number of terms."""
    explained = np.max([fit.explained for fit in fits], axis=0)
    return RSquared(explained, max(fit.term_count for fit in fits), fits[0].row_count)


def _mark_permuted_effects(verdicts: list[AxisVerdict]) -> list[AxisVerdict]:
    """Give curves their gradient, and mark the Guttman effects whose degrees are out of order."""
    result = []
    for verdict in verdicts:
        if base := verdict.base_axis:
            verdict = replace(verdict, gradient=verdicts[base - 1].gradient)
            related = (other for other in verdicts if base in (other.axis, other.base_axis))
            degrees = [other.degree or 1 for other in related if other.pattern != "product"]
            if verdict.pattern == "Guttman effect" and degrees != sorted(degrees):
                verdict = replace(verdict, pattern="permuted Guttman effect")
        result.append(verdict)
    return result
