"""Select the method that the evidence favours."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, stdtrit, xlogy

from ordinate._formatting import format_count
from ordinate.analysis.comparison import Candidate
from ordinate.data import Table
from ordinate.data.naming import get_nouns
from ordinate.diagnosis.contingency.sampling import estimate_sample_size
from ordinate.diagnosis.estimate import StructureEstimate
from ordinate.diagnosis.settings import AXIS_SIGNIFICANCE
from ordinate.engines.linalg import compute_ca_axes
from ordinate.engines.quasi.settings import SIGNIFICANCE
from ordinate.methods.rc import RCFit
from ordinate.methods.registry import COMPARED_METHODS
from ordinate.parallel.chunks import to_dense

MAX_ADEQUATE_DEVIANCE = 0.01  # of the deviance of independence


class MethodChoice(NamedTuple):
    method: str
    reason: str


class LinkComparison(NamedTuple):
    """CA against RC on a cross-classification, with as few axes as either needs."""

    fit: RCFit
    n_axes: int
    unexplained: dict[str, float]  # the proportion of the deviance that "ca" and "rc" leave


def compare_links(estimate: StructureEstimate) -> LinkComparison:
    """Follow Baccini, Caussinus and de Falguerolles: prefer the link that needs the fewest axes."""
    table, has_diagonal = estimate.subset.table, bool(estimate.subset.diagonal_excess)
    for n_axes in range(min(max(estimate.dimensions.n_gradients, 1), 3), 4):
        fit = estimate.fit_rc(n_axes)
        deviances = {"ca": _compute_ca_deviance(table, n_axes), "rc": fit.deviance}
        best, null = min(deviances.values()), fit.null_deviance + 1e-300
        statistic = max(best, 0) * estimate_sample_size(table) / table.margins[0].sum()
        is_noise = fit.df_residual < 1 or chdtrc(fit.df_residual, statistic) > AXIS_SIGNIFICANCE
        if best <= MAX_ADEQUATE_DEVIANCE * null or is_noise or fit.penalty or has_diagonal:
            break
    unexplained = {name: float(np.clip(value / null, 0, 1)) for name, value in deviances.items()}
    return LinkComparison(fit, n_axes, unexplained)


def select_method(
    estimate: StructureEstimate, candidates: Mapping[str, Candidate], links: LinkComparison | None
) -> MethodChoice:
    needs_model = estimate.options.needs_model and estimate.model is not None
    if not estimate.dimensions.n_gradients:
        source = "the unimodal model" if needs_model else "CA"
        return MethodChoice(
            "unimodal" if needs_model else "ca",
            f"No method is recommended. The positions given are the first axis of {source}, and "
            "may be only noise.",
        )
    if links is not None:
        return _select_link(estimate, candidates, links)
    if needs_model:
        option = "covariates" if estimate.options.covariates else "constraints"
        return MethodChoice("unimodal", f"It is the only method here that allows for the {option}.")
    if estimate.dimensions.basis == "seriation" and candidates["ca"].is_complete:
        return MethodChoice("ca", "In its order, each column occupies consecutive rows.")
    return _select_by_prediction(candidates, get_nouns(estimate.table).columns)


def _select_by_prediction(candidates: Mapping[str, Candidate], columns: str) -> MethodChoice:
    """Take the best predictor of held-out columns. A tie goes to the model, which has no arch."""
    model = candidates["unimodal"]
    others = [
        name for name, other in candidates.items() if other.is_complete and other is not model
    ]
    evidence = (
        f"Fitted to half of the {columns}, it explains {{:.0%}} of the variance of the others"
    )
    if not others:
        reason = (
            f"{evidence.format(model.explained)}; no other method has an axis for each gradient."
        )
        return MethodChoice("unimodal", reason)
    best = max(others, key=lambda name: round(candidates[name].explained, 6))
    other, name = candidates[best], COMPARED_METHODS[best].inline_name
    differences = other.contributions - model.contributions
    standard_error = differences.std(ddof=1) * len(differences) ** 0.5
    threshold = stdtrit(len(differences) - 1, 1 - SIGNIFICANCE) * standard_error
    if differences.sum() > threshold or not model.is_complete:
        reason = f"{evidence.format(other.explained)} (the unimodal model: {model.explained:.0%})."
        return MethodChoice(best, reason)
    reason = f"{evidence.format(model.explained)} ({name}: {other.explained:.0%})"
    is_tied = other.explained > model.explained
    return MethodChoice("unimodal", reason + ", which is a tie, and it has no arch" * is_tied + ".")


def _select_link(
    estimate: StructureEstimate, candidates: Mapping[str, Candidate], links: LinkComparison
) -> MethodChoice:
    if estimate.subset.diagonal_excess:
        return MethodChoice("rc", "It is the one method here that can fit the diagonal on its own.")
    ca, rc, unexplained = candidates["ca"], candidates["rc"], links.unexplained
    if ca.is_complete and (links.fit.penalty or not links.fit.converged):
        return MethodChoice("ca", "The table is too small or too sparse to identify a model.")
    if ca.is_complete != rc.is_complete:
        return MethodChoice("ca" if ca.is_complete else "rc", "It has an axis for every gradient.")
    best, other = sorted(unexplained, key=lambda method: round(unexplained[method], 6))
    needs_more = links.n_axes > estimate.dimensions.n_gradients
    return MethodChoice(
        best,
        "Neither CA nor RC fits closely with one axis for each gradient. "
        * needs_more
        + f"With {format_count(links.n_axes, 'axis', 'axes')} {best.upper()} leaves "
        f"{unexplained[best]:.2%} of the association between rows and columns unexplained, and "
        f"{other.upper()} leaves {unexplained[other]:.2%}.",
    )


def _compute_ca_deviance(table: Table, n_axes: int) -> float:
    """Return the deviance of CA's reconstitution, with negative cells made small."""
    counts, (row_totals, column_totals) = to_dense(table.values), table.margins
    axes = compute_ca_axes(counts, n_axes)
    ratios = np.maximum(1 + (axes.rows * axes.singular) @ axes.columns.T, 0.01)
    fitted = np.outer(row_totals, column_totals) / row_totals.sum() * ratios
    return float(2 * (xlogy(counts, counts / fitted) - counts + fitted).sum())
