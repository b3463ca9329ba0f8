"""What a biplot adds to its rows: outlines of groups, a fitted surface, and paths."""

from collections.abc import Hashable
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from scipy.spatial import ConvexHull, Delaunay

from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.data.variables import convert_to_numbers, get_factor_levels, is_factor
from ordinate.engines.statistics.surfaces import compute_ellipse, fit_surface
from ordinate.exceptions import TableError
from ordinate.plot.data.sampling import MAX_PANEL_ROWS, sample_indices
from ordinate.plot.data.text import truncate_label

type Outline = Literal["ellipse", "hull", "spider"]

_MAX_GROUPS = 50
_MIN_SURFACE_ROWS = 6
_OUTLINE_REMARKS = {
    "ellipse": "Ellipses hold 95% of a normal distribution fitted to each group of 3 or more.",
    "hull": "Polygons are convex hulls.",
    "spider": "Lines join each group to its centroid.",
}


class GroupLines(NamedTuple):
    """The `lines`, each (k, 2), of the group `level`, whose rows have the mean `centre`."""

    level: Hashable
    centre: Array
    lines: list[Array]


class SurfaceData(NamedTuple):
    """`values` (k, k) on the grid `x`, `y`; NaN outside the convex hull of the rows."""

    x: Array
    y: Array
    values: Array
    remark: str


def compute_outlines(
    points: Array, groups: pd.Series | None, outline: Outline
) -> tuple[list[GroupLines], str]:
    """Return the outline of each group of `points` (n, 2), and a remark."""
    check_choice("outline", outline, get_args(Outline.__value__))
    if groups is None:
        raise TableError(f"outline={outline!r} needs groups; pass a factor as group= or color=.")
    outlines = []
    for level, indices in _split_groups(groups).items():
        members, lines = points[indices], list[Array]()
        if outline == "spider":
            tips = members[sample_indices(len(members), 300)]
            lines = [np.array([members.mean(axis=0), tip]) for tip in tips]
        elif outline == "hull":
            hull = (
                members[ConvexHull(members, qhull_options="QJ").vertices]
                if len(members) > 3
                else members
            )
            lines = [np.vstack([hull, hull[:1]])]
        elif len(members) > 2:
            lines = [compute_ellipse(members, 0.95)]
        outlines.append(GroupLines(level, members.mean(axis=0), lines))
    return outlines, _OUTLINE_REMARKS[outline]


def compute_paths(
    points: Array, times: pd.Series, groups: pd.Series | None
) -> tuple[list[GroupLines], str]:
    """Return a line through each group's mean position at each time, in order, and a remark."""
    if is_factor(times) and not isinstance(times.dtype, pd.CategoricalDtype):
        raise TableError(
            f"path={times.name!r} holds text, which has no order; pass numbers, dates or a "
            "categorical."
        )
    members = {None: np.arange(len(points))} if groups is None else _split_groups(groups, np.inf)
    paths, has_ties = [], False
    for level, indices in members.items():
        means = pd.DataFrame(points[indices]).groupby(pd.Index(times)[indices]).mean().to_numpy()
        has_ties |= len(means) < times.iloc[indices].count()
        paths.append(GroupLines(level, points[indices].mean(axis=0), [means]))
    remark = f"Arrows follow increasing {truncate_label(times.name or 'time')}"
    return paths, remark + ", through the mean of equal values" * bool(has_ties) + "."


def compute_surface(points: Array, variable: pd.Series) -> SurfaceData:
    """Return a thin-plate spline of `variable` over `points` (n, 2)."""
    known = np.flatnonzero(variable.notna())
    known = known[sample_indices(len(known), MAX_PANEL_ROWS)]
    points, values = points[known], variable.iloc[known]
    if (
        is_factor(values)
        or values.nunique() < 2
        or len(np.unique(points, axis=0)) < _MIN_SURFACE_ROWS
    ):
        raise TableError(
            f"surface={variable.name!r} must be numeric, vary, and be known at {_MIN_SURFACE_ROWS} "
            "or more distinct points. For a factor, use outline=."
        )
    surface = fit_surface(points, convert_to_numbers(variable.name, values))
    x, y = np.linspace(points.min(axis=0), points.max(axis=0), 120).T
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    is_inside = Delaunay(points, qhull_options="QJ").find_simplex(grid) >= 0
    fitted = np.where(is_inside, surface.predict(grid), np.nan).reshape(len(y), len(x))
    name = truncate_label(variable.name or "the variable")
    remark = (
        f"Contours: {name} (thin-plate spline, R² = {surface.r_squared:.2f}, {surface.df:.1f} df)."
    )
    return SurfaceData(x, y, fitted, remark)


def _split_groups(groups: pd.Series, max_count: float = _MAX_GROUPS) -> dict[Hashable, Array]:
    if (count := groups.nunique()) > max_count:
        raise TableError(
            f"group={groups.name!r} has {count:,} levels; outlines need at most {max_count}."
        )
    levels = get_factor_levels(groups.dropna())
    codes = pd.Index(levels).get_indexer(pd.Index(groups))
    return {level: np.flatnonzero(codes == code) for code, level in enumerate(levels)}
