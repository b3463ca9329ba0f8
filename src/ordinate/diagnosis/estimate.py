"""The first step of `diagnose` and `analyze`: the table's structure, and a model of it."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.data import Table
from ordinate.diagnosis.contingency.diagonal import fit_with_diagonal
from ordinate.diagnosis.contingency.sampling import has_noise_floor, is_cross_classification
from ordinate.diagnosis.contingency.spectrum import count_contingency_gradients
from ordinate.diagnosis.evidence import MORE_THAN_THREE, DimensionEstimate
from ordinate.diagnosis.settings import MAX_REPLICATION_STATISTIC
from ordinate.diagnosis.structure import describe_copies, estimate_structure, find_perfect_seriation
from ordinate.diagnosis.subset import AnalysisSubset, select_subset
from ordinate.engines.quasi.preparation import WorkingSample, prepare_sample
from ordinate.engines.statistics.regression import orthonormalize, standardize
from ordinate.exceptions import OrdinateWarning
from ordinate.methods.order_constraints import Constraints
from ordinate.methods.rc import RCFit, rc
from ordinate.methods.unimodal import UnimodalFit
from ordinate.methods.unimodal.design import StudyDesign, build_study_design
from ordinate.methods.unimodal.fitting import FitOptions, fit_model
from ordinate.methods.unimodal.robust import SupportedGradients, fit_robustly
from ordinate.notes import Note
from ordinate.parallel.chunks import to_dense


class StudyOptions(NamedTuple):
    """The arguments that describe the rows. `metadata` is in the order of the full table."""

    metadata: pd.DataFrame | None = None
    covariates: str | None = None
    groups: str | None = None
    constraints: Constraints | None = None

    @property
    def needs_model(self) -> bool:
        """Whether only the unimodal model can give the requested gradients."""
        return self.covariates is not None or self.constraints is not None


class HeldOutSample(NamedTuple):
    """`table` is the subset in canonical order, and `row_order` its indices in the subset."""

    table: Table
    row_order: Array
    working: WorkingSample


@dataclass(frozen=True, eq=False)
class StructureEstimate:
    """A validated table and its structure. A cross-classification has no `model`."""

    table: Table
    subset: AnalysisSubset
    options: StudyOptions
    design: StudyDesign  # of the subset's rows
    dimensions: DimensionEstimate
    model: UnimodalFit | None = None

    @property
    def covariates(self) -> Array:
        values = self.design.covariate_values
        return np.zeros((len(self.subset.rows), 0)) if values is None else values

    @cached_property
    def observed(self) -> Table:
        """The subset with its own diagonal."""
        subset = self.subset
        return subset.take_rows(self.table, subset.rows) if subset.diagonal_excess else subset.table

    def fit_rc(self, n_axes: int) -> RCFit:
        starts = None if self.model is None else 1
        if self.subset.diagonal_excess:
            return fit_with_diagonal(self.observed, n_axes, starts)
        return rc(self.observed, n_axes, starts=starts)


def estimate_table_structure(
    table: Table, options: StudyOptions
) -> tuple[StructureEstimate, HeldOutSample | None]:
    """Return the estimate, and the sample that held-out prediction used, if it decided."""
    subset = select_subset(table)
    metadata = None if options.metadata is None else options.metadata.iloc[subset.rows]
    design, _ = build_study_design(subset.table, metadata, options.covariates, None, options.groups)
    contingency = None
    is_plain = not options.needs_model and options.groups is None
    if is_plain and (table.sample_size is not None or is_cross_classification(subset.table)):
        contingency = count_contingency_gradients(subset.table)
    # In overdispersed counts, prediction can find a gradient that the spectrum does not show.
    is_open = contingency is None or (
        not contingency.n_gradients and contingency.steps[0].close and has_noise_floor(subset.table)
    )
    sample = _prepare_held_out_sample(subset.table, design) if is_open else None
    dimensions = None if sample is None else _cross_validate(sample)
    if dimensions is None or (contingency is not None and not dimensions.n_gradients):
        contingency = contingency or count_contingency_gradients(subset.table)
        return StructureEstimate(table, subset, options, design, contingency), None
    return StructureEstimate(table, subset, options, design, dimensions), sample


def attach_model(estimate: StructureEstimate) -> StructureEstimate:
    """Fit the unimodal model to a table of sites. Axes are classified against its gradients."""
    subset, options, dimensions = estimate.subset, estimate.options, estimate.dimensions
    if dimensions.basis == "spectrum":
        return estimate
    count = min(dimensions.n_gradients, 3)
    fit_options = FitOptions(
        max(count, 1),
        row_effects=False if dimensions.basis == "nested" else "auto",
        progress=False,
        compare_families=False,
        **options._asdict(),
    )
    if options.constraints is None:
        working = pd.DataFrame(dimensions.positions, subset.table.rows)
        model = fit_robustly(
            subset.table, fit_options, SupportedGradients(working, _leaves_correlation(dimensions))
        )
    else:
        model = fit_model(estimate.table, fit_options)
    if count and dimensions.basis != "seriation":
        positions = model.row_scores.reindex(subset.table.rows, fill_value=0).to_numpy()
        dimensions = dimensions._replace(positions=_append_fourth(positions, dimensions))
    return replace(estimate, dimensions=dimensions, model=model)


def suppress_fit_warnings() -> warnings.catch_warnings[None]:
    """Intermediate fits keep their warnings as notes; most do not concern the verdict."""
    return warnings.catch_warnings(action="ignore", category=OrdinateWarning)


def _prepare_held_out_sample(table: Table, design: StudyDesign) -> HeldOutSample | None:
    rows, columns = table.compute_canonical_order()
    groups, covariates = (
        None if values is None else values[rows]
        for values in (design.group_indices, design.covariate_values)
    )
    ordered = table.take(rows, columns)
    working = prepare_sample(to_dense(ordered.values), groups, covariates)
    return None if working is None else HeldOutSample(ordered, rows, working)


def _cross_validate(sample: HeldOutSample) -> DimensionEstimate:
    """Return the structure, with rows in the order of the subset."""
    estimate = estimate_structure(sample.working.validation)
    if not estimate.n_gradients:
        estimate = find_perfect_seriation(to_dense(sample.table.values)) or estimate
    inverse = np.argsort(sample.row_order)
    notes: tuple[Note, ...] = tuple(describe_copies(sample.table, sample.working))
    return estimate._replace(
        positions=estimate.positions[inverse],
        clusters=None if estimate.clusters is None else estimate.clusters[inverse],
        angles=None if estimate.angles is None else estimate.angles[inverse],
        notes=notes,
    )


def _leaves_correlation(dimensions: DimensionEstimate) -> bool:
    """Whether an axis beyond the model's replicates, though it may be too weak to be counted."""
    if dimensions.structure != "gradients":
        return False
    statistic = len(dimensions.positions) * dimensions.steps[-1].replication ** 2
    return dimensions.n_gradients == MORE_THAN_THREE or statistic > MAX_REPLICATION_STATISTIC


def _append_fourth(positions: Array, dimensions: DimensionEstimate) -> Array:
    """The model has at most three gradients, so a fourth is what the working model has besides."""
    if dimensions.n_gradients < MORE_THAN_THREE:
        return positions
    basis, working = orthonormalize(positions), standardize(dimensions.positions)
    residuals = working - basis @ (basis.T @ working) / len(basis)
    return np.hstack([positions, np.linalg.svd(residuals, full_matrices=False)[0][:, :1]])
