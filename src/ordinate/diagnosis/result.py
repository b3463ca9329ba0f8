"""The result of `diagnose`."""

from dataclasses import dataclass

import pandas as pd

from ordinate.diagnosis.evidence import Strength, StructureName
from ordinate.methods.registry import METHODS
from ordinate.results.base import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagnosis(Result):
    """The latent structure of a table, and what each axis of an ordination shows.

    Attributes
    ----------
    structure : {"none", "gradients", "cycle", "clusters"}
    n_gradients : int
        The number of dimensions needed: 0 to 3, or 4 for "more than 3". A cycle needs 2, and k
        clusters need k - 1.
    strength : {"strong", "moderate", "weak"}
        How likely that answer is to survive resampling.
    clusters : Series or None
        Each row's cluster, numbered from 1, largest first.
    angles : Series or None
        Each row's angle on a cycle, in degrees. The origin and the direction are arbitrary.
    axes : DataFrame
        One row for each axis examined. Cells that do not apply are missing.

        - method, axis: the ordination ("ca", ..., or "external"), and the axis from 1.
        - verdict: "gradient", "artefact" or "noise".
        - gradient: the gradient, from 1, that the axis shows or is a curve of.
        - pattern: of an artefact: "horseshoe", "Guttman effect", "rotated horseshoe", "permuted
          Guttman effect", "product", "row totals", "covariates", "one row", "subgroup", "blocks"
          or "diagonal".
        - base_axis, second_axis, degree: the axes of the same method that an artefact is a
          polynomial in, and its degree.
        - explained: the proportion of the axis's variance that this explains.
        - description: the same in a few words, such as "an arch of axis 1".
    steps : DataFrame
        One row for each gradient that was tested, indexed from 1.

        - gain, gain_lower, gain_upper: the proportion by which it lowers the held-out deviance,
          with a 90% interval. Missing for a cross-classification.
        - p_value: of that gain.
        - replication: from 0 to 1, how well the leading axis beyond the earlier gradients agrees
          between two halves of the columns.
        - size: its effect, as a proportion of the first gradient's.
        - detectable, counted: whether the effect is significant, and whether it is a gradient.
        - close: whether resampling could well change that.
    blocks : tuple of (Index, Index)
        The rows and columns of each part of a disconnected table; otherwise empty.
    """

    n_gradients: int
    strength: Strength
    structure: StructureName
    clusters: pd.Series | None
    angles: pd.Series | None
    axes: pd.DataFrame
    steps: pd.DataFrame
    blocks: tuple[tuple[pd.Index, pd.Index], ...] = ()

    def summary(self) -> str:
        """Return the structure, and one line for each axis."""
        lines = [f"{format_structure(self).capitalize()} ({self.strength} evidence)"]
        for row in self.axes.to_dict("records"):
            method = row["method"]
            name = "Axis" if method == "external" else f"{METHODS[method].display_name} axis"
            lines.append(f"  {name} {row['axis']}: {row['verdict']:<9} {row['description']}")
        return "\n".join(lines)


def format_structure(diagnosis: Diagnosis) -> str:
    """Return such as 'one gradient', 'a cycle' or '3 clusters'."""
    if diagnosis.clusters is not None:
        return f"{diagnosis.clusters.max() - max(len(diagnosis.blocks) - 1, 0)} clusters"
    is_cycle = diagnosis.structure == "cycle"
    return "a cycle" if is_cycle else format_gradient_count(diagnosis.n_gradients)


def format_gradient_count(count: int) -> str:
    """Return 'no gradient', 'one gradient', ... 'more than three gradients'."""
    number = ("no", "one", "two", "three", "more than three")[count]
    return f"{number} gradient{'s' * (count > 1)}"
