"""Principal component analysis."""

from dataclasses import dataclass

from ordinate._validation import check_integer
from ordinate.data import TableLike, validate_table
from ordinate.data.labels import Labels
from ordinate.engines.transforms import TransformName, check_transform
from ordinate.methods.classical.eigen import make_euclidean_space, orient_axes
from ordinate.methods.classical.scalings import PCA_SCALINGS
from ordinate.methods.classical.unconstrained import UnconstrainedFit, split_table
from ordinate.results.calls import record_call


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PCAFit(UnconstrainedFit):
    """The result of `pca`. By default rows are the usual scores and columns are unit loadings."""

    method = "pca"
    title = "Principal component analysis"
    scalings = PCA_SCALINGS

    scale: bool

    def _format_details(self) -> list[str]:
        kind = "with columns at unit variance" if self.scale else "the sum of the column variances"
        return [f"Total inertia {self.total_inertia:.6g}, {kind}"]


@record_call
def pca(
    table: TableLike,
    n_axes: int = 4,
    scale: bool = False,
    transform: TransformName | None = None,
    *,
    supplementary_rows: Labels = (),
    supplementary_columns: Labels = (),
) -> PCAFit:
    """Fit principal components to the centred columns, as vegan's `rda(Y)` does.

    PCA suits columns that are monotonic along a gradient. With unimodal columns it distorts the
    gradient into a horseshoe, and `ca` or `unimodal` does better.

    Parameters
    ----------
    table : table-like of shape (n_rows, n_columns)
        A `Table`, DataFrame, NumPy or sparse array, AnnData or biom table.
    n_axes : int, default 4
        The maximum number of axes.
    scale : bool, default False
        Whether to give every column unit variance.
    transform : str, optional
        "log1p", "sqrt", "presence", "proportions", "hellinger", "chord", "wisconsin" or "clr"
        (centred log-ratios of 1 + y). Applied to the cells before the fit, and to new rows.
    supplementary_rows, supplementary_columns : labels, optional
        Excluded from the fit, then projected onto its axes.

    Returns
    -------
    PCAFit
        With `row_scores`, `column_scores`, `eigenvalues`, `explained` and `transform`.

    Raises
    ------
    TableError
        If an argument is invalid, or `table` has missing values, or negative ones with `transform`.
    """
    check_integer("n_axes", n_axes)
    check_transform(transform, counts=False)
    split = split_table(table, supplementary_rows, supplementary_columns)
    active = validate_table(split.active, counts=transform is not None, keep_empty_rows=True)
    space, space_notes = make_euclidean_space(active, transform, scale)
    axes, axis_notes = orient_axes(space.axes(n_axes), active.columns, n_axes)
    notes = (*active.notes, *space_notes, *axis_notes)
    fit = PCAFit(
        table=active, notes=notes, axes=axes, transformation=transform, space=space, scale=scale
    )
    return fit._add_supplementary(split)
