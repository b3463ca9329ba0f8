"""Constrained ordination: CCA and RDA."""

from dataclasses import dataclass

import pandas as pd

from ordinate.data import Table, TableLike, join_metadata
from ordinate.engines.linalg.regression import compute_constrained_axes
from ordinate.engines.linalg.spaces import Space
from ordinate.engines.transforms import CountTransformName, TransformName
from ordinate.formula import build_design_matrix
from ordinate.methods.classical.eigen import orient_axes
from ordinate.methods.classical.scalings import CA_SCALINGS, PCA_SCALINGS
from ordinate.methods.constrained.design import ConstrainedDesign
from ordinate.methods.constrained.model import describe_design
from ordinate.methods.constrained.response import prepare_table
from ordinate.methods.constrained.result import ConstrainedFit
from ordinate.results.calls import record_call


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CCAFit(ConstrainedFit):
    """The result of `cca`."""

    method = "cca"
    title = "Canonical correspondence analysis"
    scalings = CA_SCALINGS


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RDAFit(ConstrainedFit):
    """The result of `rda`."""

    method = "rda"
    title = "Redundancy analysis"
    scalings = PCA_SCALINGS


@record_call
def cca(
    table: TableLike,
    metadata: pd.DataFrame | None,
    formula: str,
    *,
    transform: CountTransformName | None = None,
) -> CCAFit:
    """Fit canonical correspondence analysis (ter Braak 1986), as vegan's `cca` does.

    It is CA with axes that are linear in the predictors.

    Parameters
    ----------
    table : table-like of shape (n_rows, n_columns)
        A `Table`, DataFrame, NumPy or sparse array, AnnData or biom table.
    metadata : DataFrame or None
        The predictors, matched to rows by id. None uses the table's own `row_metadata`.
    formula : str
        The right-hand side of an R formula, such as "pH * Use + log(Depth) + Condition(Block)".
    transform : str, optional
        "log1p", "sqrt", "presence", "proportions", "hellinger", "chord" or "wisconsin". Applied
        to the cells before the fit, and to new rows.

    Returns
    -------
    CCAFit
        With scores, `inertia`, `r2`, `arrows()`, `centroids()` and `anova()`.

    Raises
    ------
    TableError
        If `table` or `formula` is invalid, or a predictor has missing values.
    """
    table, space = prepare_table(table, "cca", transform)
    return _fit_constrained(CCAFit, table, space, metadata, formula, transform)


@record_call
def rda(
    table: TableLike,
    metadata: pd.DataFrame | None,
    formula: str,
    *,
    scale: bool = False,
    transform: TransformName | None = None,
) -> RDAFit:
    """Fit redundancy analysis, as vegan's `rda` does.

    It is PCA with axes that are linear in the predictors. For counts, transform="hellinger" is
    the usual choice.

    Parameters
    ----------
    table : table-like of shape (n_rows, n_columns)
        A `Table`, DataFrame, NumPy or sparse array, AnnData or biom table.
    metadata : DataFrame or None
        The predictors, matched to rows by id. None uses the table's own `row_metadata`.
    formula : str
        The right-hand side of an R formula, such as "pH * Use + log(Depth) + Condition(Block)".
    scale : bool, default False
        Whether to give every column unit variance.
    transform : str, optional
        One of those of `cca`, or "clr" (centred log-ratios of 1 + y). Applied to the cells before
        the fit, and to new rows.

    Returns
    -------
    RDAFit
        With scores, `inertia`, `r2`, `arrows()`, `centroids()` and `anova()`.

    Raises
    ------
    TableError
        If `table` or `formula` is invalid, or a predictor has missing values.
    """
    table, space = prepare_table(table, "rda", transform, scale)
    return _fit_constrained(RDAFit, table, space, metadata, formula, transform)


def _fit_constrained[F: ConstrainedFit](
    result_class: type[F],
    table: Table,
    space: Space,
    metadata: pd.DataFrame | None,
    formula: str,
    transform: str | None,
) -> F:
    frame, join_notes = join_metadata(table, metadata)
    frame = frame.rename(columns=str)
    design = ConstrainedDesign(build_design_matrix(formula, frame), space.row_masses)
    fitted, condition_count = space.q.rmatmat(design.regression.basis), design.conditions.shape[1]
    axes = compute_constrained_axes(space, design.conditions, fitted[:, condition_count:])
    axes, axis_notes = orient_axes(axes, table.columns, len(axes.singular))
    if not len(axes.singular):  # the table has inertia even if the predictors explain none
        axes = axes._replace(total_inertia=space.total_inertia)
        axis_notes = ["There are no constrained axes; residual_scores() shows what is left."]
    return result_class(
        table=table,
        notes=(*table.notes, *join_notes, *describe_design(design), *axis_notes),
        axes=axes,
        transformation=transform,
        space=space,
        formula=formula,
        metadata=frame,
        design=design,
        conditional_inertia=float((fitted[:, :condition_count] ** 2).sum()),
        constrained_inertia=float(axes.singular @ axes.singular),
    )
