"""Tests of the correlations between columns that remain after the gradients."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from ordinate._validation import check_choice
from ordinate.exceptions import TableError

MAX_COLUMNS = 5000

type Correction = Literal["fdr", "holm"]


def compute_pair_tests(
    residuals: pd.DataFrame, correction: Correction, alpha: float
) -> pd.DataFrame:
    """Test each pair of columns of standard normal `residuals`; NaN is a masked cell."""
    from scipy.stats import false_discovery_control  # slow to import, and no fit needs it

    check_choice("correction", correction, ("fdr", "holm"))
    if residuals.shape[1] > MAX_COLUMNS:
        raise TableError(
            f"{residuals.shape[1]:,} columns make too many pairs. "
            f"Name at most {MAX_COLUMNS:,} with columns=."
        )
    observed = residuals.notna().to_numpy(float)
    values = (residuals - residuals.mean()).fillna(0).to_numpy()
    first, second = np.triu_indices(values.shape[1], 1)
    squares = (values * values).T @ observed
    r = (values.T @ values / np.sqrt(squares * squares.T + 1e-300))[first, second]
    df = np.maximum((observed.T @ observed)[first, second] - 2, 1e-9)
    p = special.betainc(df / 2, 0.5, np.clip(1 - r * r, 0, 1))  # of Student's t
    p = p[order := np.argsort(p, kind="stable")]
    if correction == "holm":
        adjusted = np.maximum.accumulate(p * np.arange(len(p), 0, -1))
    else:
        adjusted = false_discovery_control(p)
    return pd.DataFrame(
        {
            "first": residuals.columns[first[order]],
            "second": residuals.columns[second[order]],
            "correlation": r[order],
            "p_value": p,
            "adjusted_p_value": np.minimum(adjusted, 1),
            "significant": adjusted <= alpha,
        }
    )
