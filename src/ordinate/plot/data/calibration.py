"""The held-out estimates of a calibration, and its estimates along a core or in rank order."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.data.labels import get_argument_indices
from ordinate.data.variables import convert_to_numbers
from ordinate.exceptions import TableError
from ordinate.methods.calibration import Calibration
from ordinate.plot.data.sampling import MAX_PANEL_ROWS, describe_sample, sample_indices
from ordinate.plot.data.scores import EmptyPlotError
from ordinate.plot.data.text import truncate_label


class EstimateProfile(NamedTuple):
    """Rows sorted by `heights`. `frame` has the columns of `predict`, and `known`."""

    frame: pd.DataFrame
    heights: Array
    value_title: str
    height_title: str
    remarks: list[str]


def compute_profile(result: Calibration | pd.DataFrame, along: pd.Series | None) -> EstimateProfile:
    """Return the data of `plot.estimates`."""
    if isinstance(result, Calibration):
        frame = result.estimates.assign(known=result.held_out["known"])
    elif {"estimate", "lower", "upper", "is_extrapolated"} <= {*getattr(result, "columns", ())}:
        frame = result.assign(known=np.nan)
    else:
        raise TableError(
            f"Expected a Calibration or the result of its predict; got {type(result).__name__}."
        )
    title = truncate_label(frame.attrs.get("variable", "Estimate"), 50)
    if (frame := frame.dropna(subset="estimate")).empty:
        raise EmptyPlotError("No row has an estimate.")
    if along is None:
        heights, height_title = frame["estimate"].rank(method="first").to_numpy(), "Rank"
    elif isinstance(along, pd.Series):
        values = along.iloc[get_argument_indices("along", frame.index, along.index)]
        heights = convert_to_numbers("`along`", values)
        height_title = truncate_label("" if along.name is None else along.name, 50)
    else:
        raise TableError(f"`along` must be a Series by row id; got {type(along).__name__}.")
    shown = sample_indices(len(frame), MAX_PANEL_ROWS)
    shown = shown[np.argsort(heights[shown], kind="stable")]
    remarks = describe_sample(len(frame), "rows", MAX_PANEL_ROWS)
    if "level" in frame.attrs:
        remarks.insert(0, f"Bars: {frame.attrs['level'] * 100:g}% intervals.")
    return EstimateProfile(frame.iloc[shown], heights[shown], title, height_title, remarks)
