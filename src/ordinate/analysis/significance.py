"""The rule that decides which associations with metadata are reported."""

import pandas as pd

MAX_P_VALUE = 0.05
MIN_STRENGTH = 0.3


def select_significant(associations: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with `p_value` < `MAX_P_VALUE` and `strength` >= `MIN_STRENGTH`, in order."""
    is_significant = associations["p_value"] < MAX_P_VALUE
    return associations[is_significant & (associations["strength"] >= MIN_STRENGTH)]
