"""A table or distances as the response of a regression, joined to the metadata."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self, cast

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.data import Table, TableLike, join_metadata, validate_table
from ordinate.data.distance_matrix import DistanceMatrix, DistancesLike, is_distance_matrix
from ordinate.engines.distance.metrics import MetricName
from ordinate.engines.linalg.spaces import Space
from ordinate.engines.statistics.inertia_forms import DistanceForm, InertiaForm, TableForm
from ordinate.engines.statistics.permutations import PermutationScheme
from ordinate.engines.transforms import CountTransformName, TransformName, check_transform
from ordinate.exceptions import TableError
from ordinate.formula import build_design_matrix
from ordinate.formula.design_matrix import FormulaEncoder
from ordinate.formula.parser import Formula, Term
from ordinate.methods.classical.eigen import make_euclidean_space, make_profile_space
from ordinate.methods.constrained.anova import compute_adjusted_r2, compute_anova_table
from ordinate.methods.constrained.design import ConstrainedDesign, Hypothesis
from ordinate.methods.distance import resolve_distances
from ordinate.methods.permutation_options import PermutationOptions

type ConstrainedMethod = Literal["rda", "cca", "dbrda"]


@dataclass(frozen=True, eq=False)
class Response:
    """The response of `method`, with `metadata` in the order of its rows."""

    method: ConstrainedMethod
    form: InertiaForm
    metadata: pd.DataFrame
    order: Array  # row indices, invariant to the input order
    notes: tuple[str, ...]

    @classmethod
    def from_distances(cls, distances: DistanceMatrix, metadata: pd.DataFrame | None) -> Self:
        rows = distances.rows
        table = distances.table or Table(np.ones((len(rows), 1)), rows, pd.Index([""]))
        frame, notes = join_metadata(table, metadata)
        form = DistanceForm(distances.condensed)
        if not form.total_inertia:
            raise TableError("All distances are 0, so there is no variation to explain.")
        order = compute_label_order(rows)
        return cls("dbrda", form, frame.rename(columns=str), order, (*distances.notes, *notes))

    def build_design(self, formula: str) -> ConstrainedDesign:
        return ConstrainedDesign(build_design_matrix(formula, self.metadata), self.form.row_masses)

    def encode_terms(
        self, encoder: FormulaEncoder, conditions: list[Term], terms: list[Term]
    ) -> ConstrainedDesign:
        """Return the design of other terms in the variables that `encoder` knows."""
        matrix = replace(encoder, formula=Formula(conditions, terms)).encode(self.metadata)
        return ConstrainedDesign(matrix, self.form.row_masses)

    def make_scheme(self, options: PermutationOptions) -> PermutationScheme:
        return options.make_scheme(self.metadata, self.order)

    def compute_adjusted_r2(self, design: ConstrainedDesign) -> float:
        return compute_adjusted_r2(self.form, design, self.order)

    def test(
        self,
        design: ConstrainedDesign,
        hypotheses: Iterable[Hypothesis],
        options: PermutationOptions,
        scheme: PermutationScheme,
    ) -> pd.DataFrame:
        return compute_anova_table(self.form, design, self.metadata, hypotheses, options, scheme)


def compute_label_order(rows: pd.Index) -> Array:
    """Return the canonical order for distances, whose last digits depend on the input order."""
    return np.asarray(rows.to_numpy(str).argsort())


def prepare_table(
    table: TableLike, method: ConstrainedMethod, transform: str | None, scale: bool = False
) -> tuple[Table, Space]:
    """Validate `table`, and return it with the space of CCA or RDA."""
    check_transform(transform, counts=method == "cca")
    if method == "cca":
        table = validate_table(table)
        return table, make_profile_space(table, transform)
    table = validate_table(table, counts=transform is not None, keep_empty_rows=True)
    space, notes = make_euclidean_space(table, transform, scale)
    return table.with_notes(*notes), space


def resolve_response(
    data: DistancesLike,
    metadata: pd.DataFrame | None,
    method: ConstrainedMethod | None,
    metric: MetricName | None,
    transform: TransformName | None,
) -> tuple[Response, Table | DistanceMatrix]:
    """Return the response, and its validated data. Distances or a `metric` imply dbRDA."""
    uses_distances = metric is not None or is_distance_matrix(data)
    method = method or ("dbrda" if uses_distances else "rda")
    check_choice("method", method, ("rda", "cca", "dbrda"))
    if method == "dbrda":
        distances = resolve_distances(data, metric, cast("CountTransformName | None", transform))
        return Response.from_distances(distances, metadata), distances
    if uses_distances:
        raise TableError(
            f"method={method!r} needs a table and no `metric`. For distances, use method='dbrda'."
        )
    table, space = prepare_table(cast("TableLike", data), method, transform)
    if not space.total_inertia:
        raise TableError("The rows do not differ, so there is no variation to explain.")
    frame, notes = join_metadata(table, metadata)
    order, notes = table.compute_canonical_order()[0], (*table.notes, *notes)
    return Response(method, TableForm(space), frame.rename(columns=str), order, notes), table
