"""The Venn diagram of a variation partition."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.methods.constrained import VariationPartition
from ordinate.plot.data.scores import check_result_type

# For each number of sets: the centre, semi-axes and angle in degrees of each ellipse.
_ELLIPSES: dict[int, list[tuple[float, ...]]] = {
    2: [(-0.55, 0, 1, 1, 0), (0.55, 0, 1, 1, 0)],
    3: [(-0.55, 0.32, 1, 1, 0), (0.55, 0.32, 1, 1, 0), (0, -0.63, 1, 1, 0)],
    4: [
        (-0.6, -0.2, 1.44, 0.9, -40),
        (0, 0.2, 1.44, 0.9, -40),
        (0, 0.2, 1.44, 0.9, 40),
        (0.6, -0.2, 1.44, 0.9, 40),
    ],
}
_NAME_POSITIONS = {
    2: [(-0.8, 1.12), (0.8, 1.12)],
    3: [(-0.8, 1.45), (0.8, 1.45), (0, -1.76)],
    4: [(-1.35, -1.45), (-0.75, 1.47), (0.75, 1.47), (1.35, -1.45)],
}


class PartitionData(NamedTuple):
    """Each set's outline (points, 2) and name position, and `x`, `y`, `text` of each fraction."""

    outlines: list[Array]
    names: pd.DataFrame
    fractions: pd.DataFrame
    remarks: list[str]


def compute_partition(result: VariationPartition) -> PartitionData:
    """Return the data of `plot.partition`."""
    check_result_type(result, VariationPartition, "od.partition_variation")
    count, angles = len(result.formulas), np.linspace(0, 2 * np.pi, 121)
    steps = np.linspace(-2, 2, 81)
    grid, outlines, is_inside = (steps + 1j * steps[:, None]).ravel(), [], []
    for x, y, width, height, degrees in _ELLIPSES[count]:
        centre, rotation = complex(x, y), np.exp(1j * np.radians(degrees))
        outlines.append(centre + rotation * (width * np.cos(angles) + 1j * height * np.sin(angles)))
        local = (grid - centre) / rotation
        is_inside.append(np.hypot(local.real / width, local.imag / height) < 1)
    # A label goes at the point of its region that is farthest from every outline.
    clearances = abs(grid[:, None] - np.concatenate(outlines)).min(axis=1)
    regions, points = 2 ** np.arange(count) @ np.array(is_inside), []
    for size in range(1, count + 1):
        for indices in combinations(range(count), size):
            candidates = clearances * (regions == sum(2**index for index in indices))
            points.append(grid[candidates >= 0.97 * candidates.max()].mean())
    values = result.fractions["adjusted_r2"]
    texts = [f"{round(value, 3) + 0:.1%}".replace("-", "\N{MINUS SIGN}") for value in values]
    remarks = [f"Adjusted R². Residual: {texts[-1]}. Areas are not to scale."]
    remarks += ["A negative fraction is read as 0."] * bool((values < -5e-4).any())
    return PartitionData(
        [np.column_stack([outline.real, outline.imag]) for outline in outlines],
        pd.DataFrame(_NAME_POSITIONS[count], list(result.formulas), ["x", "y"]),
        pd.DataFrame(
            {"x": np.real(points), "y": np.imag(points), "text": texts[:-1]}, values.index[:-1]
        ),
        remarks,
    )
