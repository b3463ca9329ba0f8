"""Forward selection of terms, with the double stopping rule of Blanchet et al. (2008)."""

from dataclasses import dataclass
from typing import cast

import pandas as pd

from ordinate._validation import check_probability
from ordinate.data import Table
from ordinate.data.distance_matrix import DistanceMatrix, DistancesLike
from ordinate.engines.distance.metrics import MetricName
from ordinate.engines.transforms import CountTransformName, TransformName
from ordinate.formula import format_term
from ordinate.formula.parser import Term, Variable
from ordinate.methods.constrained.dbrda import DBRDAFit, dbrda
from ordinate.methods.constrained.design import ConstrainedDesign
from ordinate.methods.constrained.fitting import CCAFit, RDAFit, cca, rda
from ordinate.methods.constrained.response import ConstrainedMethod, Response, resolve_response
from ordinate.methods.permutation_options import PermutationOptions, Permutations, RowVariable
from ordinate.methods.registry import METHODS
from ordinate.notes import Note
from ordinate.results.base import Result
from ordinate.results.calls import record_call

_R2_TOLERANCE = 1e-10
_STEP_COLUMNS = ["df", "adjusted_r2", "F", "p_value"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TermSelection(Result):
    """The result of `select_terms`. Its last note says why the selection stopped.

    Attributes
    ----------
    method : {"rda", "cca", "dbrda"}
    steps : DataFrame
        For each selected term: `df`, the `adjusted_r2` of the model so far, and `F` and `p_value`
        after the earlier terms. The last row, "All terms", is the test of the full model.
    formula : str or None
        The selected model, with any conditions; None if no term was selected.
    fit : RDAFit, CCAFit, DBRDAFit or None
        The fit of `formula`. Its p-values ignore the selection, and so are too small.
    """

    method: ConstrainedMethod
    steps: pd.DataFrame
    formula: str | None
    fit: RDAFit | CCAFit | DBRDAFit | None

    @property
    def terms(self) -> tuple[str, ...]:
        """The selected terms, in the order of selection."""
        return tuple(self.steps.index[:-1])

    def summary(self) -> str:
        title = f"Forward selection for {METHODS[self.method].display_name}"
        steps = self.steps.to_string(float_format="{:.4g}".format)
        return f"{title}: {self.formula or 'no term'}\n{steps}"


@record_call
def select_terms(
    data: DistancesLike,
    metadata: pd.DataFrame | None,
    formula: str,
    *,
    method: ConstrainedMethod | None = None,
    metric: MetricName | None = None,
    transform: TransformName | None = None,
    alpha: float = 0.05,
    permutations: Permutations = 999,
    blocks: RowVariable = None,
    groups: RowVariable = None,
    series: RowVariable = None,
    seed: int = 0,
) -> TermSelection:
    """Add the term that raises the adjusted R2 most, repeatedly, as vegan's `ordiR2step` does.

    It stops before a term whose p-value is above `alpha`, or that would take the adjusted R2 above
    that of the full model. If the full model is not significant, it selects nothing.

    Parameters
    ----------
    data : table-like of shape (n_rows, n_columns), or DistanceMatrix
    metadata : DataFrame or None
        The predictors, matched to rows by id. None uses the table's own `row_metadata`.
    formula : str
        The full model, such as "." for all columns. `Condition()` stays in every model. An
        interaction is a candidate once the terms within it are selected.
    method : {"rda", "cca", "dbrda"}, optional
        By default dbRDA for distances or with a `metric`, and otherwise RDA.
    metric, transform : str, optional
        As for that method.
    alpha : float, default 0.05
        The largest p-value that is significant.
    permutations, blocks, groups, series, seed
        The permutation scheme, as for a fit's `anova`. By default 999 free permutations. With 0,
        only the adjusted R2 stops the selection.

    Returns
    -------
    TermSelection
        With `terms`, `steps`, `formula` and `fit`.

    Raises
    ------
    TableError
        If an argument is invalid, a predictor has missing values, the permutations cannot test a
        term, or the full model has no residual degrees of freedom.
    """
    check_probability("alpha", alpha)
    response, validated = resolve_response(data, metadata, method, metric, transform)
    options = PermutationOptions(permutations, blocks, groups, series, seed)
    full = response.build_design(formula)
    selected, steps, reason = _run_forward_selection(response, full, options, alpha)
    fit: RDAFit | CCAFit | DBRDAFit | None = None
    text = _format_formula(full.matrix.formula.conditions, selected) if selected else None
    if text and isinstance(validated, DistanceMatrix):
        fit = dbrda(validated, response.metadata, text)
    elif text:
        fit = (cca if response.method == "cca" else rda)(
            cast("Table", validated),
            response.metadata,
            text,
            transform=cast("CountTransformName | None", transform),
        )
    labels = [*map(format_term, selected), "All terms"]
    return TermSelection(
        method=response.method,
        steps=pd.DataFrame(steps, labels, _STEP_COLUMNS),
        formula=text,
        fit=fit,
        notes=(*response.notes, Note(f"The selection stopped: {reason}.", "selection_stopped")),
    )


def _run_forward_selection(
    response: Response, full: ConstrainedDesign, options: PermutationOptions, alpha: float
) -> tuple[list[Term], list[tuple[int, float, float, float]], str]:
    """Return the selected terms, a record for each and for `full`, and the reason for stopping."""
    scheme, encoder = response.make_scheme(options), full.matrix.encoder
    conditions, terms = full.matrix.formula

    def run_test(design: ConstrainedDesign, adjusted_r2: float) -> tuple[int, float, float, float]:
        df, _, f_value, p_value = response.test(
            design, design.make_hypotheses(), options, scheme
        ).iloc[0]
        return int(df), adjusted_r2, f_value, p_value

    max_r2, current_r2 = response.compute_adjusted_r2(full), 0.0
    full_step = run_test(full, max_r2)
    if full_step[-1] > alpha:
        return [], [full_step], f"the full model has p = {full_step[-1]:.3g}, above {alpha:g}"
    selected: list[Term] = []
    steps, reason = [], "no term is left"
    while remaining := [term for term in terms if term not in selected]:
        r2_by_term = {
            term: response.compute_adjusted_r2(
                response.encode_terms(encoder, conditions, [*selected, term])
            )
            for term in remaining
            if not any(set(other) < set(term) for other in remaining)
        }
        best_r2 = max(r2_by_term.values())
        best = next(term for term, r2 in r2_by_term.items() if r2 >= best_r2 - _R2_TOLERANCE)
        if best_r2 <= current_r2 + _R2_TOLERANCE:
            reason = "no term raises the adjusted R2"
            break
        if best_r2 > max_r2 + _R2_TOLERANCE:
            reason = f"{format_term(best)} would give an adjusted R2 above that of all terms"
            break
        step = run_test(response.encode_terms(encoder, conditions + selected, [best]), best_r2)
        if step[-1] > alpha:
            reason = f"{format_term(best)} has p = {step[-1]:.3g}, above {alpha:g}"
            break
        selected.append(best)
        steps.append(step)
        current_r2 = best_r2
    return selected, [*steps, full_step], reason


def _format_formula(conditions: list[Term], terms: list[Term]) -> str:
    def format_sum(terms: list[Term]) -> str:
        return " + ".join(":".join(map(format_variable, term)) for term in terms)

    def format_variable(variable: Variable) -> str:
        needs_quotes = variable.kind == "column" and not variable.text.isidentifier()
        return f"`{variable.text}`" if needs_quotes else str(variable)

    return format_sum(terms) + (f" + Condition({format_sum(conditions)})" if conditions else "")
