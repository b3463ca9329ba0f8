"""The public functions `unidiff` and `loglinear`, and the fit of any layered model."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.data import TableLike
from ordinate.data.labels import get_argument_indices
from ordinate.data.sample_size import UNKNOWN_SAMPLE_SIZE
from ordinate.engines.joint.search import SearchOptions, SearchResult
from ordinate.engines.joint.settings import MAX_ITERATIONS
from ordinate.exceptions import TableError
from ordinate.methods.rc.arguments import (
    RCPenalty,
    RCWeights,
    parse_penalty,
    parse_search_options,
    parse_weights,
)
from ordinate.methods.rc.layered.estimates import choose_reference
from ordinate.methods.rc.layered.layout import LayerLayout, Layers, build_layer_layout
from ordinate.methods.rc.layered.result import AssociationFit
from ordinate.methods.rc.layered.search import fit_structure
from ordinate.methods.rc.layered.structure import ModelName, ModelStructure
from ordinate.methods.rc.layout import PAIRED_BY_INDEX, is_paired_by_index
from ordinate.notes import Note, emit_warning
from ordinate.results.calls import record_call

type LoglinearModel = Literal[
    "independence",
    "quasi_independence",
    "symmetry",
    "quasi_symmetry",
    "uniform_association",
    "constant_association",
]


@record_call
def unidiff(
    layers: Layers,
    *,
    diagonal: bool = False,
    weights: RCWeights | None = "marginal",
    penalty: RCPenalty = "auto",
    starts: int | None = None,
    max_iterations: int = MAX_ITERATIONS,
    seed: int = 0,
) -> AssociationFit:
    """Fit the log-multiplicative layer effect model (Xie 1992; Erikson and Goldthorpe 1992).

        log(expected count) = margins of the layer + layer coefficient * interaction

    Every layer has the same pattern of odds ratios, with a strength of its own.

    Parameters
    ----------
    layers : mapping of name to TableLike
        As `read_layers` returns. Rows and columns are matched by label.
    diagonal : bool, default False
        Fit the diagonal of each layer exactly, so that the coefficients describe only the movers.
    weights, penalty, starts, max_iterations, seed
        As in `rc`. Marginal weights are those of the pooled layers.

    Returns
    -------
    AssociationFit
        With `layer_coefficients`, `association` and `interaction`.

    Raises
    ------
    TableError
        If `layers` is not a mapping of 2 or more valid tables, or an argument is invalid.
    """
    if not isinstance(layers, Mapping):
        raise TableError(
            f"`layers` must be a dict of tables; got a {type(layers).__name__}. Use read_layers."
        )
    structure = ModelStructure(
        build_layer_layout(layers, parse_weights(weights)), "unidiff", diagonal
    )
    options = parse_search_options(starts, max_iterations, seed)
    return fit_layered_model(structure, parse_penalty(penalty), options)


@record_call
def loglinear(
    table: TableLike | Layers,
    model: LoglinearModel = "independence",
    *,
    diagonal: bool = False,
    scores: Mapping[Any, float] | pd.Series | None = None,
    weights: RCWeights | None = "marginal",
) -> AssociationFit:
    """Fit one of the standard log-linear models of a square or layered table.

    Parameters
    ----------
    table : TableLike, or mapping of name to TableLike
    model : str, default "independence"
        "independence", "quasi_independence" (with a fitted diagonal), "symmetry",
        "quasi_symmetry", "uniform_association" or "constant_association". Layers share the
        interaction of quasi-symmetry and of constant association; all else is fitted by layer.
    diagonal : bool, default False
        Fit the diagonal of each layer exactly.
    scores : mapping or Series, optional
        For uniform association, the score of each class. By default 1, 2, ... in the table's order.
    weights : {"marginal", "uniform", "none"}, default "marginal"
        The weights that centre the interaction.

    Returns
    -------
    AssociationFit

    Raises
    ------
    TableError
        If the table or an argument is invalid, or a square model meets unmatched labels.
    """
    check_choice("model", model, get_args(LoglinearModel.__value__))
    if scores is not None and model != "uniform_association":
        raise TableError(f"scores= needs model='uniform_association'; got model={model!r}.")
    layout = build_layer_layout(table, parse_weights(weights))
    name: ModelName = "independence" if model == "quasi_independence" else model
    fixed = make_fixed_scores(layout, scores) if name == "uniform_association" else None
    structure = ModelStructure(layout, name, diagonal or name != model, fixed_scores=fixed)
    return fit_layered_model(structure, 0.0, SearchOptions())


def fit_layered_model(
    structure: ModelStructure, penalty: float | None, options: SearchOptions
) -> AssociationFit:
    layout = structure.layout
    check_choice("diagonal", structure.has_diagonal, (False, True))
    if structure.n_axes > (limit := min(len(layout.rows), len(layout.columns)) - 1):
        raise TableError(
            f"`n_axes` must be at most {limit} for this table; got {structure.n_axes}."
        )
    estimate, penalties = fit_structure(structure, penalty, options)
    notes = [*layout.generate_notes(), *_describe_structure(structure)]
    notes += _describe_estimate(structure, estimate, options.max_iterations)
    model = structure.model
    deviance = model.compute_deviance(estimate.run.params)
    return AssociationFit(
        notes=tuple(notes),
        deviance=deviance if deviance > model.rounding_error else 0.0,
        structure=structure,
        estimate=estimate,
        penalties=penalties,
        reference=choose_reference(structure, estimate.run.params),
    )


def make_fixed_scores(
    layout: LayerLayout, scores: Mapping[Any, float] | pd.Series | None
) -> tuple[Array, Array]:
    """Return the scores of uniform association. A class on both sides has one score."""
    rows, columns = layout.rows.map(str), layout.columns.map(str)
    if scores is None:
        order = rows if columns.isin(rows).all() else columns
        indices = order.get_indexer(rows), order.get_indexer(columns)
        is_shared = min(side.min() for side in indices) >= 0
        row_scores, column_scores = (
            indices if is_shared else map(np.arange, (len(rows), len(columns)))
        )
        return row_scores + 1.0, column_scores + 1.0
    given = pd.to_numeric(pd.Series(scores), errors="coerce")
    if not np.isfinite(given).all():
        raise TableError(f"`scores` must map each class to a finite number; got {scores!r}.")
    values = given.to_numpy(float)
    return (
        values[get_argument_indices("scores", rows, given.index)],
        values[get_argument_indices("scores", columns, given.index)],
    )


def _describe_structure(structure: ModelStructure) -> Iterator[str]:
    layout = structure.layout
    if layout.sample_size is None:
        yield UNKNOWN_SAMPLE_SIZE
    is_paired = structure.has_diagonal or structure.name in ("symmetry", "quasi_symmetry")
    if is_paired and is_paired_by_index(layout.rows, layout.columns):
        yield PAIRED_BY_INDEX
    if structure.fixed_scores is not None:
        rows, columns = (
            ", ".join(f"{label} {score:g}" for label, score in zip(labels, scores, strict=True))
            for labels, scores in zip(
                (layout.rows, layout.columns), structure.fixed_scores, strict=True
            )
        )
        yield f"The fixed scores are {rows}{f', and for columns {columns}' * (rows != columns)}."
    if len(empty := np.argwhere(structure.modelled & ~structure.diagonal & ~structure.observed)):
        yield (
            f"A parameter with no counts fits {format_count(len(empty), 'cell')} as exactly 0: "
            f"{_format_cells(layout, empty)}. The association leaves them out; the df do not."
        )


def _describe_estimate(
    structure: ModelStructure, estimate: SearchResult[Array], max_iterations: int
) -> Iterator[str]:
    cause = ""
    if len(estimate.diverged_cells):
        cause = (
            f": the estimate diverges in {_format_cells(structure.layout, estimate.diverged_cells)}"
        )
    absent = f"No finite maximum-likelihood estimate was found{cause}."
    if estimate.penalty:
        label = (
            f"The fit is penalized (penalty={estimate.penalty:.3g}), which shrinks the association."
        )
        yield Note(f"{absent} {label}" if cause else label, "penalized")
    if estimate.run.status == "diverged":
        yield emit_warning(f"{absent} The fitted values are near their limits.")
    elif estimate.run.status == "stopped":
        yield emit_warning(
            f"The fit has not converged (max_iterations={max_iterations}). Raise that, or set "
            "penalty=."
        )


def _format_cells(layout: LayerLayout, cells: Array) -> str:
    names = [
        f"({layout.rows[row]}, {layout.columns[column]})"
        + f" of layer {layout.layers[layer]}" * layout.is_layered
        for layer, row, column in cells.tolist()
    ]
    return format_list(names, 4)
