"""The evidence for each gradient in turn, and the structure that follows from it."""

from math import nan
from typing import Literal, NamedTuple

from ordinate._typing import Array

type StructureName = Literal["none", "gradients", "cycle", "clusters"]
type Strength = Literal["strong", "moderate", "weak"]

MORE_THAN_THREE = 4


class GradientEvidence(NamedTuple):
    """A row of `Diagnosis.steps`."""

    p_value: float
    size: float
    detectable: bool
    counted: bool
    close: bool = False
    gain: float = nan
    gain_lower: float = nan
    gain_upper: float = nan
    replication: float = nan


class DimensionEstimate(NamedTuple):
    """Arrays have one row for each row of the subset."""

    steps: list[GradientEvidence]
    positions: Array  # (n, n_gradients)
    is_decisive: bool  # every decision would survive resampling
    basis: Literal["held_out", "spectrum", "nested", "seriation"] = "spectrum"
    clusters: Array | None = None  # from 0
    angles: Array | None = None  # in radians
    notes: tuple[str, ...] = ()

    @property
    def n_gradients(self) -> int:
        return int(self.positions.shape[1])

    @property
    def structure(self) -> StructureName:
        if self.clusters is not None:
            return "clusters"
        return "cycle" if self.angles is not None else "gradients" if self.n_gradients else "none"

    @property
    def strength(self) -> Strength:
        if any(step.close for step in self.steps):
            return "weak"
        return "strong" if self.is_decisive else "moderate"
