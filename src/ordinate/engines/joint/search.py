"""The multistart search, with a penalized fit where the likelihood has no finite maximum."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice, pairwise
from math import isqrt
from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.joint import optimizer, settings
from ordinate.engines.joint.alternating import update_columns, update_rows
from ordinate.engines.joint.damped_newton import NewtonResult
from ordinate.engines.joint.initialization import generate_starts, make_feasible
from ordinate.engines.joint.model import JointData, JointModel, JointParameters
from ordinate.engines.joint.optimizer import JointRun, refine_parameters, run_newton
from ordinate.engines.joint.screening import screen_starts

_NO_CELLS = np.empty((0, 2), int)


@dataclass(frozen=True)
class SearchOptions:
    starts: int | None = None  # None: chosen by the table's size and the agreement of the starts
    max_iterations: int = settings.MAX_ITERATIONS
    seed: int = 0
    warm_starts: Sequence[JointParameters] = ()  # run first, in addition to `starts`


class SearchResult[Parameters](NamedTuple):
    run: NewtonResult[Parameters]
    penalty: float
    start_objectives: Sequence[float]  # per unit of the table's total
    diverged_cells: Array  # (row, column) indices of the cells in which the unpenalized t diverges

    @property
    def starts_at_best(self) -> int:
        best = min(self.start_objectives)
        return sum(is_same_optimum(objective, best) for objective in self.start_objectives)


type JointEstimate = SearchResult[JointParameters]


def fit_joint_model(
    model: JointModel, n_axes: int, penalty: float | None, options: SearchOptions
) -> JointEstimate:
    """Fit an unpenalized `model`. With `penalty=None`, add a penalty only if the fit diverges."""
    data, (n, m) = model.data, model.data.counts.shape
    if n < m:  # the Newton step eliminates the rows, so they should be the longer side
        options = replace(options, warm_starts=[each.transpose() for each in options.warm_starts])
        result = fit_joint_model(model.transpose(), n_axes, penalty, options)
        run = result.run._replace(params=result.run.params.transpose())
        return result._replace(run=run, diverged_cells=result.diverged_cells[:, ::-1])

    if not n_axes:
        run = fit_independence(model)
        return _select_unpenalized(model, [run], [run.objective / data.total])
    if penalty:
        penalized = model.with_penalty(penalty)
        runs, objectives = _run_multistart(penalized, n_axes, options)
        run = _finish_run(penalized, runs[0], options)
        return SearchResult(run, penalty, objectives, _NO_CELLS)

    unpenalized_runs: list[JointRun] = []
    min_nonzeros = min(np.count_nonzero(data.counts, axis=axis).min() for axis in (0, 1))
    is_dense = data.n_zeros <= n or min_nonzeros >= settings.MIN_COUNTS_PER_PARAMETER * (n_axes + 1)
    if n * m <= settings.SMALL_TABLE_SIZE or is_dense:
        runs, objectives = _run_multistart(model, n_axes, options)
        unpenalized_runs.append(_finish_run(model, runs[0], options))
        if unpenalized_runs[0].status == "converged" or not model.can_diverge:
            return _select_unpenalized(model, unpenalized_runs, objectives)

    # With many zeros the penalized objective is smoother: search it, then remove the penalty.
    default_penalty = compute_default_penalty(data)
    penalized = model.with_penalty(default_penalty)
    runs, objectives = _run_multistart(penalized, n_axes, options)
    for run in _select_candidates(runs, data.total):
        start = make_feasible(_perturb_null_axes(run.params, options.seed), model.power)
        unpenalized_runs.append(run_newton(model, start, options.max_iterations))
        if unpenalized_runs[-1].status != "converged":
            break
    result = _select_unpenalized(model, unpenalized_runs, objectives)
    if penalty == 0 or result.run.status == "converged":
        return result
    run = _finish_run(penalized, runs[0], options)
    if result.run.status == run.status == "stopped":  # too few iterations to show divergence
        return result
    diverged_cells = optimizer.find_diverged_cells(model, result.run.params)
    return SearchResult(run, default_penalty, objectives, diverged_cells)


def fit_independence(model: JointModel) -> JointRun:
    """Fit the model with no axes, which equals the baseline if every cell is observed."""
    start = JointParameters(*(np.zeros((size, 1)) for size in model.data.counts.shape))
    if model.data.observed is None:
        return NewtonResult(start, (model.compute_deviance(start),), "converged")
    return run_newton(replace(model, symmetric=False), start)


def get_start_count(cell_count: int) -> int:
    return next(count for limit, count in settings.STARTS_BY_SIZE if cell_count <= limit)


def compute_default_penalty(data: JointData) -> float:
    """Return `DEFAULT_PENALTY` individuals, in the table's unit of measurement."""
    counts = data.counts[data.counts > 0]
    if (counts % 1 == 0).all() and counts.max() < 2**53:
        unit = float(np.gcd.reduce(counts.astype(np.int64)))
    else:
        unit = min(float(np.quantile(counts, 0.1)), 1.0)
    # Below `lower` it is negligible beside the counts; above the residuals' norm it leaves no axis.
    lower, upper = 1e-4 * counts.mean(), 0.05 * np.linalg.norm(data.counts - data.baseline)
    return float(min(max(settings.DEFAULT_PENALTY * unit, lower), upper))


