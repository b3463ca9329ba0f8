"""The multistart search for a `ProductModel`, with a penalty where it has no finite maximum."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ordinate._typing import Array
from ordinate.engines.joint import settings
from ordinate.engines.joint.damped_newton import NewtonResult, minimize
from ordinate.engines.joint.product_model import ProductModel
from ordinate.engines.joint.search import (
    SearchOptions,
    SearchResult,
    get_start_count,
    is_same_optimum,
)
from ordinate.progress import show_progress

type StartGenerator = Callable[[], Iterator[Array]]


def fit_product_model(
    model: ProductModel,
    generate_starts: StartGenerator,
    penalty: float | None,
    compute_default_penalty: Callable[[], float],
    options: SearchOptions,
) -> SearchResult[Array]:
    """Fit an unpenalized `model`. With `penalty=None`, add the default only if the fit diverges.

    `diverged_cells` of the result are flat indices.
    """
    cells = np.empty(0, int)
    if not penalty:
        run, objectives = _run_multistart(model, generate_starts(), options)
        if run.status != "converged" and model.can_diverge:
            extremity = model.compute_extremity(run.params)
            order = np.argsort(-extremity, kind="stable")
            cells = order[: np.count_nonzero(extremity > extremity.max() / 2)]
        if run.status == "converged" or penalty == 0:
            return SearchResult(run, 0.0, objectives, cells)
    used_penalty = penalty or compute_default_penalty()
    penalized_run, penalized_objectives = _run_multistart(
        add_penalty(model, used_penalty), generate_starts(), options
    )
    if not penalty and run.status == penalized_run.status == "stopped":
        return SearchResult(run, 0.0, objectives, cells[:0])  # too few steps to show divergence
    return SearchResult(penalized_run, used_penalty, penalized_objectives, cells)


def add_penalty(model: ProductModel, penalty: float | Array) -> ProductModel:
    """Return `model` with a ridge on the factors of its products. An array is by cell."""
    ridge = np.zeros_like(model.ridge)
    for term in model.terms:
        if len(term.indices) > 1:
            ridge[term.indices] = penalty
    return replace(model, ridge=ridge)


@show_progress("Fitting from several starts")
@np.errstate(all="ignore")
def _run_multistart(
    model: ProductModel, starts: Iterator[Array], options: SearchOptions
) -> tuple[NewtonResult[Array], list[float]]:
    """Return the best run at full precision, and the objective per count of each start."""
    runs, total = list[NewtonResult[Array]](), float(model.counts.sum())
    if all(len(term.indices) == 1 for term in model.terms):  # the likelihood is concave
        run = minimize(model, model.fit_margins(next(starts)), options.max_iterations)
        return run, [run.objective / total]
    n_iterations = min(options.max_iterations, settings.START_ITERATIONS)
    n_starts, n_agreeing = get_start_count(len(model.counts)), settings.MIN_AGREEING_STARTS
    if np.mean(model.counts[model.observed] == 0) > settings.SPARSE_PROPORTION:
        n_starts, n_agreeing = 2 * n_starts, 2 * n_agreeing  # zeros make local optima
    for start in islice(starts, options.starts or n_starts):
        best = runs[0].objective if runs else np.inf
        runs.append(minimize(model, model.fit_margins(start), n_iterations, best))
        runs.sort(key=lambda run: run.objective)
        n_best = sum(is_same_optimum(run.objective, runs[0].objective, total) for run in runs)
        if not options.starts and n_best >= n_agreeing:
            break
    run, n_remaining = runs[0], max(options.max_iterations + 1 - len(runs[0].history), 1)
    if run.status != "diverged":
        finished = minimize(model, run.params, n_remaining)
        run = finished._replace(history=run.history + finished.history[1:])
    return run, [each.objective / total for each in runs]
