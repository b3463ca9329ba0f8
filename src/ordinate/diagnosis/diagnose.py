"""The public call."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate.data import Table, TableLike, as_table, join_metadata, validate_table
from ordinate.data.labels import check_comparable, get_label_indices
from ordinate.data.sample_size import scale_to_sample_size
from ordinate.diagnosis.assembly import build_diagnosis
from ordinate.diagnosis.estimate import (
    StudyOptions,
    attach_model,
    estimate_table_structure,
    suppress_fit_warnings,
)
from ordinate.diagnosis.result import Diagnosis
from ordinate.exceptions import TableError
from ordinate.io.formats.ordination import SkbioOrdination
from ordinate.methods.classical import ca, pca
from ordinate.notes import emit_warning
from ordinate.progress import ProgressOption, show_progress
from ordinate.results.calls import record_call
from ordinate.results.external import ExternalOrdination, read_ordination
from ordinate.results.gradient_estimate import GradientEstimate
from ordinate.results.ordination import Ordination

MAX_IMPORTED_AXES = 6  # a full PCoA has as many axes as rows


@record_call
def diagnose(
    table: TableLike,
    ordination: Ordination | GradientEstimate | SkbioOrdination | TableLike | None = None,
    *,
    metadata: pd.DataFrame | None = None,
    covariates: str | None = None,
    groups: str | None = None,
    progress: ProgressOption = None,
) -> Diagnosis:
    """Count the gradients of a table, and classify each axis as gradient, artefact or noise.

    Parameters
    ----------
    table
        Counts, cover or presences, of shape (n_rows, n_columns).
    ordination : optional
        A fit, an `Analysis`, scikit-bio's `OrdinationResults`, or a DataFrame of row scores from
        any program, indexed by row id. By default the first axes of PCA, CA and RC.
    metadata, covariates, groups : optional
        As in `analyze`.
    progress : optional
        By default, work that takes over two seconds shows a progress bar; False hides it. A
        function is called with a few words as each step begins.

    Returns
    -------
    Diagnosis

    Raises
    ------
    TableError
        If a cell is negative, or `ordination` does not match the table's rows.
    """
    input_table = as_table(table)
    valid = scale_to_sample_size(validate_table(input_table))
    given = {} if ordination is None else _convert_ordination(ordination, input_table)
    notes: tuple[str, ...] = ()
    if covariates is not None or groups is not None:
        metadata, notes = join_metadata(valid, metadata)
    options = StudyOptions(metadata if covariates or groups else None, covariates, groups)
    with show_progress("", progress) as stage, suppress_fit_warnings():
        stage.report("Counting gradients")
        estimate, _ = estimate_table_structure(valid, options)
        stage.report("Fitting the models")
        estimate = attach_model(estimate)
        if not given:
            count = estimate.dimensions.n_gradients
            n_axes = 3 if estimate.model is None else min(max(count, 2), 3)
            given = {"pca": pca(valid), "ca": ca(valid), "rc": estimate.fit_rc(n_axes)}
        diagnosis = build_diagnosis(estimate, given)
    if isinstance(scores := given.get("external"), pd.DataFrame):
        notes += tuple(_describe_unmatched(scores, valid))
    return replace(diagnosis, notes=(*diagnosis.notes, *notes))


def _convert_ordination(
    source: Ordination | GradientEstimate | SkbioOrdination | TableLike, table: Table
) -> dict[str, Ordination | pd.DataFrame]:
    """Return `source` by the name of its method. A bare array has the table's rows in order."""
    if isinstance(source, SkbioOrdination) and not isinstance(source, pd.DataFrame | pd.Series):
        source = read_ordination(source)
    if isinstance(source, ExternalOrdination):
        source = source.row_scores.iloc[:, :MAX_IMPORTED_AXES]
    if isinstance(source, Ordination):
        return {source.method: source}
    if isinstance(source, GradientEstimate):
        return {"external": source.gradients}
    if isinstance(source, np.ndarray | list):
        if len(source) != len(table.rows):
            raise TableError(
                f"`ordination` has {format_count(len(source), 'row')}, but the table has "
                f"{len(table.rows):,}. Give one for each, or a DataFrame indexed by the row ids."
            )
        source = pd.DataFrame(source, table.rows)
    scores = as_table(source.to_frame() if isinstance(source, pd.Series) else source)
    check_comparable({"the scores": scores.rows, "the table": table.rows})
    return {"external": scores.to_frame()}


def _describe_unmatched(scores: pd.DataFrame, table: Table) -> Iterator[str]:
    if len(missing := table.rows[get_label_indices(table.rows, scores.index) < 0]):
        rows = format_count(len(missing), "row")
        yield emit_warning(f"The scores lack {rows} of the table: {format_list(missing)}.")
    if len(unused := scores.index[get_label_indices(scores.index, table.rows) < 0]):
        ids = format_count(len(unused), "id")
        yield f"Unused: {ids} of the scores with no row to match: {format_list(unused)}."
