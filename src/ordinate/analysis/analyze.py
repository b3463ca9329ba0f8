"""The public call, as one forward pass: estimate, fit, classify, select and summarize."""

import pandas as pd

from ordinate.analysis import comparison, selection
from ordinate.analysis.result import Analysis
from ordinate.analysis.summary import AnalysisState, Reference, summarize_state
from ordinate.data import TableLike, join_metadata, validate_table
from ordinate.data.sample_size import scale_to_sample_size
from ordinate.diagnosis.assembly import build_diagnosis
from ordinate.diagnosis.estimate import (
    StudyOptions,
    attach_model,
    estimate_table_structure,
    suppress_fit_warnings,
)
from ordinate.methods.order_constraints import Constraints
from ordinate.notes import emit_warning, has_code
from ordinate.progress import ProgressOption, show_progress
from ordinate.results.calls import record_call
from ordinate.results.protocols import LikelihoodModel

_MODEL_NOTE_CODES = ("constraints", "contradicted_constraints")


@record_call
def analyze(
    table: TableLike,
    metadata: pd.DataFrame | None = None,
    *,
    covariates: str | None = None,
    groups: str | None = None,
    constraints: Constraints | None = None,
    align: Reference | None = None,
    progress: ProgressOption = None,
) -> Analysis:
    """Find the gradients of a table, say which axes are real, and recommend a method.

    Parameters
    ----------
    table
        Counts, cover or presences, of shape (n_rows, n_columns).
    metadata : optional
        A DataFrame indexed by row id; by default any that came with the table. Unless the next
        four arguments name its columns, it only helps to interpret the gradients.
    covariates : optional
        A formula of effects to remove, such as "batch + region". The gradients are those that
        remain.
    groups : optional
        The metadata column whose levels are the independent units, such as plots or subjects.
    constraints : optional
        Pairs of row ids (earlier, later), a file of them, or a metadata column that orders the
        rows. The first gradient obeys them.
    align : optional
        Sets the direction of the gradients, as `Analysis.aligned` does.
    progress : optional
        By default, work that takes over two seconds shows a progress bar; False hides it. A
        function is called with a few words as each step begins.

    Returns
    -------
    Analysis
        Print it for the verdict in words. Its `gradients` are the rows' positions.

    Raises
    ------
    TableError
        If a cell is negative, or an argument does not match the table or the metadata.
    """
    valid, notes = scale_to_sample_size(validate_table(table)), list[str]()
    if any(x is not None for x in (metadata, valid.row_metadata, covariates, groups)):
        metadata, join_notes = join_metadata(valid, metadata)
        notes += join_notes
    with show_progress("", progress) as stage, suppress_fit_warnings():
        options = StudyOptions(metadata, covariates, groups, constraints)
        stage.report("Counting gradients")
        estimate, sample = estimate_table_structure(valid, options)
        stage.report("Fitting the unimodal model")
        estimate = attach_model(estimate)
        stage.report("Fitting the classical methods")
        fits = comparison.fit_classical_methods(estimate)
        stage.report("Fitting the RC model")
        links = None
        if estimate.model is None:
            fits["rc"] = (links := selection.compare_links(estimate)).fit
            notes.append("The rows were read as classes, so the unimodal model was not fitted.")
        else:
            fits |= {"rc": estimate.fit_rc(estimate.model.n_axes), "unimodal": estimate.model}
            notes += (n for n in estimate.model.notes for c in _MODEL_NOTE_CODES if has_code(n, c))
        stage.report("Classifying the axes")
        diagnosis = build_diagnosis(estimate, fits)
        stage.report("Comparing the methods")
        candidates = comparison.score_candidates(estimate, sample, fits, diagnosis)
        choice = selection.select_method(estimate, candidates, links)
        stage.report("Placing the rows")
        state = AnalysisState(estimate, diagnosis, fits, candidates, choice)
        fields = summarize_state(state if align is None else state.align_gradients(align))
    if isinstance(fit := fits[choice.method], LikelihoodModel) and not fit.converged:
        text = "The recommended model did not converge, so its positions may be inaccurate."
        notes.append(emit_warning(text))
    return Analysis(
        table=valid,
        metadata=metadata,
        method=choice.method,
        method_axes=state.axes,
        reason=choice.reason,
        diagnosis=diagnosis,
        comparison=comparison.make_comparison_frame(candidates, choice.method),
        notes=(*diagnosis.notes, *notes),
        **fields,
    )
