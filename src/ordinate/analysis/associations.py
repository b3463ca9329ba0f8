"""What the gradients mean: the columns that define them, and their association with metadata."""

from collections.abc import Iterator
from math import nan

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array, Chunk
from ordinate.data import Table
from ordinate.data.variables import is_factor
from ordinate.engines.statistics.ranks import compute_ranks, compute_spearman
from ordinate.engines.statistics.regression import RSquared, compute_smooth_variances
from ordinate.engines.transforms import apply_transform
from ordinate.parallel.chunks import take_rows

MAX_ROWS = 20_000
COLUMNS_PER_THIRD = 5
_ASSOCIATION_COLUMNS = {
    "gradient": "object",
    "variable": "object",
    "kind": "object",
    "strength": "float",
    "direction": "object",
    "p_value": "float",
    "rho": "float",
}

type _Association = tuple[float, str, float, float]  # strength, direction, p-value, rho


def find_defining_columns(
    table: Table, gradients: pd.DataFrame, optima: pd.DataFrame
) -> pd.DataFrame:
    """Return, for each third of each gradient, the columns that vary most along it."""
    rows = gradients["axis1"].to_numpy().argsort()[:: -(-len(gradients) // MAX_ROWS)]
    roots = apply_transform(take_rows(table.values, rows), "hellinger")
    parts = []
    for name in gradients:
        x = gradients[name].to_numpy()[rows]
        explained, total = compute_smooth_variances(roots, x[:, None])
        r2 = explained / np.where(total > 1e-15, total, np.inf)
        part = pd.DataFrame(
            {
                "gradient": name,
                "where": _find_peak_thirds(roots, x),
                "optimum": optima[name].to_numpy(),
                "explained": r2,
                "weight": np.round(explained * r2, 12),
                "label": table.columns.map(str).to_numpy(),
            }
        )
        # A column can be abundant at one end of a later gradient because of another gradient.
        is_contrary = part["where"] == np.where(part["optimum"] > np.median(x), "low", "high")
        best = part[~is_contrary & (r2 > max(0.01, 0.2 * r2.max()))]
        best = best.sort_values(["weight", "label"], ascending=[False, True])
        parts.append(best.groupby("where").head(COLUMNS_PER_THIRD).iloc[:, :4])
    frame: pd.DataFrame = pd.concat(parts)
    indices, frame = frame.index, frame.set_axis(table.columns[frame.index])
    if table.column_metadata is None:
        return frame
    metadata = table.column_metadata.iloc[indices].set_axis(frame.index)
    metadata = metadata.rename(columns={name: f"{name} (metadata)" for name in frame.columns})
    return pd.concat([frame, metadata], axis=1)


def compute_associations(metadata: pd.DataFrame | None, gradients: pd.DataFrame) -> pd.DataFrame:
    """Use rank statistics, since a gradient need not be linear in what drives it."""
    records = [] if metadata is None else list(_generate_records(metadata, gradients))
    frame = pd.DataFrame(records, columns=list(_ASSOCIATION_COLUMNS)).astype(_ASSOCIATION_COLUMNS)
    frame["p_value"] = (frame["p_value"] * len(frame) / gradients.shape[1]).clip(upper=1)
    return frame.sort_values(["gradient", "strength"], ascending=[True, False], ignore_index=True)


def _find_peak_thirds(roots: Chunk, x: Array) -> Array:
    """Return the third of the rows, by `x`, in which each column is most abundant."""
    thirds = np.minimum(3 * (compute_ranks(x) - 1) // max(len(x) - 1, 1), 2)
    members = thirds[:, None] == np.arange(3)
    means = np.asarray(roots.T @ (members / np.maximum(members.sum(axis=0), 1)))
    return np.asarray(np.array(["low", "middle", "high"])[means.round(12).argmax(axis=1)])


def _generate_records(metadata: pd.DataFrame, axes: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    for variable, column in metadata.items():
        is_known = column.notna().to_numpy()
        values = column[is_known]
        is_groups = is_factor(values)
        codes, levels = pd.factorize(values.map(str) if is_groups else values.infer_objects(), True)
        if len(levels) < 2 or len(values) < 4 or (is_groups and len(levels) > len(values) / 2):
            continue
        for gradient, positions in axes.items():
            ranks = compute_ranks(positions.to_numpy()[is_known])
            if is_groups:
                yield gradient, variable, "groups", *_test_groups(ranks, codes, pd.Index(levels))
            else:
                yield gradient, variable, "number", *_test_number(ranks, codes)


def _test_number(ranks: Array, codes: Array) -> _Association:
    rho = compute_spearman(ranks, codes)
    p_value = RSquared(np.array([rho**2]), 1, len(ranks)).p_values[0]
    return abs(rho), "rises" if rho > 0 else "falls", p_value, rho


def _test_groups(ranks: Array, codes: Array, levels: pd.Index) -> _Association:
    sizes = np.bincount(codes)
    means = np.bincount(codes, ranks) / sizes
    between = sizes @ (means - ranks.mean()) ** 2 / (len(ranks) * ranks.var() or 1)
    fit = RSquared(np.array([min(between, 1)]), len(levels) - 1, len(ranks))
    order = format_list(levels[means.argsort(kind="stable")], 8)
    return max(fit.adjusted[0], 0) ** 0.5, order, fit.p_values[0], nan
