"""The argument `constraints`: pairs of rows of known order, or a variable that orders the rows."""

import os
from collections.abc import Hashable, Iterable
from graphlib import CycleError
from itertools import pairwise, product
from reprlib import repr as abbreviate
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array, PathName
from ordinate.data import Table, join_metadata
from ordinate.data.labels import get_label_indices
from ordinate.data.variables import convert_to_numbers
from ordinate.engines.marginal.estimate import MarginalEstimate
from ordinate.engines.marginal.multistart import MarginalSolver
from ordinate.engines.ordering.graph import OrderGraph
from ordinate.engines.ordering.refit import orient_estimate, refit_in_order
from ordinate.exceptions import TableError
from ordinate.io.pairs import read_pairs
from ordinate.notes import Note, emit_warning

MIN_PROBABILITY = 0.025  # of a pair's order given the cells alone; below it, the pair is listed

type Constraints = Iterable[tuple[Hashable, Hashable]] | pd.DataFrame | pd.Series | PathName


class RowOrder(NamedTuple):
    """Edges (earlier, later) between indices of `labels`, and nodes beyond them with no label."""

    labels: pd.Index
    edges: Array
    description: str

    def make_graph(self, rows: pd.Index) -> OrderGraph:
        """Return the graph with `rows` as its first nodes. Raises `TableError` for a cycle."""
        indices = get_label_indices(rows, self.labels)
        others = np.setdiff1d(self.edges, indices)
        originals = np.append(indices, others)
        nodes = np.zeros(originals.max() + 1, int)
        nodes[originals] = np.arange(len(originals))
        try:
            return OrderGraph.from_edges(nodes[self.edges], len(rows), len(originals))
        except CycleError as error:
            cycle = " before ".join(map(str, self.labels[originals[error.args[1]]]))
            raise TableError(
                f"`constraints` contradict each other: {cycle}. Remove one of these pairs."
            ) from None


class ConstrainedEstimate(NamedTuple):
    estimate: MarginalEstimate
    contradicted: pd.DataFrame
    notes: list[str]


def parse_constraints(
    constraints: Constraints, table: Table, metadata: pd.DataFrame | pd.Series | None
) -> RowOrder:
    """Return the order that `constraints` give to the rows of `table`, checked for cycles.

    Text names a column of `metadata`, with a leading "-" if it decreases with time, or else a file.
    """
    if isinstance(constraints, pd.Series):
        return _parse_variable(join_metadata(table, constraints)[0].iloc[:, 0], 1)
    if isinstance(constraints, str):
        source = table.row_metadata if metadata is None else metadata
        columns = pd.DataFrame(source).columns
        for sign, name in ((1, constraints), (-1, constraints.removeprefix("-"))):
            if name in columns:
                return _parse_variable(join_metadata(table, source)[0][name], sign)
        if not os.path.exists(os.path.expanduser(constraints)):
            raise TableError(
                f"constraints={constraints!r} is neither a file nor a column of the metadata"
                + (f" ({format_list(columns)})." if len(columns) else ", of which there are none.")
            )
    ids = pd.Index(_read_ids(constraints, table.rows).ravel())
    if ((indices := get_label_indices(ids, table.rows)) < 0).any():
        raise TableError(
            f"`constraints` names rows that the table lacks: "
            f"{format_list([*map(repr, ids[indices < 0].unique())])}. "
            "Correct the ids, or add contexts without finds to the table as rows of zeros."
        )
    edges = np.unique(indices.reshape(-1, 2), axis=0)
    order = RowOrder(table.rows, edges, f"{format_count(len(edges), 'pair')} of known order")
    order.make_graph(table.rows)
    return order


