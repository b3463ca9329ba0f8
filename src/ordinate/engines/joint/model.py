"""The Poisson likelihood of the RC(M) model under Goodman's power link.

    fitted = baseline * (1 + power * t) ** (1 / power),    t = a + b + power * a * b + U V'

The baseline is the product of the margins, and power 0 stands for exp(t). This is Goodman's model,
since 1 + power * t is any matrix of rank M + 1. The predictor t is linear in each side's
parameters: with the columns fixed, the rows are separate GLMs, and conversely.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.joint.settings import CHUNK_SIZE
from ordinate.parallel.chunks import map_chunks, sum_chunks


class JointParameters(NamedTuple):
    """(a, U) for the rows and (b, V) for the columns."""

    rows: Array  # (n, 1 + M)
    columns: Array  # (m, 1 + M)

    @property
    def n_axes(self) -> int:
        return int(self.rows.shape[1]) - 1

    @property
    def size(self) -> int:
        return self.rows.size + self.columns.size

    def transpose(self) -> JointParameters:
        return JointParameters(self.columns, self.rows)

    def add_step(self, step: JointParameters, scale: float = 1.0) -> JointParameters:
        return JointParameters(self.rows + scale * step.rows, self.columns + scale * step.columns)

    def compute_predictor(self, power: float) -> Array:
        """Return t, of shape (n, m)."""
        return np.asarray(self.rows @ make_design(self.columns, power).T + self.columns[:, 0])

    def compute_shifts(self, previous: JointParameters, power: float) -> Array:
        """Return the change in each cell's t; with a power, relative to t where that is large."""
        t = self.compute_predictor(power)
        shifts = abs(t - previous.compute_predictor(power))
        return np.asarray(shifts / (1 + abs(power * t)) if power else shifts)


