"""Fit the candidate methods, and score them all in the same way."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.data import Table, find_connected_components
from ordinate.diagnosis import Diagnosis
from ordinate.diagnosis.estimate import HeldOutSample, StructureEstimate
from ordinate.engines.quasi.projection import RowProjector
from ordinate.engines.statistics.ranks import compute_spearman
from ordinate.engines.statistics.regression import compute_smooth_variances, orthonormalize
from ordinate.engines.transforms import apply_transform
from ordinate.methods.classical import ca, dca, pca
from ordinate.methods.distance import pcoa
from ordinate.methods.rc import rc
from ordinate.methods.unimodal.robust import RobustFit
from ordinate.parallel.chunks import to_dense
from ordinate.results.ordination import Ordination

HALF_ITERATIONS = 8  # a fit to half of the columns is only scored, so it need not converge
SITE_METHODS: dict[str, Callable[[Table, int], Ordination]] = {
    "pca": pca,
    "ca": ca,
    "ca_sqrt": partial(ca, transform="sqrt"),
    "pca_hellinger": partial(pca, transform="hellinger"),
    "pcoa": pcoa,
    "dca": lambda table, _: dca(table),
    "rc": lambda table, n_axes: rc(
        table, n_axes, starts=1, penalty=1.0, max_iterations=HALF_ITERATIONS
    ),
}


class Candidate(NamedTuple):
    """A method's best axes, from 1, the subset's rows on them, and how much they explain."""

    axes: tuple[int, ...]
    is_complete: bool  # it has an axis for each gradient
    scores: Array
    contributions: Array  # of each column to `explained`

    @property
    def explained(self) -> float:
        return max(float(self.contributions.sum()), 0)


def fit_classical_methods(estimate: StructureEstimate) -> dict[str, Ordination]:
    """Fit PCA and CA to the full table, and the others to the subset."""
    n_axes = 4 if estimate.dimensions.n_gradients < 3 else 7
    block_axes = min(len(estimate.subset.components) - 1, 3)
    fits = {name: SITE_METHODS[name](estimate.table, n_axes + block_axes) for name in ("pca", "ca")}
    others = ["dca"] if estimate.model is None else ["ca_sqrt", "pca_hellinger", "pcoa", "dca"]
    return fits | {name: SITE_METHODS[name](estimate.observed, n_axes) for name in others}


def score_candidates(
    estimate: StructureEstimate,
    sample: HeldOutSample | None,
    fits: Mapping[str, Ordination],
    diagnosis: Diagnosis,
) -> dict[str, Candidate]:
    """Give each method its axes that carry gradients, and its first others if it lacks some."""
    count, table, candidates = min(max(diagnosis.n_gradients, 1), 3), estimate.subset.table, {}
    halves = None if sample is None else _Halves(estimate, sample)
    for method, fit in fits.items():
        rows = diagnosis.axes[diagnosis.axes["method"] == method]
        is_gradient = rows["verdict"] == "gradient"
        carriers = rows[is_gradient].sort_values(["gradient", "axis"])["axis"].tolist()
        others = rows["axis"][~is_gradient & (rows["pattern"] != "blocks")].tolist()
        axes = tuple([*carriers, *others][:count])
        scores = fit.row_scores.reindex(table.rows, fill_value=0).to_numpy()[
            :, np.array(axes, int) - 1
        ]
        if halves is None:
            contributions = _compute_contributions([(_compute_targets(table), scores)])
        else:
            skipped = (rows["pattern"] == "blocks").to_numpy().cumsum()  # a half has no such axes
            indices = [axis - 1 - skipped[axis - 1] for axis in axes]
            contributions = halves.score_method(method, indices)
        candidates[method] = Candidate(axes, len(carriers) >= count, scores, contributions)
    return candidates


def make_comparison_frame(candidates: Mapping[str, Candidate], recommended: str) -> pd.DataFrame:
    records = {
        method: {
            "axes": ", ".join(map(str, candidate.axes)),
            "explained": candidate.explained,
            "agreement": compute_agreement(candidate, candidates[recommended]),
            "recommended": method == recommended,
        }
        for method, candidate in candidates.items()
    }
    return pd.DataFrame.from_dict(records, orient="index").rename_axis("method")


def compute_agreement(first: Candidate, second: Candidate) -> float:
    if not (first.axes and second.axes):
        return 0.0
    return abs(compute_spearman(first.scores[:, 0], second.scores[:, 0]))


class _Halves:
    """Two halves of the columns: positions from each predict the other."""

    def __init__(self, estimate: StructureEstimate, sample: HeldOutSample) -> None:
        self.estimate = estimate
        self.validation, columns = sample.working.validation, sample.working.columns
        is_first, self.rows = self.validation.is_first_half, sample.table.rows
        halves = [sample.table.take(columns=columns[mask]) for mask in (is_first, ~is_first)]
        basis = orthonormalize(self.validation.covariates.astype(float)) / len(self.rows) ** 0.5
        self.targets = [_compute_targets(half, basis) for half in reversed(halves)]
        self.tables = [half.take(*find_connected_components(half)[0]) for half in halves]

    def score_method(self, method: str, indices: list[int]) -> Array:
        model = self.estimate.model
        assert model is not None
        is_plain_model = method == "unimodal" and not isinstance(model, RobustFit)
        if is_plain_model and self.estimate.dimensions.basis != "nested":
            positions = list(self.validation.fit_halves(model.n_axes)[..., indices])
        else:
            positions = [self._refit(method, table, indices) for table in self.tables]
        return _compute_contributions(list(zip(self.targets, positions, strict=True)))

    def _refit(self, method: str, table: Table, indices: list[int]) -> Array:
        if min(table.shape) < 3 or not indices:
            return np.zeros((len(self.rows), 0))
        model, axis_count = self.estimate.model, int(max(indices)) + 1
        if method != "unimodal":
            scores = SITE_METHODS[method](table, axis_count).row_scores
        elif isinstance(model, RobustFit):
            cells, order = to_dense(table.values), np.arange(len(table.columns))
            projector = RowProjector.from_rows(cells, model.n_axes, order)
            scores = pd.DataFrame(projector.project_rows(cells)[0], table.rows)
        else:  # a gradient of richness
            scores = pd.DataFrame(table.sizes[0], table.rows, dtype=float)
        kept = [index for index in indices if index < scores.shape[1]]
        return scores.reindex(self.rows, fill_value=0).to_numpy()[:, kept]


def _compute_targets(table: Table, covariate_basis: Array | None = None) -> tuple[Array, Array]:
    """Return the Hellinger table, less the covariates' effects, and each column's frequency."""
    roots = to_dense(apply_transform(table.values, "hellinger"))
    frequency = np.count_nonzero(roots, axis=0)
    if covariate_basis is not None:
        roots = roots - covariate_basis @ (covariate_basis.T @ roots)
    return roots, frequency


def _compute_contributions(parts: list[tuple[tuple[Array, Array], Array]]) -> Array:
    """Return each column's adjusted R2 on smooth curves, times its proportion of the frequency."""
    weighted, total_frequency = [], sum(frequency.sum() for (_, frequency), _ in parts)
    for (roots, frequency), positions in parts:
        explained, total = compute_smooth_variances(roots, positions) if positions.size else (0, 1)
        weighted.append(frequency * explained / (total + 1e-12))
    return np.asarray(np.concatenate(weighted) / total_frequency)