def approach_limit(model: JointModel, run: JointRun, options: SearchOptions) -> JointRun:
    """Continue a divergent `run`, so that its deviance is close to its infimum."""
    n_iterations = min(options.max_iterations + 1 - len(run.history), settings.LIMIT_ITERATIONS)
    continued = run_newton(model, run.params, n_iterations, max_predictor=settings.LIMIT_PREDICTOR)
    return _join_runs(run, continued)._replace(status="diverged")


def _run_multistart(
    model: JointModel, n_axes: int, options: SearchOptions
) -> tuple[list[JointRun], list[float]]:
    """Return low-precision runs, the best first, and the objective that each start reached."""
    if not options.warm_starts and (result := _search_subsample(model, n_axes, options)):
        return result
    size, total, runs = model.data.counts.size, model.data.total, list[JointRun]()
    starts = generate_starts(model, n_axes, options.seed)
    n_starts = get_start_count(size)
    n_agreeing = settings.MIN_AGREEING_STARTS
    n_iterations = min(options.max_iterations, settings.START_ITERATIONS)

    def run_start(start: JointParameters) -> None:
        best = runs[0].objective if runs else np.inf
        runs.append(run_newton(model, refine_parameters(model, start), n_iterations, best))
        runs.sort(key=lambda run: run.objective)

    for start in (*options.warm_starts, next(starts)):
        run_start(start)
    is_screened = _needs_screening(model, runs[0].objective)
    if model.symmetric and n_axes > 1:  # one for each sign; agreement does not test the other sign
        n_starts = n_agreeing = 2 * n_starts
    elif is_screened:
        starts = _add_screened_starts(model, starts, runs, options.seed)
        n_starts = settings.MAX_STARTS_WITH_SCREENING
        n_agreeing = settings.AGREEING_SCREENED_STARTS[n_axes > 1]
    for start in islice(starts, (options.starts or n_starts) - 1):
        run_start(start)
        if not options.starts and len(runs) >= n_agreeing:
            # Each competing optimum that was seen is evidence of others that were not.
            n_required = n_agreeing + is_screened * (len(_select_candidates(runs, total)) - 1)
            n_best = sum(is_same_optimum(run.objective, runs[0].objective, total) for run in runs)
            if n_best >= n_required or (model.can_diverge and runs[0].status != "converged"):
                break
    return runs, [run.objective / total for run in runs]


def _needs_screening(model: JointModel, objective: float) -> bool:
    """Local optima come from zeros, and from residual structure that could take over an axis."""
    if model.power or model.symmetric or model.data.counts.size > settings.MAX_SCREENING_SIZE:
        return False
    max_objective = settings.MAX_UNEXPLAINED_DEVIANCE * fit_independence(model).objective
    return model.data.n_zeros > len(model.data.counts) or objective > max_objective


def _add_screened_starts(
    model: JointModel, starts: Iterator[JointParameters], runs: list[JointRun], seed: int
) -> Iterator[JointParameters]:
    """Alternate `starts` with the best of a screened batch. The caller keeps `runs` sorted."""
    yield next(starts)
    while True:
        batch = screen_starts(model, runs[0].params, seed + len(runs))
        yield from batch[: settings.SCREENED_STARTS_PER_ROUND]
        yield from islice(starts, settings.PLAIN_STARTS_PER_ROUND)


