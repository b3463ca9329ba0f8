"""Order constraints as a directed acyclic graph."""

from collections import defaultdict
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from ordinate._typing import Array

MIN_GAP = 1e-9  # between the positions of an earlier and a later node


class OrderGraph(NamedTuple):
    """The first `row_count` nodes are rows. The others have no data, and only pass an order on."""

    edges: Array  # (e, 2): earlier and later node, in topological order
    row_count: int
    node_count: int

    @classmethod
    def from_edges(cls, edges: Array, row_count: int, node_count: int) -> OrderGraph:
        """Raises `graphlib.CycleError` if no order satisfies `edges`."""
        edges, predecessors = np.unique(edges, axis=0), defaultdict(list)
        for earlier, later in edges.tolist():
            predecessors[later].append(earlier)
        ranks = np.zeros(node_count, int)
        nodes = list(TopologicalSorter(predecessors).static_order())
        ranks[nodes] = np.arange(len(nodes))
        return cls(edges[np.argsort(ranks[edges[:, 0]], kind="stable")], row_count, node_count)

    @property
    def is_constrained(self) -> Array:
        """The mask of the rows that have an edge."""
        return np.isin(np.arange(self.row_count), self.edges)

    def compute_bounds(self, values: Array, gap: float) -> tuple[Array, Array]:
        """Return the least values >= `values`, and the greatest <=, that rise by `gap` on edges."""
        raised, lowered, edges = values.tolist(), values.tolist(), self.edges.tolist()
        for earlier, later in edges:
            raised[later] = max(raised[later], raised[earlier] + gap)
        for earlier, later in reversed(edges):
            lowered[earlier] = min(lowered[earlier], lowered[later] - gap)
        return np.array(raised), np.array(lowered)

    def enforce_order(self, values: Array) -> Array:
        """Return `values`, one for each node, changed only where they violate an edge."""
        return np.asarray(np.mean(self.compute_bounds(values, MIN_GAP), axis=0))

    def compute_agreement(self, positions: Array) -> Array:
        """Return the covariance of each gradient with the rows' depths in the graph, times n."""
        depths = np.add(*self.compute_bounds(np.zeros(self.node_count), 1))[: self.row_count]
        depths, positions = depths[self.is_constrained], positions[self.is_constrained]
        return np.asarray((depths - depths.mean()) @ positions)

    def find_row_pairs(self, positions: Array) -> Array:
        """Return the edges as pairs of rows.

        A node without data stands for its highest predecessor and for its lowest successor, so
        these pairs include a violated one wherever there is any.
        """
        pairs = []
        for sign, edges in ((1, self.edges), (-1, self.edges[::-1, ::-1])):
            extreme = {row: row for row in range(self.row_count)}
            for source, target in edges.tolist():
                if (row := extreme.get(source)) is None:
                    continue
                if target < self.row_count:
                    pairs.append((row, target)[::sign])
                elif sign * (positions[row] - positions[extreme.get(target, row)]) >= 0:
                    extreme[target] = row
        return np.unique(np.reshape(pairs, (-1, 2)).astype(int), axis=0)
