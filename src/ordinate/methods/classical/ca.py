"""Correspondence analysis."""

from collections.abc import Iterator
from dataclasses import dataclass

from ordinate._validation import check_integer
from ordinate.data import Table, TableLike, validate_table
from ordinate.data.labels import Labels
from ordinate.engines.linalg.spaces import Axes, Space
from ordinate.engines.statistics.dominance import find_dominant_rows
from ordinate.engines.transforms import CountTransformName, check_transform
from ordinate.methods.classical.eigen import compute_profile_axes, make_profile_space, orient_axes
from ordinate.methods.classical.scalings import CA_SCALINGS
from ordinate.methods.classical.unconstrained import UnconstrainedFit, split_table
from ordinate.notes import Note
from ordinate.results.calls import record_call


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CAFit(UnconstrainedFit):
    """The result of `ca`. By default each row is at the weighted average of its columns."""

    method = "ca"
    title = "Correspondence analysis"
    scalings = CA_SCALINGS


@record_call
def ca(
    table: TableLike,
    n_axes: int = 4,
    transform: CountTransformName | None = None,
    *,
    supplementary_rows: Labels = (),
    supplementary_columns: Labels = (),
) -> CAFit:
    """Fit correspondence analysis to a table of counts, as vegan's `cca(Y)` and R's `ca` do.

    CA orders rows and columns along a gradient to which columns respond unimodally. Its second
    axis is often only an arch of the first, which `diagnose` detects.

    Parameters
    ----------
    table : table-like of shape (n_rows, n_columns)
        A `Table`, DataFrame, NumPy or sparse array, AnnData or biom table.
    n_axes : int, default 4
        The maximum number of axes.
    transform : str, optional
        "log1p", "sqrt", "presence", "proportions", "hellinger", "chord" or "wisconsin".
        Applied to the cells before the fit, and to new rows.
    supplementary_rows, supplementary_columns : labels, optional
        Excluded from the fit, then projected onto its axes.

    Returns
    -------
    CAFit
        With `row_scores`, `column_scores`, `eigenvalues`, `explained` and `transform`.

    Raises
    ------
    TableError
        If an argument is invalid, or `table` has missing or negative values.
    """
    check_integer("n_axes", n_axes)
    check_transform(transform, counts=True)
    split = split_table(table, supplementary_rows, supplementary_columns)
    active = validate_table(split.active)
    space = make_profile_space(active, transform)
    axes, axis_notes = orient_axes(
        compute_profile_axes(space, active, n_axes), active.columns, n_axes
    )
    notes = (*active.notes, *axis_notes, *_describe_dominant_rows(active, space, axes))
    fit = CAFit(table=active, notes=notes, axes=axes, transformation=transform, space=space)
    return fit._add_supplementary(split)


def _describe_dominant_rows(table: Table, space: Space, axes: Axes) -> Iterator[Note]:
    """Yield a note for each axis of at least average inertia that one row dominates."""
    mean_inertia = axes.total_inertia / max(min(table.shape) - 1, 1)
    rows = space.row_masses[:, None] * axes.rows**2
    columns = space.column_masses[:, None] * axes.columns**2
    for axis, row, contribution, column in find_dominant_rows(rows, columns):
        if axes.singular[axis] ** 2 >= mean_inertia * (1 - 1e-9):
            label = str(table.rows[row])
            cause = "" if column is None else f", mainly through column {table.columns[column]}"
            text = (
                f"Row {label} alone makes {contribution:.1%} of axis {axis + 1}{cause}. To see the "
                f"axes of the other rows, pass supplementary_rows=[{label!r}]."
            )
            yield Note(text, "dominant_row", row=label, axis=axis + 1)
