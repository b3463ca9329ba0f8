"""What the terms of a designed study do: to each column, and to the gradients."""

import numpy as np
import pandas as pd

from ordinate._validation import check_probability
from ordinate.exceptions import TableError
from ordinate.methods.unimodal import ConcurrentFit, UnimodalFit
from ordinate.plot.data.responses import IntervalData
from ordinate.plot.data.scores import check_result_type
from ordinate.plot.data.text import LabelSelection, find_label_indices, truncate_label

MAX_COLUMNS = 50


def compute_column_effects(
    tests: pd.DataFrame, columns: LabelSelection | None, alpha: float
) -> IntervalData:
    """Return the data of `plot.column_tests`, with the column `significant` too."""
    check_probability("alpha", alpha)
    required = {"coefficient", "effect", "lower", "upper", "p_value", "q_value"}
    if not isinstance(tests, pd.DataFrame) or not required <= {*tests.columns}:
        raise TableError(f"Expected the result of fit.test_columns(); got {type(tests).__name__}.")
    significant_count = int((tests["q_value"] <= alpha).sum())
    remarks = [
        f"{significant_count:,} of {len(tests):,} respond, at a false discovery rate of "
        f"{100 * alpha:g}%.",
        *tests.attrs.get("notes", ()),
    ]
    shown = _select_columns(tests, columns, tests["p_value"], "smallest p", remarks)
    shown = shown.sort_values("effect", ascending=False, kind="stable")
    title = ", ".join(map(truncate_label, names := shown["coefficient"].unique()))
    if len(names) > 1:
        title = truncate_label(tests.attrs.get("term", title))
        shown.index = shown.index.map(str) + ": " + pd.Index(shown["coefficient"])
        remarks.append("Each has its most significant coefficient.")
    intervals = shown.assign(position=shown["effect"], significant=shown["q_value"] <= alpha)
    return IntervalData(intervals, (0, 0), f"Effect of {title}, on the link scale", remarks)


def compute_predictor_effects(fit: ConcurrentFit, axis: int) -> IntervalData:
    """Return the data of `plot.predictor_effects`, with the column `significant` too."""
    check_result_type(fit, ConcurrentFit, "od.unimodal(table, predictors=...)")
    if axis not in range(1, fit.n_axes + 1):
        raise TableError(f"`axis` must be from 1 to {fit.n_axes}; got {axis!r}.")
    name = fit.predictor_r2.index[axis - 1]
    frame = pd.DataFrame(fit.predictor_intervals().xs(name))
    bounds = frame[["estimate", "lower", "upper"]].mul(fit.predictor_sds, axis=0)
    intervals = bounds.assign(position=bounds["estimate"], significant=frame["p_value"] <= 0.05)
    remarks = [
        f"With 95% intervals. The predictors explain {fit.predictor_r2[name]:.0%} of the axis."
    ]
    title = f"Change in axis {axis} for one SD of the predictor (SD of the gradient)"
    return IntervalData(intervals, (0, 0), title, remarks)


def compute_partition(
    fit: UnimodalFit, columns: LabelSelection | None
) -> tuple[pd.DataFrame, list[str]]:
    """Return the proportions of `plot.column_partition`, without empty parts, and its remarks."""
    check_result_type(fit, UnimodalFit, "od.unimodal(table)")
    proportions, totals = fit.partition_columns(), pd.Series(abs(fit.table.margins[1]))
    means = proportions.mean()[proportions.any()]
    remarks = [f"On average: {', '.join(f'{name} {mean:.0%}' for name, mean in means.items())}."]
    shown = _select_columns(proportions, columns, -totals, "largest totals", remarks)
    return shown.sort_values("residual", kind="stable")[means.index], remarks


def _select_columns(
    frame: pd.DataFrame,
    columns: LabelSelection | None,
    key: pd.Series,
    description: str,
    remarks: list[str],
) -> pd.DataFrame:
    """Return the rows of `frame` for `columns`, or those with the least `key`, and remark on it."""
    if columns is not None:
        return frame.iloc[find_label_indices("columns", columns, frame.index)[0]]
    if len(frame) > MAX_COLUMNS:
        remarks.append(f"These are the {MAX_COLUMNS} with the {description}.")
    return frame.iloc[np.argsort(key.to_numpy(), kind="stable")[:MAX_COLUMNS]]
