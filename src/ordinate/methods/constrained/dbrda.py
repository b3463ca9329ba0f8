"""Distance-based redundancy analysis."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from ordinate._formatting import format_count
from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.data.distance_matrix import DistancesLike
from ordinate.engines.distance.metrics import MetricName
from ordinate.engines.distance.pcoa import ZERO_TOLERANCE
from ordinate.engines.statistics.inertia_forms import DistanceForm
from ordinate.engines.transforms import CountTransformName
from ordinate.exceptions import TableError
from ordinate.methods.constrained.anova import compute_explained_inertia
from ordinate.methods.constrained.model import ConstrainedModel, describe_design
from ordinate.methods.constrained.response import Response, compute_label_order
from ordinate.methods.distance import resolve_distances
from ordinate.methods.distance.result import (
    DistanceOrdination,
    TableDistanceOrdination,
    describe_distances,
)
from ordinate.results.axes import compute_axis_signs, make_axis_frame, make_axis_series
from ordinate.results.calls import record_call
from ordinate.results.exports import Spectrum


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DBRDAFit(DistanceOrdination, ConstrainedModel):
    """The result of `dbrda`. Rows are in principal coordinates, in the units of the distances.

    `eigenvalues` are the positive ones of Gower's matrix, projected on the predictors.
    """

    method = "dbrda"

    eigenvalues: pd.Series

    @cached_property
    def total_inertia(self) -> float:
        """The trace of Gower's matrix: the sum of all its eigenvalues, negative ones included."""
        return float(self.distances.condensed @ self.distances.condensed / len(self.points))

    @property
    def explained(self) -> pd.Series:
        """Each axis's proportion of the total inertia."""
        return (self.eigenvalues / self.total_inertia).rename("explained")

    def summary(self) -> str:
        title = f"Distance-based redundancy analysis of {describe_distances(self.distances)}"
        table = {
            "eigenvalue": self.eigenvalues.map("{:.4g}".format),
            "share of total inertia": self.explained.map("{:.2%}".format),
        }
        axes = [pd.DataFrame(table).T.to_string()] if self.points.size else []
        return "\n".join([title, *self._format_model(), *axes])

    def to_skbio(self) -> Any:
        """Return scikit-bio's `OrdinationResults`, with the arrows and the LC scores."""
        return self._add_constraints(super().to_skbio(), None)

    @property
    def _singular_values(self) -> Array:
        return np.asarray(np.sqrt(self.eigenvalues.to_numpy()))

    @property
    def _standard_wa_scores(self) -> Array:
        return np.asarray(self.points / self._singular_values)

    @property
    def _canonical_order(self) -> Array:
        return compute_label_order(self.distances.rows)

    def _make_form(self) -> DistanceForm:
        return DistanceForm(self.distances.condensed)

    def _scale_rows(self, standard: Array, scaling: str | None, labels: pd.Index) -> pd.DataFrame:
        """A scaling moves only the columns, so the rows and arrows are the same in each."""
        check_choice("scaling", scaling, (None, *TableDistanceOrdination.scalings))
        return make_axis_frame(standard * self._singular_values, labels)

    def _get_arrow_factors(self, scaling: str | None) -> Array:
        check_choice("scaling", scaling, (None, *TableDistanceOrdination.scalings))
        return np.asarray(np.sqrt(self.explained.to_numpy()))

    def _get_eigenvalues(self) -> Spectrum:
        return self.eigenvalues, self.explained

    def _project_distances(self, distances: Array) -> Array:
        """Gower's (1968) formula, with the LC scores as the eigenvectors."""
        if self.design.condition_count:
            raise TableError(
                "A dbRDA with Condition() cannot position new rows by their distances. "
                "Use predict(), which takes their metadata."
            )
        gower, axes = self._make_form().gower, self._standard_lc_scores / self._singular_values
        return np.asarray((gower.diagonal - distances**2) @ axes / 2)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableDBRDAFit(DBRDAFit, TableDistanceOrdination):
    """A `DBRDAFit` whose table is known, with `column_scores` and `transform`."""

    def to_skbio(self, scaling: str | None = None) -> Any:
        """Return scikit-bio's `OrdinationResults`, with the arrows and the LC scores."""
        return self._add_constraints(TableDistanceOrdination.to_skbio(self, scaling), scaling)


@record_call
def dbrda(
    data: DistancesLike,
    metadata: pd.DataFrame | None,
    formula: str,
    *,
    metric: MetricName | None = None,
    transform: CountTransformName | None = None,
) -> DBRDAFit:
    """Fit distance-based redundancy analysis (McArdle and Anderson 2001), as vegan's `dbrda` does.

    It is PCoA with axes that are linear in the predictors. Negative eigenvalues count towards
    the inertia and the tests, which therefore equal those of `permanova`.

    Parameters
    ----------
    data : table-like of shape (n_rows, n_columns), or DistanceMatrix
    metadata : DataFrame or None
        The predictors, matched to rows by id. None uses the table's own `row_metadata`.
    formula : str
        The right-hand side of an R formula, such as "pH * Use + log(Depth) + Condition(Block)".
    metric, transform : str, optional
        As in `compute_distances`, for a table. By default, Bray-Curtis of the cells as they are.

    Returns
    -------
    DBRDAFit
        With scores, `inertia`, `r2`, `arrows()`, `centroids()` and `anova()`. If the table is
        known, also `column_scores` and `transform`.

    Raises
    ------
    TableError
        If `data` or `formula` is invalid, or a predictor has missing values.
    """
    distances = resolve_distances(data, metric, transform)
    response = Response.from_distances(distances, metadata)
    design, gower = response.build_design(formula), cast("DistanceForm", response.form).gower
    products = gower.matmat(design.basis)
    products -= design.conditions @ (design.conditions.T @ products)
    values, vectors = np.linalg.eigh(design.basis.T @ products)
    positive = np.flatnonzero(values > ZERO_TOLERANCE * gower.trace)[::-1]
    points = products @ vectors[:, positive] / np.sqrt(values[positive])
    notes = [*response.notes, *describe_design(design)]
    if len(negative := values[values < -ZERO_TOLERANCE * gower.trace]):
        notes.append(
            f"The distances are not Euclidean: {format_count(len(negative), 'axis', 'axes')} with "
            f"negative eigenvalues (sum {negative.sum():.3g}) count in the inertia, without scores."
        )
    if not len(positive):
        notes.append("There are no constrained axes.")
    fields: dict[str, Any] = {
        "distances": distances,
        "points": points * compute_axis_signs(points, distances.rows),
        "eigenvalues": make_axis_series(values[positive], "eigenvalue"),
        "formula": formula,
        "metadata": response.metadata,
        "design": design,
        "conditional_inertia": compute_explained_inertia(response.form, design.conditions),
        "constrained_inertia": float(values.sum()),
        "notes": tuple(notes),
    }
    table = distances.table
    return DBRDAFit(**fields) if table is None else TableDBRDAFit(table=table, **fields)
