"""Which columns of a file of individuals hold their weights, strata and clusters."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ordinate._formatting import format_list
from ordinate.exceptions import TableError
from ordinate.io.options import ReadOptions, SurveyColumn
from ordinate.io.parsing.grid import Grid
from ordinate.io.parsing.header_patterns import normalize_name

_WEIGHT_NAME = re.compile(r".*(weight|wgt|wght|gewicht|poids)s?\d*|[a-z]?wt[a-z]*\d*|w")
_STRATUM_NAME = re.compile("(v|sdmv|sampling)?strat?(a|um)?(id)?")
_CLUSTER_NAME = re.compile("(v|sdmv|sampling)?(psu|cluster)(id)?")


class SurveyColumns(NamedTuple):
    """Indices in the header."""

    weight: int | None = None
    stratum: int | None = None
    cluster: int | None = None


def is_weight_name(name: str) -> bool:
    return bool(_WEIGHT_NAME.fullmatch(normalize_name(name)))


def is_design_name(name: str) -> bool:
    return _is_stratum_name(name) or _is_cluster_name(name)


def find_named_columns(grid: Grid, options: ReadOptions) -> SurveyColumns:
    """Return the columns that `options` names."""
    names = options.weights, options.strata, options.clusters
    return SurveyColumns(*(grid.get_column_index(name) if name else None for name in names))


def find_weight_column(grid: Grid, options: ReadOptions, used: set[int | None]) -> int | None:
    return _find_column(grid, "weights", options.weights, is_weight_name, used)


def find_design_columns(
    grid: Grid, options: ReadOptions, used: set[int | None]
) -> tuple[int | None, int | None]:
    """Return the named or detected columns of strata and clusters."""
    return (
        _find_column(grid, "strata", options.strata, _is_stratum_name, used),
        _find_column(grid, "clusters", options.clusters, _is_cluster_name, used),
    )


def _is_stratum_name(name: str) -> bool:
    return bool(_STRATUM_NAME.fullmatch(normalize_name(name)))


def _is_cluster_name(name: str) -> bool:
    return bool(_CLUSTER_NAME.fullmatch(normalize_name(name)))


def _find_column(
    grid: Grid,
    parameter: str,
    requested: SurveyColumn,
    has_role: Callable[[str], bool],
    used: set[int | None],
) -> int | None:
    if requested is not None:
        return grid.get_column_index(requested) if requested else None
    names = [name for j, name in enumerate(grid.header) if j not in used and has_role(name)]
    if len(names) > 1:
        raise TableError(
            f"Several columns could be the {parameter}: {format_list(names)}. Choose one, as in "
            f"{parameter}={names[0]!r}."
        )
    return grid.get_column_index(names[0]) if names else None