def _finish_run(model: JointModel, run: JointRun, options: SearchOptions) -> JointRun:
    """Continue a run of the multistart search to full precision."""
    n_remaining = options.max_iterations + 1 - len(run.history)
    if run.status == "converged" or (run.status == "stopped" and n_remaining):
        return _join_runs(run, run_newton(model, run.params, max(n_remaining, 1)))
    return run


def _search_subsample(
    model: JointModel, n_axes: int, options: SearchOptions
) -> tuple[list[JointRun], list[float]] | None:
    """Search a random submatrix of a large, dense table, and extend its optimum to the rest."""
    data, (n, m) = model.data, model.data.counts.shape
    if n * m < 8 * settings.SUBSAMPLE_SIZE or model.symmetric or model.power:
        return None
    rng, width = np.random.default_rng(options.seed), min(m, isqrt(settings.SUBSAMPLE_SIZE))
    rows = rng.permutation(n)[: settings.SUBSAMPLE_SIZE // width]
    columns = rng.permutation(m)[:width]
    nonzero = data.counts[np.ix_(rows, columns)] > 0
    minimum = settings.MIN_COUNTS_PER_PARAMETER * (n_axes + 1)
    rows, columns = rows[nonzero.sum(axis=1) >= minimum], columns[nonzero.sum(axis=0) >= minimum]
    sample = data.take(rows, columns)
    if sample.counts.size < 0.8 * nonzero.size or not sample.counts.any(axis=0).all():
        return None
    penalty = compute_default_penalty(sample)
    runs, objectives = _run_multistart(JointModel(sample, score_penalty=penalty), n_axes, options)
    all_rows_model = JointModel(data.take(np.arange(n), columns), score_penalty=penalty)
    params = JointParameters(np.zeros((n, 1 + n_axes)), runs[0].params.columns)
    for _ in range(settings.SUBSAMPLE_EXTENSION_ITERATIONS):
        params = update_rows(all_rows_model, params)
    params = JointParameters(params.rows, np.zeros((m, 1 + n_axes)))
    penalized = model.with_penalty(model.score_penalty or penalty)
    for _ in range(settings.SUBSAMPLE_EXTENSION_ITERATIONS):
        params = update_columns(penalized, params)
    return [NewtonResult(update_rows(penalized, params), (np.inf,), "stopped")], objectives


def _join_runs(first: JointRun, second: JointRun) -> JointRun:
    history = np.minimum.accumulate([*first.history, *second.history])  # removes rounding error
    return second._replace(history=tuple(np.delete(history, len(first.history) - 1).tolist()))


def _select_candidates(runs: list[JointRun], total: float) -> list[JointRun]:
    """Return the best run at each optimum that competes with the best. `runs` must be sorted."""
    is_new = (not is_same_optimum(b.objective, a.objective, total) for a, b in pairwise(runs))
    limit = settings.CANDIDATE_RATIO * runs[0].objective
    return [runs[0], *(run for run in compress(runs[1:], is_new) if run.objective < limit)]


def _perturb_null_axes(params: JointParameters, seed: int) -> JointParameters:
    """Add noise to any axis that the penalty shrank to 0, since that is a saddle point."""
    rows = params.rows.copy()
    null_axes = np.flatnonzero(abs(rows[:, 1:]).max(axis=0) < 1e-2) + 1
    rows[:, null_axes] = np.random.default_rng(seed).normal(0, 0.1, (len(rows), len(null_axes)))
    return JointParameters(rows, params.columns)


def _select_unpenalized(
    model: JointModel, runs: list[JointRun], start_objectives: list[float]
) -> JointEstimate:
    best = min(runs, key=lambda run: run.objective)
    is_finite = best.status != "diverged"
    cells = _NO_CELLS if is_finite else optimizer.find_diverged_cells(model, best.params)
    return SearchResult(best, 0.0, start_objectives, cells)


def is_same_optimum(objective: float, best: float, total: float = 1.0) -> bool:
    return objective <= best + settings.SAME_OPTIMUM_TOLERANCE * abs(best) + 1e-9 * total
