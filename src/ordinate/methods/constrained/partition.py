"""Variation partitioning among two to four sets of predictors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate.data.distance_matrix import DistancesLike
from ordinate.engines.distance.metrics import MetricName
from ordinate.engines.transforms import TransformName
from ordinate.exceptions import TableError
from ordinate.formula.design_matrix import FormulaEncoder
from ordinate.formula.parser import Formula, Term
from ordinate.methods.constrained.anova import compute_explained_inertia
from ordinate.methods.constrained.response import ConstrainedMethod, Response, resolve_response
from ordinate.methods.permutation_options import PermutationOptions, Permutations, RowVariable
from ordinate.methods.registry import METHODS
from ordinate.results.base import Result
from ordinate.results.calls import record_call


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VariationPartition(Result):
    """The result of `partition_variation`.

    Attributes
    ----------
    method : {"rda", "cca", "dbrda"}
    formulas : dict
        The formula of each set, by name.
    fractions : DataFrame
        The `adjusted_r2` of each set alone ("soil"), of each overlap ("soil & space"), and of the
        "Residual"; they sum to 1. A set alone also has `df`, `F` and `p_value`, from its test with
        the other sets as conditions. An overlap is a difference: it has no test, and can be < 0.
    models : DataFrame
        `df`, `r2` and `adjusted_r2` of each set and each union of sets ("soil | space").
    """

    method: ConstrainedMethod
    formulas: dict[str, str]
    fractions: pd.DataFrame
    models: pd.DataFrame

    def summary(self) -> str:
        lines = [f"Variation partitioning by {METHODS[self.method].display_name}"]
        lines += [f"{name}: {text}" for name, text in self.formulas.items() if name != text]
        fractions = self.fractions.to_string(
            na_rep="", float_format="{:.4f}".format, formatters={"df": "{:.0f}".format}
        )
        return "\n".join([*lines, fractions])


@record_call
def partition_variation(
    data: DistancesLike,
    metadata: pd.DataFrame | None,
    formulas: Mapping[str, str] | Sequence[str],
    *,
    method: ConstrainedMethod | None = None,
    metric: MetricName | None = None,
    transform: TransformName | None = None,
    permutations: Permutations = 999,
    blocks: RowVariable = None,
    groups: RowVariable = None,
    series: RowVariable = None,
    seed: int = 0,
) -> VariationPartition:
    """Partition the adjusted R2 among sets of predictors, as vegan's `varpart` does.

    Parameters
    ----------
    data : table-like of shape (n_rows, n_columns), or DistanceMatrix
    metadata : DataFrame or None
        The predictors, matched to rows by id. None uses the table's own `row_metadata`.
    formulas : mapping or sequence of str
        Two to four formulas, such as {"soil": "pH + Moisture", "space": "poly(x, 2)"}. In a
        sequence, each formula is its own name.
    method : {"rda", "cca", "dbrda"}, optional
        By default dbRDA for distances or with a `metric`, and otherwise RDA.
    metric, transform : str, optional
        As for that method.
    permutations, blocks, groups, series, seed
        The permutation scheme, as for a fit's `anova`. By default 999 free permutations.

    Returns
    -------
    VariationPartition
        With `fractions` and `models`. `plot.partition` draws it.

    Raises
    ------
    TableError
        If an argument is invalid, a predictor has missing values, the permutations cannot test a
        set, or the sets together leave no residual degrees of freedom.
    """
    named = _name_formulas(formulas)
    response, _ = resolve_response(data, metadata, method, metric, transform)
    options = PermutationOptions(permutations, blocks, groups, series, seed)
    scheme, (encoder, terms) = response.make_scheme(options), _parse_sets(response, named)

    def join_terms(names: Sequence[str]) -> list[Term]:
        return sorted(dict.fromkeys(term for name in names for term in terms[name]), key=len)

    tests, notes = {}, list(response.notes)
    for name in named:
        others = join_terms([other for other in named if other != name])
        design = response.encode_terms(encoder, others, terms[name])
        table = response.test(design, design.make_hypotheses(), options, scheme)
        tests[name] = table.iloc[0][["df", "F", "p_value"]].to_dict()
        notes += [f"{name}: {note}" for note in table.attrs["notes"]]
        if design.aliased:
            aliased = format_list(design.aliased)
            notes.append(f"The other sets and {name} are collinear: {aliased} add nothing.")
    subsets = [names for size in range(len(named)) for names in combinations(named, size + 1)]
    models, adjusted = {}, {frozenset[str](): 0.0}
    for names in subsets:
        design = response.encode_terms(encoder, [], join_terms(names))
        r2 = compute_explained_inertia(response.form, design.basis) / response.form.total_inertia
        adjusted[frozenset(names)] = response.compute_adjusted_r2(design)
        models[" | ".join(names)] = design.basis.shape[1], r2, adjusted[frozenset(names)]
    fractions = {" & ".join(names): _compute_fraction(adjusted, names) for names in subsets}
    fractions["Residual"] = 1 - adjusted[frozenset(named)]
    return VariationPartition(
        method=response.method,
        formulas=named,
        fractions=pd.DataFrame({"adjusted_r2": fractions}).join(pd.DataFrame(tests).T),
        models=pd.DataFrame.from_dict(models, "index", columns=["df", "r2", "adjusted_r2"]),
        notes=tuple(notes),
    )


def _name_formulas(formulas: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    named = {}
    if isinstance(formulas, Mapping):
        named = {str(name): formula for name, formula in formulas.items()}
    elif isinstance(formulas, list | tuple):
        named = {str(formula): formula for formula in formulas}
    if not 2 <= len(named) <= 4 or len(named) != len(formulas) or "Residual" in named:
        raise TableError(
            "`formulas` must hold 2 to 4 distinct formulas, none named 'Residual', such as "
            f"['pH + Moisture', 'Use']; got {formulas!r}."
        )
    return named


def _parse_sets(
    response: Response, formulas: dict[str, str]
) -> tuple[FormulaEncoder, dict[str, list[Term]]]:
    """Return an encoder that knows the variables of all sets, and the terms of each."""
    encoder, terms = FormulaEncoder(Formula([], []), {}), {}
    for name, formula in formulas.items():
        matrix = response.build_design(formula).matrix
        if matrix.formula.conditions or not matrix.formula.terms:
            raise TableError(
                f"Each of `formulas` needs terms and no Condition(); got {formula!r}. "
                "Make any conditions a set of their own."
            )
        encoder.encoding.update(matrix.encoder.encoding)
        terms[name] = matrix.formula.terms
    return encoder, terms


def _compute_fraction(adjusted: dict[frozenset[str], float], names: Sequence[str]) -> float:
    """Return the part that all of `names` explain and no other set does, by inclusion-exclusion."""
    others = max(adjusted, key=len) - set(names)
    signed = [-((-1) ** len(sets - others)) * r2 for sets, r2 in adjusted.items() if others <= sets]
    return float(np.sum(signed))
