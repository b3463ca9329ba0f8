"""The reports on permutation tests, and on the procedures that are built on them."""

import pandas as pd

from ordinate import plot
from ordinate.methods.constrained.partition import VariationPartition
from ordinate.methods.constrained.selection import TermSelection
from ordinate.methods.registry import METHODS
from ordinate.report import phrases
from ordinate.report.arguments import find_table, get_fit_call
from ordinate.report.content import (
    Block,
    Context,
    Paragraph,
    ReportContent,
    ReportFigure,
    ReportTable,
)

_HYPOTHESES = {
    None: "the whole model",
    "term": "each term after those before it",
    "margin": "each term after all the others",
    "axis": "each axis after those before it",
}
_CORRECTIONS = {
    "holm": "(Holm 1979)",
    "fdr": "(Benjamini and Hochberg 1995)",
    "bonferroni": "by the Bonferroni method",
}
_CAPTION = "F is the pseudo-F ratio."


def build_anova(tests: pd.DataFrame, context: Context) -> ReportContent:
    call = get_fit_call(tests)
    hypotheses, notes = _HYPOTHESES[call.get_argument("by")], tests.attrs.get("notes", ())
    return ReportContent(
        headline="Permutation tests",
        sections={"": [ReportTable(f"Tests of {hypotheses}", _CAPTION, tests, "tests")]},
        methods=f"We tested {hypotheses} by pseudo-F. {phrases.describe_permutations(call, notes)}",
        notes=notes,
        parent=call.get_argument("self"),
    )


def build_permanova(tests: pd.DataFrame, context: Context) -> ReportContent:
    call = get_fit_call(tests)
    hypotheses = _HYPOTHESES[call.get_argument("by")]
    caption = f"{_CAPTION} Where the dispersion p is small, levels may differ only in dispersion."
    methods = (
        f"We tested {hypotheses} with PERMANOVA (Anderson 2001), in the model "
        f"{call.get_argument('formula')}, and the dispersion of each factor with PERMDISP "
        "(Anderson 2006)."
    )
    return _build_test(
        tests,
        "PERMANOVA",
        [ReportTable(f"Tests of {hypotheses}", caption, tests, "tests")],
        methods,
    )


def build_pairwise(tests: pd.DataFrame, context: Context) -> ReportContent:
    call = get_fit_call(tests)
    methods = (
        f"We compared each pair of levels of {call.get_argument('variable')} with PERMANOVA "
        "(Anderson 2001), and "
        f"adjusted for the number of pairs {_CORRECTIONS[call.get_argument('correction')]}."
    )
    return _build_test(
        tests,
        "Pairwise PERMANOVA",
        [ReportTable("Tests of each pair", _CAPTION, tests, "tests")],
        methods,
    )


def build_permdisp(tests: pd.DataFrame, context: Context) -> ReportContent:
    variable = get_fit_call(tests).get_argument("variable")
    dispersions = pd.Series(tests.attrs["dispersions"], name="mean distance").to_frame()
    blocks: list[Block] = [
        ReportTable("The test", "", tests, "tests"),
        ReportTable("The distance to the centroid, by level", "", dispersions, "dispersions"),
    ]
    methods = (
        f"We tested whether the levels of {variable} differ in their mean distance to the "
        "centroid, with PERMDISP (Anderson 2006)."
    )
    return _build_test(tests, "Homogeneity of dispersions (PERMDISP)", blocks, methods)


def build_partition(result: VariationPartition, context: Context) -> ReportContent:
    caption = "An overlap is a difference between models, so it has no test and can be negative."
    blocks: list[Block] = [
        ReportFigure("partition", "The fractions of adjusted R²", "", plot.partition(result)),
        ReportTable("The fractions", caption, result.fractions, "fractions"),
        ReportTable("The models", "", result.models, "models"),
    ]
    sets = "; ".join(f"{name}: {formula}" for name, formula in result.formulas.items())
    methods = (
        f"We partitioned the adjusted R² of {METHODS[result.method].name_with_citations} among "
        f"sets of predictors (Borcard et al. 1992; Peres-Neto et al. 2006). The sets were {sets}."
    )
    return _build_test(result, "Variation partitioning", blocks, methods, result.method)


def build_selection(result: TermSelection, context: Context) -> ReportContent:
    call = get_fit_call(result)
    blocks: list[Block] = [
        Paragraph(f"Selected: {result.formula or 'no term'}.", "advice"),
        ReportTable(
            "The steps", "Each term is tested after those above it.", result.steps, "steps"
        ),
    ]
    if result.fit is not None:
        blocks.append(ReportFigure("biplot", "The selected model", "", plot.biplot(result.fit)))
    methods = (
        f"We selected among the terms of {call.get_argument('formula')} in "
        f"{METHODS[result.method].name_with_citations} by forward selection, stopping at p > "
        f"{call.get_argument('alpha')} or at the adjusted R² of the full model "
        "(Blanchet et al. 2008)."
    )
    return _build_test(result, "Forward selection", blocks, methods, result.method)


def _build_test(
    result: pd.DataFrame | VariationPartition | TermSelection,
    headline: str,
    blocks: list[Block],
    methods: str,
    model: str = "dbrda",
) -> ReportContent:
    call, table = get_fit_call(result), find_table(result)
    notes = result.attrs.get("notes", ()) if isinstance(result, pd.DataFrame) else result.notes
    preparation = phrases.describe_transform(call.get_argument("transform"), table)
    if model == "dbrda":
        preparation = phrases.describe_distance_arguments(call, table)
    return ReportContent(
        headline=headline,
        sections={"": blocks},
        methods=phrases.join_sentences(
            methods, preparation, phrases.describe_permutations(call, notes)
        ),
        notes=notes,
    )
