"""The families that `family="auto"` takes in place of a count family, by held-out prediction.

Their likelihoods are not comparable, as some are densities and some are probabilities. So cells are
put into bins, and each family is scored by the log probability that it gives a held-out cell's bin.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.data import Table
from ordinate.data.cells import is_integer_valued
from ordinate.engines.marginal.em import FitState
from ordinate.engines.marginal.initialization import compute_normal_scores
from ordinate.engines.marginal.model import ModelData
from ordinate.engines.marginal.model_selection import SelectedModel
from ordinate.engines.marginal.multistart import MarginalSolver
from ordinate.families import FAMILIES, Family
from ordinate.families.ordinal import Ordinal
from ordinate.families.tweedie import Tweedie
from ordinate.methods.unimodal.family_cells import MAX_CLASS_COUNT, count_classes
from ordinate.methods.unimodal.tweedie_power import estimate_power, replace_family, select_sample
from ordinate.notes import find_note
from ordinate.parallel.chunks import to_dense

MIN_Z_SCORE = 2.0  # of a gain in held-out log probability, and of an excess of zeros
MAX_SCREEN_P_VALUE = 0.001  # of the frequencies of the values
MIN_AMOUNT = 5  # integers are amounts if 90% of the positive cells reach this
FOLD_COUNT, MIN_HELD_OUT_CELLS = 4, 2000
BIN_COUNT, MIN_BIN_PROBABILITY = 8, 1e-3  # the floor limits the influence of one wild cell


class FamilyChoice(NamedTuple):
    family: Family
    reason: str  # completes "The family is ..., since"


def has_cover_classes(table: Table) -> bool:
    """Return whether the cells were read as codes, and are few enough to be ordinal classes."""
    has_codes = find_note(table.notes, "cover_codes") is not None
    return has_codes and 2 < len(count_classes(table.values)[0]) <= MAX_CLASS_COUNT


def select_family(
    selected: SelectedModel, table: Table, rows: Array, columns: Array, *, allow_ordinal: bool
) -> FamilyChoice | None:
    """Return a family that predicts `table` better than the `selected` count model, or None."""
    state = selected.result.iterate.next_state
    if not state.parameters.axis_count:  # a gradient that is left out looks like excess zeros
        return None
    rows, columns = select_sample(selected.solver.data, rows, columns)
    solver = selected.solver.take_submatrix(rows, columns)
    state = state.take_rows(rows).take_columns(columns)
    choice, best_gain = None, 0.0
    for family in _screen_families(solver.data, state, table, allow_ordinal):
        gain, standard_error, cell_count = _cross_validate(solver, state, family)
        if gain > max(MIN_Z_SCORE * standard_error, best_gain):
            reason = (
                f"it predicts {cell_count:,} held-out cells better than the "
                f"{solver.data.family.display_name} (the log probability of a cell rises by "
                f"{gain:.3f}, with a standard error of {standard_error:.3f})"
            )
            choice, best_gain = FamilyChoice(FAMILIES[family.name], reason), gain
    return choice


def _screen_families(
    data: ModelData, state: FitState, table: Table, allow_ordinal: bool
) -> Iterator[Family]:
    """Yield the families that could mend a visible misfit of `state`. This needs no further fit."""
    family, nuisance, eta = data.family, state.parameters.nuisance, _compute_eta(data, state)
    is_observed = _find_observed_cells(data)
    y = to_dense(data.values)[is_observed]
    classes, frequencies = np.unique(y, return_counts=True)
    if len(classes) < 3:
        return
    if allow_ordinal and len(classes) <= MAX_CLASS_COUNT:
        draws = family.draw_values(np.random.default_rng(0), eta, 1.0, nuisance)[is_observed]
        is_misfit = _compare_frequencies(classes, frequencies, draws) < MAX_SCREEN_P_VALUE
        if is_misfit and len(count_classes(table.values)[0]) <= MAX_CLASS_COUNT:
            yield Ordinal.from_frequencies(classes, frequencies)
    is_overdispersed, is_integer = family.equidispersed is not None, is_integer_valued(table.values)
    if not is_integer or (is_overdispersed and np.mean(y[y > 0] < MIN_AMOUNT) < 0.1):
        yield FAMILIES["tweedie"]
    if is_integer and is_overdispersed:
        zero = np.exp(family.compute_kernel(np.zeros_like(eta), eta, 1.0, nuisance))[is_observed]
        weights = 1 / np.maximum(zero, 0.1) - 1  # the score test's, bounded
        if weights @ ((y == 0) - zero) > MIN_Z_SCORE * np.sqrt(weights**2 @ (zero * (1 - zero))):
            yield FAMILIES["zero_inflated_negative_binomial"]


def _compare_frequencies(classes: Array, frequencies: Array, draws: Array) -> float:
    """Return the p-value of the chi-square test that `draws` have the observed `frequencies`."""
    indices = np.searchsorted(classes, draws)
    is_class = classes[np.minimum(indices, len(classes) - 1)] == draws
    expected = np.bincount(indices[is_class], minlength=len(classes))
    statistic = ((frequencies - expected) ** 2 / (frequencies + expected)).sum()
    return float(special.chdtrc(len(classes), statistic + np.count_nonzero(~is_class)))


def _cross_validate(
    solver: MarginalSolver, state: FitState, family: Family
) -> tuple[float, float, int]:
    """Return `family`'s mean gain over `state`, its standard error, and the cells held out."""
    data, parameters = solver.data, state.parameters
    y, is_observed = to_dense(data.values), _find_observed_cells(data)
    edges = _make_bin_edges(y[is_observed])
    lower, upper = (edges[np.searchsorted(edges, y) - shift] for shift in (1, 0))
    # Each row and each column loses the same proportion of its cells.
    rng = np.random.default_rng(0)
    folds = np.add.outer(*map(rng.permutation, y.shape)) % FOLD_COUNT
    start = compute_normal_scores(state.z[:, : parameters.axis_count])
    gains, cell_count = np.zeros(y.shape), 0
    for fold in range(FOLD_COUNT):
        is_held_out = is_observed & (folds == fold)
        trials = 1.0 * (is_observed & ~is_held_out)
        baseline = replace(solver, data=replace(data, values=y * trials, trials=trials))
        candidate = replace_family(baseline, family)
        fit = candidate.run_multistart([start], parameters.has_row_effects)
        if isinstance(family, Tweedie) and not fold:
            candidate = replace_family(
                baseline, family := estimate_power(candidate, fit.next_state)
            )
            fit = candidate.fit_hyperparameters(fit.next_state)
        reference = baseline.fit_hyperparameters(state)
        gains += is_held_out * (
            _score_bins(candidate.data, fit.next_state, lower, upper)
            - _score_bins(baseline.data, reference.next_state, lower, upper)
        )
        cell_count += int(is_held_out.sum())
        if cell_count >= MIN_HELD_OUT_CELLS or gains.sum() < 0:
            break
    totals = gains.sum(axis=0) * y.shape[1] / max(cell_count, 1)  # columns are the replicates
    return float(totals.mean()), float(totals.std(ddof=1) / np.sqrt(len(totals))), cell_count


