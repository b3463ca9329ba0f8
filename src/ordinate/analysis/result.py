"""The result of `analyze`."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.analysis.projection import project_all_rows
from ordinate.analysis.summary import AnalysisState, Reference, summarize_state
from ordinate.diagnosis import Diagnosis
from ordinate.diagnosis.estimate import suppress_fit_warnings
from ordinate.diagnosis.evidence import Strength, StructureName
from ordinate.diagnosis.subset import AnalysisSubset
from ordinate.results.calls import record_call
from ordinate.results.gradient_estimate import GradientEstimate
from ordinate.results.ordination import TableOrdination
from ordinate.results.serialization import encode_frame

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis(GradientEstimate):
    """The verdict on a table, and its evidence.

    Frames name the gradients `axis1`, `axis2`, ..., strongest first. There is always an `axis1`;
    with no gradient it is only the strongest pattern in the noise.

    Attributes
    ----------
    table : Table
        What was analysed, less any empty rows and columns.
    metadata : DataFrame or None
        In the order of the table's rows.
    headline, paragraphs : str, tuple of str
        The verdict in one sentence, and the rest of it.
    method, method_axes, reason : str, tuple of int, str
        The method to use (a key of `fits`), its axes that `gradients` holds, and why.
    diagnosis : Diagnosis
        The structure, its evidence, and the verdict on each axis.
    comparison : DataFrame
        One row for each method.

        - axes: those that were scored, as text such as "1, 3".
        - explained: the mean proportion of a column's variance that smooth curves along those axes
          explain. The axes are refitted to the other half of the columns, except in a
          cross-classification.
        - agreement: |Spearman's rho| between its first gradient and the recommended one.
        - recommended: True in one row.
    fits : mapping of str to fit
        "pca", "ca", "dca" and "rc"; for a table of sites also "ca_sqrt", "pca_hellinger", "pcoa"
        and "unimodal". The fits of a large table are of a sample: see `row_scores`.
    gradients : DataFrame of shape (n_rows, n_gradients)
        The position of every row, by the recommended method.
    order : DataFrame
        The rows, sorted along `axis1` within each `block`: `rank` from 1 and `position`, with the
        95% intervals `rank_lower`, `rank_upper`, `lower` and `upper`.
    optima : DataFrame of shape (n_columns, n_gradients)
        Where each column is most abundant, on the scale of `gradients`.
    defining_columns : DataFrame
        The columns that vary most along each `gradient`, best first: `where` ("low", "middle" or
        "high"), `optimum`, the variance `explained`, and any column metadata.
    associations : DataFrame
        One row for each `gradient` and metadata `variable`, strongest first.

        - kind: "number" or "groups".
        - rho, strength: Spearman's rho for a number; its absolute value, or the rank eta of groups.
        - direction: "rises" or "falls" along the gradient; or the groups from low to high.
        - p_value: with Bonferroni's correction, for independent rows.
    notes : tuple of str
        What was set aside or chosen.
    """

    headline: str
    paragraphs: tuple[str, ...]
    method: str
    method_axes: tuple[int, ...]
    reason: str
    diagnosis: Diagnosis
    comparison: pd.DataFrame
    fits: Mapping[str, TableOrdination]
    order: pd.DataFrame
    optima: pd.DataFrame
    defining_columns: pd.DataFrame
    associations: pd.DataFrame
    state: AnalysisState

    @property
    def structure(self) -> StructureName:
        """One of "none", "gradients", "cycle" and "clusters"."""
        return self.diagnosis.structure

    @property
    def n_gradients(self) -> int:
        """The number of dimensions needed: 0 to 3, or 4 for "more than 3". A cycle needs 2."""
        return self.diagnosis.n_gradients

    @property
    def strength(self) -> Strength:
        """How likely the answer is to survive resampling: "strong", "moderate" or "weak"."""
        return self.diagnosis.strength

    @property
    def clusters(self) -> pd.Series | None:
        """Each row's cluster, from 1, or None unless `structure` is "clusters"."""
        return self.diagnosis.clusters

    @property
    def angles(self) -> pd.Series | None:
        """Each row's angle in degrees, or None unless `structure` is "cycle"."""
        return self.diagnosis.angles

    @property
    def subset(self) -> AnalysisSubset:
        """The part of the table to which the models were fitted."""
        return self.state.estimate.subset

    @record_call
    def aligned(self, reference: Reference) -> Self:
        """Return the analysis with its gradients reversed where they run against `reference`.

        Parameters
        ----------
        reference
            The name of a numeric or date column of the metadata, which then rises along the first
            gradient; the id of a row, which then lies in its first half; or a Series, DataFrame
            or fit, by row id.

        Raises
        ------
        TableError
            If `reference` is none of these, or runs against the analysis's `constraints`.
        """
        with suppress_fit_warnings():
            return replace(self, **summarize_state(self.state.align_gradients(reference)))

    def row_scores(self, method: str) -> pd.DataFrame:
        """Return all rows on the axes of `fits[method]`; another `method` raises `TableError`."""
        check_choice("method", method, self.fits)
        return project_all_rows(self.state.estimate, self.fits[method])

    def sorted_table(self) -> pd.DataFrame:
        """Return the table with its rows and columns in their order along the first gradient."""
        return self.table.take(*self.compute_sort_indices()).to_frame()

    def compute_sort_indices(self) -> tuple[Array, Array]:
        """Return the indices in `table` of the sorted rows and columns, block by block."""
        blocks = np.zeros(len(self.table.columns))
        for index, (_, columns) in enumerate(self.subset.components):
            blocks[columns] = index
        rows = self.table.rows.get_indexer(self.order.index)
        return rows, np.lexsort((self.optima["axis1"].to_numpy(), blocks))

    def summary(self) -> str:
        """Return the headline and the paragraphs."""
        return "\n\n".join(textwrap.fill(text, 100) for text in (self.headline, *self.paragraphs))

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict and its tables in plain types, for `json.dumps`. Ids are text."""
        by_row = {"clusters": self.clusters, "angles": self.angles}
        return {
            "format_version": FORMAT_VERSION,
            "n_rows": self.table.shape[0],
            "n_columns": self.table.shape[1],
            "structure": self.structure,
            "n_gradients": self.n_gradients,
            "strength": self.strength,
            "method": self.method,
            "method_axes": list(self.method_axes),
            "headline": self.headline,
            "paragraphs": list(self.paragraphs),
            "reason": self.reason,
            "notes": list(self.notes),
            "axes": encode_frame(self.diagnosis.axes),
            "steps": encode_frame(self.diagnosis.steps, "gradient"),
            "blocks": [
                {"rows": list(map(str, rows)), "columns": list(map(str, columns))}
                for rows, columns in self.diagnosis.blocks
            ],
            "comparison": encode_frame(self.comparison, "method"),
            "gradients": encode_frame(self.gradients, "row"),
            "order": encode_frame(self.order, "row"),
            "optima": encode_frame(self.optima, "column"),
            "defining_columns": encode_frame(self.defining_columns, "column"),
            "associations": encode_frame(self.associations),
        } | {k: v if v is None else encode_frame(v.to_frame(), "row") for k, v in by_row.items()}