@dataclass(frozen=True, eq=False)
class JointData:
    """A dense table without empty rows or columns. Unobserved cells are 0 in every array."""

    counts: Array
    baseline: Array
    observed: Array | None  # None when the model covers every cell

    @classmethod
    def from_counts(cls, counts: Array, observed: Array | None = None) -> JointData:
        counts = np.ascontiguousarray(counts if observed is None else counts * observed)
        baseline = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
        return cls(counts, baseline if observed is None else baseline * observed, observed)

    def take(self, rows: Array, columns: Array) -> JointData:
        index = np.ix_(rows, columns)
        observed = None if self.observed is None else self.observed[index]
        return JointData(self.counts[index], self.baseline[index], observed)

    @property
    def arrays(self) -> tuple[Array, Array, Array | None]:
        return self.counts, self.baseline, self.observed

    @property
    def chunk_rows(self) -> int:
        n, m = self.counts.shape
        return int(n if n * m <= CHUNK_SIZE else max(CHUNK_SIZE // m, 8))

    @cached_property
    def transposed(self) -> JointData:
        observed = None if self.observed is None else self.observed.T.copy()
        return JointData(self.counts.T.copy(), self.baseline.T.copy(), observed)

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def rounding_error(self) -> float:
        """Of the deviance."""
        return 1e-14 * self.total

    @cached_property
    def min_positive_count(self) -> float:
        def find_minimum(counts: Array) -> float:
            return float((counts + self.total * (counts == 0)).min())

        return min(map_chunks(find_minimum, self.counts, rows=self.chunk_rows))

    @cached_property
    def n_observed(self) -> int:
        return int(self.counts.size if self.observed is None else self.observed.sum())

    @cached_property
    def n_zeros(self) -> int:
        return self.n_observed - int(np.count_nonzero(self.counts))

    @cached_property
    def saturated_loss(self) -> float:
        def sum_log_ratios(counts: Array, baseline: Array) -> float:
            empty = counts == 0
            return float(np.vdot(counts, np.log((counts + empty) / (baseline + empty))))

        return self.total - sum_chunks(sum_log_ratios, *self.arrays[:2], rows=self.chunk_rows)


class CellTerms(NamedTuple):
    """A chunk of rows at one value of t. The loss is half the deviance, plus a constant."""

    fitted: Array
    loss: Array  # of each row; not finite where t is outside the link's domain
    residual: Array  # minus the first derivative of each cell's loss in t
    weight: Array  # the second derivative
    positive_weight: Array  # the same, bounded below


@dataclass(frozen=True, eq=False)
class JointModel:
    """The objective: the deviance, plus a penalty that keeps the parameters finite.

    With the log link the penalty is `score_penalty` * (|U|^2 + |V|^2). With a power, the main
    effects can replace U and V, so a ridge has no effect. Each cell then adds
    `cell_penalty` * 2 (z - 1 - log z) / power^2, where z = 1 + power * t. That is about t^2 near 0,
    and infinite at both ends of the link's domain.

    `symmetric` constrains each column of V to equal that of U, up to sign.
    """

    data: JointData
    power: float = 0.0
    symmetric: bool = False
    score_penalty: float = 0.0
    cell_penalty: float = 0.0

    @property
    def is_penalized(self) -> bool:
        return bool(self.score_penalty or self.cell_penalty)

    @property
    def can_diverge(self) -> bool:
        """The maximum is finite if there is a penalty, or every cell is observed and positive."""
        return (self.data.n_zeros > 0 or self.data.observed is not None) and not self.is_penalized

    def transpose(self) -> JointModel:
        return replace(self, data=self.data.transposed)

    def with_penalty(self, penalty: float) -> JointModel:
        if self.power:
            return replace(self, cell_penalty=penalty / sqrt(self.data.counts.size))
        return replace(self, score_penalty=penalty)

    def make_ridge(self, size: int) -> Array:
        """Return the penalty on each parameter of a row or column; the main effect has none."""
        return self.score_penalty * (np.arange(size) > 0)

    @np.errstate(all="ignore")
    def compute_fitted(self, params: JointParameters) -> Array:
        return self.evaluate(params.compute_predictor(self.power), *self.data.arrays).fitted

    def compute_deviance(self, params: JointParameters) -> float:
        unpenalized, data = self.with_penalty(0), self.data

        @np.errstate(all="ignore")
        def sum_loss(counts: Array, baseline: Array, observed: Array | None, rows: Array) -> float:
            t = JointParameters(rows, params.columns).compute_predictor(self.power)
            return float(unpenalized.evaluate(t, counts, baseline, observed).loss.sum())

        loss = sum_chunks(sum_loss, *data.arrays, params.rows, rows=data.chunk_rows)
        deviance = 2 * (loss - data.saturated_loss)
        return 0.0 if deviance < data.rounding_error else deviance

    def evaluate(self, t: Array, y: Array, baseline: Array, observed: Array | None) -> CellTerms:
        """Return the loss of the counts `y` at the predictor `t`, with two derivatives."""
        power = self.power
        if observed is not None and not power:
            t = t * observed  # exp(t) may overflow there; a power's domain holds for every cell
        log_ratio = np.log1p(power * t) / power if power else t
        fitted = np.exp(log_ratio)
        fitted *= baseline
        loss = fitted.sum(axis=1) - np.vecdot(y, log_ratio)
        residual = y - fitted
        if not power:
            return CellTerms(fitted, loss, residual, fitted, fitted)
        curvature, min_curvature = fitted + power * residual, 0.1 * fitted
        if penalty := self.cell_penalty:
            loss += penalty / power * (t - log_ratio).sum(axis=1)
            residual -= penalty * t
            curvature, min_curvature = curvature + penalty, min_curvature + penalty
        slope = 1 / (1 + power * t)
        square = slope**2
        positive_weight = np.maximum(curvature, min_curvature) * square
        return CellTerms(fitted, loss, residual * slope, curvature * square, positive_weight)


def make_design(other_side: Array, power: float) -> Array:
    """Return the derivatives of t in a row's parameters given the columns', or conversely."""
    design = other_side.copy()
    design[:, 0] = 1 + power * other_side[:, 0]
    return design
