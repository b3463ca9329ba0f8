"""A phylogeny in the form that UniFrac needs."""

from collections.abc import Iterator
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._formatting import format_count, format_list
from ordinate._typing import Chunk
from ordinate.data.labels import get_argument_indices
from ordinate.exceptions import TableError
from ordinate.io.distances import read_tree
from ordinate.io.source import Source


@runtime_checkable
class SkbioTree(Protocol):
    """A `skbio.TreeNode`."""

    def preorder(self) -> Iterator[Any]: ...


type TreeLike = SkbioTree | Source


def build_branch_matrix(tree: TreeLike, columns: pd.Index) -> Chunk:
    """Return the length of each branch above each of `columns`, of shape (n_columns, n_branches).

    Raises `TableError` if `tree` is unrooted, lacks a length, or has no unique tip for a column.
    """
    root, *nodes = (tree if isinstance(tree, SkbioTree) else read_tree(tree)).preorder()
    if len(root.children) > 2:
        raise TableError(
            f"UniFrac needs a rooted tree, but the root of `tree` has {len(root.children)} "
            "children. Root it first, for example with scikit-bio's root_at_midpoint."
        )
    lengths = np.array([*(node.length for node in nodes), root.length or 0], float)
    if invalid_count := np.count_nonzero(~(np.isfinite(lengths) & (lengths >= 0))):
        branches = format_count(invalid_count, "branch", "branches")
        raise TableError(f"`tree` has {branches} with a missing or negative length. Correct it.")
    indices = {id(node): index for index, node in enumerate([*nodes, root])}
    parents = np.array([*(indices[id(node.parent)] for node in nodes), -1])
    tips = np.flatnonzero([not node.children for node in nodes])
    # In Newick an underscore stands for a space, and programs differ on whether to convert it.
    names, requested = (
        pd.Index([str(label).replace("_", " ") for label in labels])
        for labels in ([nodes[tip].name for tip in tips], columns)
    )
    if (is_absent := ~requested.isin(names[~names.duplicated(keep=False)])).any():
        raise TableError(
            f"`tree` has no tip, or several, for {format_count(is_absent.sum(), 'column')}: "
            f"{format_list(columns[is_absent])}. Drop them, or use the table's own tree."
        )
    rows, ancestors = np.arange(len(columns)), tips[get_argument_indices("tree", requested, names)]
    entries = []
    while len(rows):
        entries.append((rows, ancestors))
        has_parent = parents[ancestors] >= 0
        rows, ancestors = rows[has_parent], parents[ancestors[has_parent]]
    rows, ancestors = np.hstack(entries)
    return sparse.csr_array((lengths[ancestors], (rows, np.unique_inverse(ancestors)[1])))