def _make_bin_edges(y: Array) -> Array:
    """Return edges that set 0 apart, and otherwise lie halfway between two counts."""
    values = np.unique(y[y > 0])
    if len(values) <= MAX_CLASS_COUNT:
        inner = (values[:-1] + values[1:]) / 2
    else:
        inner = np.quantile(y[y > 0], np.arange(1, BIN_COUNT) / BIN_COUNT)
    return np.concatenate([[-1, 0], np.unique(np.floor(np.maximum(inner, 1))) + 0.5, [np.inf]])


def _score_bins(data: ModelData, state: FitState, lower: Array, upper: Array) -> Array:
    """Return the log probability of `lower` < y <= `upper` in each cell."""
    family, eta = data.family, _compute_eta(data, state)

    def compute_cdf(edges: Array) -> Array:
        finite = np.where(np.isfinite(edges), np.maximum(edges, 0), 0)
        y = np.floor(finite) if family.is_count else finite
        cdf = family.compute_cdf(y, eta, 1.0, state.parameters.nuisance)
        return np.select([edges < 0, np.isinf(edges)], [0, 1], cdf)

    return np.asarray(np.log(compute_cdf(upper) - compute_cdf(lower) + MIN_BIN_PROBABILITY))


def _compute_eta(data: ModelData, state: FitState) -> Array:
    offset = state.parameters.compute_offset(data.offset, data.covariates)
    return state.parameters.compute_eta(state.z, offset)


def _find_observed_cells(data: ModelData) -> Array:
    return np.broadcast_to(True if data.trials is None else data.trials > 0, data.shape)
