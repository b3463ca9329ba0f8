"""Principal coordinates analysis."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.linalg import eigvalsh

from ordinate._typing import Array
from ordinate._validation import check_choice, check_integer
from ordinate.data.distance_matrix import DistancesLike
from ordinate.engines.distance.gower import GowerMatrix
from ordinate.engines.distance.metrics import MetricName
from ordinate.engines.distance.pcoa import (
    ZERO_TOLERANCE,
    compute_cailliez_constant,
    compute_leading_eigenpairs,
    compute_negative_extreme,
)
from ordinate.engines.linalg import Axes
from ordinate.engines.transforms import CountTransformName
from ordinate.methods.classical.eigen import orient_axes
from ordinate.methods.distance.distances import check_row_count, resolve_distances
from ordinate.methods.distance.result import (
    DistanceOrdination,
    TableDistanceOrdination,
    describe_distances,
)
from ordinate.results.axes import make_axis_series
from ordinate.results.calls import record_call
from ordinate.results.exports import Spectrum

type Correction = Literal["lingoes", "cailliez"]

_MAX_SPECTRUM_ROWS = 10_000
_MAX_SUMMARY_SPECTRUM_ROWS = 1_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PCoAFit(DistanceOrdination):
    """The result of `pcoa`. Each axis's sum of squares is its eigenvalue.

    Attributes
    ----------
    distances : DistanceMatrix
        Before any correction.
    total_inertia : float
        The trace of Gower's matrix: the sum of all eigenvalues, the negative ones included.
    correction : str or None
    correction_constant : float
        The c of sqrt(d^2 + 2c) for "lingoes", or of d + c for "cailliez"; otherwise 0.
    """

    method = "pcoa"

    total_inertia: float
    correction: Correction | None
    correction_constant: float

    @property
    def eigenvalues(self) -> pd.Series:
        """The leading positive eigenvalues of Gower's centred matrix."""
        return make_axis_series((self.points**2).sum(axis=0), "eigenvalue")

    @property
    def explained(self) -> pd.Series:
        """Each eigenvalue over `total_inertia`. With negative eigenvalues, the sum can exceed 1."""
        return (self.eigenvalues / self.total_inertia).rename("explained")

    @cached_property
    def smallest_eigenvalue(self) -> float:
        """The most negative eigenvalue before any correction; 0 for Euclidean distances."""
        return compute_negative_extreme(GowerMatrix(self.distances.condensed))

    @cached_property
    def negative_eigenvalues(self) -> Array:
        """All negative eigenvalues before any correction, ascending. For up to 10,000 rows."""
        remedy = "call numpy.linalg.eigvalsh; smallest_eigenvalue works at any size"
        check_row_count(len(self.points), "negative_eigenvalues", _MAX_SPECTRUM_ROWS, 32, remedy)
        gower = GowerMatrix(self.distances.condensed)
        values = eigvalsh(gower.to_dense().T, overwrite_a=True)
        return np.asarray(values[values < -ZERO_TOLERANCE * gower.trace])

    def summary(self) -> str:
        lines = [
            f"Principal coordinates analysis of {describe_distances(self.distances)}",
            f"Total inertia {self.total_inertia:.6g}",
        ]
        if self.points.size:
            table = {
                "eigenvalue": self.eigenvalues.map("{:.4g}".format),
                "share of total inertia": self.explained.map("{:.2%}".format),
            }
            lines += [pd.DataFrame(table).T.to_string(), self._format_negative_eigenvalues()]
        return "\n".join(lines)

    def _format_negative_eigenvalues(self) -> str:
        if self.correction_constant:
            constant = f"{self.correction_constant:.6g}"
            return (
                f"correction={self.correction!r}, c = {constant}, removed the negative eigenvalues."
            )
        if not (smallest := self.smallest_eigenvalue):
            return "There are no negative eigenvalues."
        text = f"The most negative eigenvalue is {smallest:.4g}"
        if len(self.points) <= _MAX_SUMMARY_SPECTRUM_ROWS:
            negative = self.negative_eigenvalues
            text += f"; there are {len(negative):,}, and they sum to {negative.sum():.4g}"
        if (is_smaller := self.eigenvalues < -smallest).any():
            text += (
                f". From axis {is_smaller.argmax() + 1} on, an axis is smaller than that distortion"
            )
        return text + "."

    def _get_eigenvalues(self) -> Spectrum:
        return self.eigenvalues, self.explained

    def _project_distances(self, distances: Array) -> Array:
        """Gower's (1968) formula. A row at distance 0 from a fitted row is that row."""
        arguments = self.correction, self.correction_constant
        diagonal = GowerMatrix(_correct(self.distances.condensed, *arguments)).diagonal
        squares = np.where(distances > 0, _correct(distances, *arguments), 0) ** 2
        return np.asarray((diagonal - squares) @ self.points / (2 * self.eigenvalues.to_numpy()))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TablePCoAFit(PCoAFit, TableDistanceOrdination):
    """A `PCoAFit` whose table is known, with `column_scores` and `transform`."""


