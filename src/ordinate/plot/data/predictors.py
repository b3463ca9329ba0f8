"""Variables on a biplot: arrows for numeric ones, and centroids for the levels of factors."""

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.analysis import Analysis
from ordinate.exceptions import TableError
from ordinate.methods.posthoc import EnvFit
from ordinate.plot.data.scores import Plottable
from ordinate.results.protocols import HasPredictors


class PredictorData(NamedTuple):
    """`arrows` are offsets from `centre`. The frames have a column for each plotted axis.

    `factors` and `levels` are the two parts of each centroid's label.
    """

    arrows: pd.DataFrame
    centroids: pd.DataFrame
    centre: Array
    factors: list[str]
    levels: list[str]


def get_predictors(
    result: Plottable, scaling: str | None, envfit: EnvFit | None, axis_names: list[str]
) -> PredictorData:
    """Return the variables of `envfit` if it is given, else any predictors of `result`."""
    arrows = centroids = pd.DataFrame(columns=axis_names, dtype=float)
    centre, names = np.zeros(len(axis_names)), list[Hashable]()
    if envfit is not None:
        if missing := [name for name in axis_names if name not in envfit.centre.index]:
            raise TableError(f"`envfit` lacks {format_list(missing)}; refit with a larger n_axes=.")
        if not isinstance(result, Analysis) and envfit.scaling not in (None, scaling):
            raise TableError(f"`envfit` is in {envfit.scaling} scaling; refit with {scaling=}.")
        arrows, centroids, names = envfit.arrows, envfit.centroids, list(envfit.factors.index)
        centre = envfit.centre[axis_names].to_numpy()
    elif isinstance(result, HasPredictors):
        arrows, centroids = result.arrows(scaling), result.centroids(scaling)
        arrows = arrows[~arrows.index.isin(centroids.index)]
        names = list(getattr(result, "metadata", pd.DataFrame()).select_dtypes(exclude="number"))
    factors = [_find_factor(label, names) for label in centroids.index]
    levels = [*map(str.removeprefix, centroids.index, factors, strict=True)]
    factors = [factor or "Centroids" for factor in factors]
    return PredictorData(arrows[axis_names], centroids[axis_names], centre, factors, levels)


def _find_factor(label: str, names: list[Hashable]) -> str:
    """Return the longest of `names`, or the call such as factor(x), that starts `label`."""
    candidates = [*map(str, names), *re.findall(r"^factor\(.*?\)", label)]
    return max((name for name in candidates if label[:-1].startswith(name)), key=len, default="")


def compute_arrow_scale(tips: pd.DataFrame, points: pd.DataFrame) -> float:
    """Return a round factor that scales arrows from the origin to about the radius of `points`."""
    length, radius = (np.linalg.norm(frame, axis=1).max(initial=0) for frame in (tips, points))
    if not length or not radius or 0.6 < 0.75 * radius / length < 1.3:
        return 1.0
    return float(f"{0.75 * radius / length:.1g}")
