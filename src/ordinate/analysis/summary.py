"""The last step of `analyze`: positions, their meaning and the text, from the selected fit."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate.analysis import summary_text as text
from ordinate.analysis.advice import format_advice, has_only_uneven_totals
from ordinate.analysis.associations import compute_associations, find_defining_columns
from ordinate.analysis.comparison import Candidate
from ordinate.analysis.projection import compute_positions, project_all_rows
from ordinate.analysis.selection import MethodChoice
from ordinate.data.labels import get_label_indices
from ordinate.data.naming import get_nouns
from ordinate.data.variables import convert_to_numbers, is_factor
from ordinate.diagnosis import Diagnosis
from ordinate.diagnosis.estimate import StructureEstimate
from ordinate.exceptions import TableError
from ordinate.results.ordination import Ordination, RowScoresLike, compute_alignment_signs

type Reference = RowScoresLike | str | int


class AnalysisState(NamedTuple):
    """All that was estimated and selected. The rest of an `Analysis` follows from it."""

    estimate: StructureEstimate
    diagnosis: Diagnosis
    fits: Mapping[str, Ordination]
    candidates: Mapping[str, Candidate]
    choice: MethodChoice

    @property
    def axes(self) -> tuple[int, ...]:
        return self.candidates[self.choice.method].axes

    def align_gradients(self, reference: Reference) -> AnalysisState:
        """Return the state with the selected fit's axes reversed where they oppose `reference`."""
        method, indices = self.choice.method, np.array(self.axes, int) - 1
        scores = project_all_rows(self.estimate, self.fits[method])
        signs = np.ones(scores.shape[1])
        if len(indices):
            gradients = scores.iloc[:, indices]
            target = _resolve_reference(reference, self.estimate.options.metadata, gradients)
            signs[indices] = compute_alignment_signs(gradients, target)
            if self.estimate.options.constraints is not None and signs[0] < 0:
                raise TableError(
                    "The reference runs against constraints=, which fix the direction of the "
                    "gradient. Use only one of the two."
                )
        return self._replace(fits={**self.fits, method: self.fits[method]._flip_axes(signs)})


def summarize_state(state: AnalysisState) -> dict[str, Any]:
    """Return the fields of `Analysis` that depend on the direction of the gradients."""
    estimate, diagnosis, fits, candidates, choice = state
    table, metadata, nouns = estimate.table, estimate.options.metadata, get_nouns(estimate.table)
    gradients, optima, order = compute_positions(estimate, fits[choice.method], state.axes)
    columns = find_defining_columns(table, gradients, optima)
    associations = compute_associations(metadata, gradients)
    paragraphs = [
        text.format_blocks(diagnosis, nouns),
        text.format_evidence(diagnosis, estimate.options.covariates, nouns),
        text.format_recommendation(choice, state.axes, diagnosis.n_gradients),
        text.format_axes(diagnosis, bool(estimate.subset.diagonal_excess), nouns),
        format_advice(estimate, candidates, choice.method),
    ]
    if diagnosis.n_gradients:
        noun = "gradient" if diagnosis.structure == "gradients" else "axis"
        paragraphs += text.format_meanings(
            table, list(gradients.columns), columns, associations, noun
        )
    if diagnosis.structure == "gradients":
        paragraphs.append(text.format_order(order, nouns))
    if has_uneven_totals := has_only_uneven_totals(estimate):
        totals = pd.DataFrame({"total": table.margins[0]})
        paragraphs.append(text.format_totals(compute_associations(metadata, totals)))
    return {
        "state": state,
        "headline": text.format_headline(diagnosis, has_uneven_totals, nouns),
        "paragraphs": tuple(filter(None, paragraphs)),
        "fits": fits,
        "gradients": gradients,
        "order": order,
        "optima": optima,
        "defining_columns": columns,
        "associations": associations,
    }


def _resolve_reference(
    reference: Reference, metadata: pd.DataFrame | None, gradients: pd.DataFrame
) -> RowScoresLike:
    """Convert the name of a variable, or the id of the first row, to values by row id."""
    if not isinstance(reference, str | int):
        return reference
    if metadata is not None and reference in metadata.columns:
        values = metadata[reference].dropna()
        if is_factor(values):
            raise TableError(f"reference={reference!r} must hold numbers or dates, not categories.")
        return pd.Series(convert_to_numbers(reference, values), values.index)
    index = get_label_indices(pd.Index([reference]), gradients.index)[0]
    if index < 0:
        variables = "" if metadata is None else f" ({format_list(metadata.columns)})"
        raise TableError(
            f"reference={reference!r} is neither a column of the metadata{variables} nor a row id."
        )
    x = gradients.iloc[:, 0]
    return x if x.iloc[index] <= x.median() else -x