def apply_constraints(
    order: RowOrder, rows: pd.Index, solver: MarginalSolver, estimate: MarginalEstimate
) -> ConstrainedEstimate:
    """Refit `estimate`, whose rows are `rows`, so that its first gradient obeys `order`."""
    if estimate.is_fixed or not estimate.parameters.axis_count:
        raise TableError("`constraints` needs positions='random' and at least one gradient.")
    graph = order.make_graph(rows)
    x, variances = estimate.rows.z[:, 0], estimate.rows.covariance[:, 0, 0]
    if has_pairs := len(graph.find_row_pairs(x)) > 0:
        estimate = orient_estimate(estimate, graph)
        x, variances = estimate.rows.z[:, 0], estimate.rows.covariance[:, 0, 0]
    earlier, later = graph.find_row_pairs(x).T
    z = (x[later] - x[earlier]) / np.sqrt(variances[earlier] + variances[later])
    pairs = {"earlier": rows[earlier], "later": rows[later], "probability": special.ndtr(z)}
    frame = pd.DataFrame(pairs).iloc[np.argsort(z, kind="stable")]
    contradicted = frame[frame["probability"] < MIN_PROBABILITY].reset_index(drop=True)
    if not has_pairs:
        text = "The constraints order no two of the fitted rows, so they have no effect."
        return ConstrainedEstimate(estimate, contradicted, [emit_warning(Note(text, "unordered"))])
    text = f"Axis 1 runs from early to late, and obeys {order.description}."
    notes: list[str] = [Note(text, "constraints", description=order.description)]
    if count := len(contradicted):
        listed = format_list([f"{a} before {b}" for a, b, _ in contradicted.to_numpy()], 4)
        text = (
            f"The cells contradict {format_count(count, 'constraint')}, which the order still "
            f"obeys: {listed}. See contradicted_constraints."
        )
        notes.append(emit_warning(Note(text, "contradicted_constraints", pair_count=count)))
    return ConstrainedEstimate(refit_in_order(solver, estimate, graph), contradicted, notes)


def _parse_variable(values: pd.Series, sign: int) -> RowOrder:
    """Join successive levels: through one more node if both have ties, to keep the edges few."""
    rows = np.flatnonzero(values.notna())
    known = values.iloc[rows]
    if isinstance(known.dtype, pd.CategoricalDtype) and known.cat.ordered:
        known = known.cat.codes
    levels = np.unique(sign * convert_to_numbers(values.name, known), return_inverse=True)[1]
    if len(sizes := np.bincount(levels)) < 2:
        raise TableError(f"`constraints` needs at least 2 distinct values of {values.name}.")
    members = np.split(rows[np.argsort(levels)], sizes.cumsum()[:-1])
    edges: list[tuple[int, int]] = []
    for boundary, (earlier, later) in enumerate(pairwise(members), len(values)):
        if min(len(earlier), len(later)) == 1:
            edges += product(earlier, later)
        else:
            edges += [*product(earlier, [boundary]), *product([boundary], later)]
    direction = "increasing" if sign > 0 else "decreasing"
    return RowOrder(values.index, np.array(edges), f"the order of {direction} {values.name}")


def _read_ids(constraints: Constraints, rows: pd.Index) -> Array:
    """Return the ids (n_pairs, 2). Columns named "earlier" and "later" are found by name."""
    if isinstance(constraints, str | os.PathLike):
        constraints = frame = read_pairs(constraints)
        if (get_label_indices(frame.columns, rows) >= 0).any():  # the file has no header
            constraints = pd.DataFrame([frame.columns.tolist(), *frame.to_numpy().tolist()])
    if isinstance(constraints, pd.DataFrame):
        frame = constraints.rename(columns=lambda name: str(name).casefold())
        has_names = {"earlier", "later"} <= set(frame.columns)
        ids = (frame[["earlier", "later"]] if has_names else frame).to_numpy(object)
    else:
        ids = np.array([*constraints] if isinstance(constraints, Iterable) else [], object)
    if ids.shape[1:] != (2,) or not len(ids):
        raise TableError(
            "`constraints` must hold pairs of row ids (earlier, later), or two such columns; got "
            f"{f'shape {ids.shape}' if ids.ndim == 2 else abbreviate(constraints)}."
        )
    return ids