@record_call
def pcoa(
    data: DistancesLike,
    n_axes: int = 4,
    metric: MetricName | None = None,
    transform: CountTransformName | None = None,
    *,
    correction: Correction | None = None,
) -> PCoAFit:
    """Find the axes that best keep the distances between rows, as vegan's `wcmdscale` does.

    The leading axes are exact. A distance that saturates, such as Bray-Curtis, bends one long
    gradient into a horseshoe; `diagnose` detects that.

    Parameters
    ----------
    data : table-like, DistanceMatrix, skbio.DistanceMatrix or square DataFrame
        A table may have up to 30,000 rows.
    n_axes : int, default 4
        The maximum number of axes.
    metric, transform : str, optional
        For a table, as in `compute_distances`. By default, Bray-Curtis distances of the cells.
    correction : {"lingoes", "cailliez"}, optional
        Remove negative eigenvalues, by adding a constant to the squared or the plain distances.

    Returns
    -------
    PCoAFit
        With `row_scores`, `eigenvalues`, `explained`, `negative_eigenvalues` and `project`. If the
        table is known, also `column_scores` and `transform`.

    Raises
    ------
    TableError
        If an argument is invalid, or `compute_distances` or `as_distances` refuses `data`.
    """
    check_integer("n_axes", n_axes)
    check_choice("correction", correction, (None, "lingoes", "cailliez"))
    distances = resolve_distances(data, metric, transform)
    constant = 0.0
    if correction == "lingoes":
        constant = abs(compute_negative_extreme(GowerMatrix(distances.condensed)))
    elif correction == "cailliez":
        constant = compute_cailliez_constant(distances.condensed)
    gower = GowerMatrix(_correct(distances.condensed, correction, constant))
    values, vectors = compute_leading_eigenpairs(gower.matmat, gower.size, n_axes)
    is_positive = values > ZERO_TOLERANCE * gower.trace
    vectors = vectors[:, is_positive]
    axes = Axes(np.sqrt(values[is_positive]), vectors, vectors, gower.trace)
    axes, notes = orient_axes(axes, distances.rows, n_axes)
    fields: dict[str, Any] = {
        "notes": (*distances.notes, *notes),
        "distances": distances,
        "points": axes.rows * axes.singular,
        "total_inertia": gower.trace,
        "correction": correction,
        "correction_constant": constant,
    }
    table = distances.table
    return PCoAFit(**fields) if table is None else TablePCoAFit(table=table, **fields)


def _correct(distances: Array, correction: Correction | None, constant: float) -> Array:
    if not constant:
        return distances
    if correction == "cailliez":
        return distances + constant
    return np.asarray(np.hypot(distances, np.sqrt(2 * constant)))
