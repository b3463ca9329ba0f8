"""The factors that convert standard coordinates to a named scaling."""

import numpy as np

from ordinate._typing import Array
from ordinate.engines.linalg.settings import TIE_TOLERANCE
from ordinate.engines.linalg.spaces import EuclideanSpace, Space
from ordinate.exceptions import TableError
from ordinate.results.scalings import HILL_POWERS, SCALING_POWERS, VEGAN_POWERS

CA_SCALINGS = tuple(SCALING_POWERS)
PCA_SCALINGS = tuple(name for name in CA_SCALINGS if name not in HILL_POWERS)


def compute_scaling_factors(scaling: str, singular: Array, space: Space) -> tuple[Array, Array]:
    """Return the factor of each axis for the rows' and for the columns' standard coordinates."""
    row_power, column_power = SCALING_POWERS[scaling]
    if scaling in HILL_POWERS:
        if (singular > 1 - TIE_TOLERANCE).any():
            raise TableError(
                f"scaling={scaling!r} divides by sqrt(1 - eigenvalue), and the first eigenvalue is "
                "1 because the table is disconnected. Analyse its separate blocks one at a time, "
                "or choose another scaling."
            )
        within_sd = np.sqrt(1 - singular**2)
        return singular**row_power / within_sd, singular**column_power / within_sd
    if scaling in VEGAN_POWERS and isinstance(space, EuclideanSpace):
        df, total = max(len(space.row_masses) - 1, 1), space.total_inertia
        relative, constant = singular / np.sqrt(total), (df * total) ** 0.25
        return constant * relative**row_power / np.sqrt(df), constant * relative**column_power
    return singular**row_power, singular**column_power


def compute_arrow_factors(scaling: str, singular: Array, space: Space) -> Array:
    """Return the factor of each axis that converts predictors' correlations to biplot arrows."""
    total = space.total_inertia if isinstance(space, EuclideanSpace) else 1.0
    return np.asarray((singular / np.sqrt(total)) ** SCALING_POWERS[scaling][0])
