"""Robust positions, for a table that the maximum likelihood fit does not describe.

Free tolerances and heavy counts let that fit wind one gradient through several, or bend a long one.
If its residuals or its axes show either, the positions come from the rigid model, in as many
dimensions as held-out cells support, and only the curves are fitted by maximum likelihood.
"""

import warnings
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ordinate._formatting import format_count
from ordinate._typing import Array
from ordinate.data import Table, TableLike, as_table, validate_new_rows, validate_table
from ordinate.engines.marginal.latent_prior import KnownPositions, StandardNormalPrior
from ordinate.engines.marginal.posterior import compute_posterior
from ordinate.engines.marginal.settings import FITTING
from ordinate.engines.quasi import settings
from ordinate.engines.quasi.preparation import prepare_sample, sample_rows
from ordinate.engines.quasi.projection import RowProjector
from ordinate.exceptions import OrdinateWarning
from ordinate.methods.unimodal.adequacy import fails_in_sample, is_adequate
from ordinate.methods.unimodal.design import Metadata, build_study_design
from ordinate.methods.unimodal.fitting import FitOptions, fit_model
from ordinate.methods.unimodal.inputs import CellArgument
from ordinate.methods.unimodal.result import UnimodalFit
from ordinate.notes import Note, emit_warning, has_code
from ordinate.parallel.chunks import take_rows
from ordinate.results.axes import compute_axis_signs, make_axis_frame

KNOWN_VARIANCE, MAX_AXES = 1e-8, 3


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RobustFit(UnimodalFit):
    """A `UnimodalFit` whose positions on the supported gradients come from `projector`."""

    projector: RowProjector

    def transform(
        self,
        new_rows: TableLike,
        *,
        metadata: Metadata = None,
        offset: CellArgument = None,
        trials: CellArgument = None,
    ) -> pd.DataFrame:
        """Estimate the positions of new rows, as `UnimodalFit.transform` does.

        Multiplying a row by a constant does not change its position on a supported gradient.
        """
        table = validate_new_rows(new_rows, self.table)
        x = self.projector.project_rows(table.values)[0]
        if x.shape[1] < self.n_axes or offset is not None or trials is not None:
            others = super().transform(table, metadata=metadata, offset=offset, trials=trials)
            x = np.hstack([x, others.to_numpy()[:, x.shape[1] :]])
        return make_axis_frame(x, table.rows)

    def _flip_axes(self, signs: Array) -> Self:
        matrix = self.projector.matrix * signs[: self.projector.matrix.shape[1]]
        return replace(super()._flip_axes(signs), projector=self.projector._replace(matrix=matrix))


class SupportedGradients(NamedTuple):
    """What held-out prediction has shown of a table already."""

    positions: pd.DataFrame  # on the gradients that it supports
    has_correlated_residuals: bool  # beyond the gradients to be fitted


def fit_robustly(
    table: TableLike, options: FitOptions, supported: SupportedGradients | None = None
) -> UnimodalFit:
    """Fit by maximum likelihood, and replace the positions if that fit is inadequate."""
    input_table, (positions, is_rejected) = as_table(table), supported or (None, False)
    dimension = None if positions is None else positions.shape[1]
    is_default = _is_default_model(options)
    if dimension == options.n_axes > 1:  # they replace the search over starts
        options = options._replace(start=positions)
    if not is_default or not options.n_axes or input_table.statistics.minimum < 0:
        return fit_model(input_table, options)
    with warnings.catch_warnings(record=True, action="always", category=OrdinateWarning) as caught:
        is_rejected = is_rejected or fails_in_sample(input_table, options)
        fit = None if is_rejected else fit_model(input_table, options)
    if fit is None or not is_adequate(fit):
        valid = validate_table(input_table)
        if projector := _fit_projector(valid, options, dimension):
            return _refit_curves(valid, options, projector)
    if fit is None:
        return fit_model(input_table, options)
    for warning in caught:
        warnings.warn(warning.message, stacklevel=4)
    return fit


def _is_default_model(options: FitOptions) -> bool:
    """Any other option asks for one particular model, which is then fitted as it is."""
    free = {"n_axes", "metadata", "groups", "max_iterations", "progress", "compare_families"}
    defaults = {k: v for k, v in FitOptions._field_defaults.items() if k not in free}
    values = ((getattr(options, name), default) for name, default in defaults.items())
    return all(isinstance(value, str | None) and value == default for value, default in values)


def _fit_projector(table: Table, options: FitOptions, dimension: int | None) -> RowProjector | None:
    """Return the rigid model with the gradients that held-out cells support, or None."""
    rows, columns = table.compute_canonical_order()
    cells = take_rows(table.values, rows := sample_rows(rows, settings.SAMPLE_ROWS))
    if dimension is None:
        design, _ = build_study_design(table, options.metadata, None, None, options.groups)
        groups = None if design.group_indices is None else design.group_indices[rows]
        sample = prepare_sample(cells[:, columns], groups)
        tests = sample.validation.test_gradients(MAX_AXES) if sample else ()
        dimension = sum(test.is_counted for test in tests)
    return RowProjector.from_rows(cells, min(dimension, MAX_AXES), columns) if dimension else None


def _refit_curves(table: Table, options: FitOptions, projector: RowProjector) -> RobustFit:
    """Project every row, and fit the curves with those positions held fixed."""
    dimension, d = len(projector.centre), min(options.n_axes, min(table.shape) - 1)
    k = min(d, dimension)
    projector = projector._replace(matrix=projector.matrix[:, :k])
    x, variances = projector.project_rows(table.values)

    def make_prior(_: Table) -> KnownPositions:
        return KnownPositions(x, np.full(x.shape, KNOWN_VARIANCE))

    # An unsupported axis starts as an unrelated function of the first.
    start = pd.DataFrame(
        np.hstack([x, np.sin(x[:, :1] * 100 * np.arange(1, d - k + 1))]), table.rows
    )
    fit = fit_model(table, options._replace(start=start, make_prior=make_prior))
    estimate, rows = fit.estimate, fit.estimate.rows
    marginal = compute_posterior(
        fit.data, estimate.parameters, StandardNormalPrior(), False, FITTING
    )
    z, covariance = np.hstack([x, marginal.z[:, k:d], rows.z[:, d:]]), rows.covariance.copy()
    covariance[:, range(k), range(k)] = variances
    estimate = estimate._replace(
        rows=marginal._replace(z=z, modal_z=z, covariance=covariance),
        evidence=estimate.evidence + marginal.log_likelihood - rows.log_likelihood,
    )
    notes = (*fit.notes, _describe_positions(dimension, d))
    if k < d and not any(has_code(note, "unsupported_axis") for note in notes):
        text = f"Held-out cells support {format_count(k, 'gradient')} here, not n_axes={d}."
        notes += (emit_warning(Note(text, "unsupported_axis", supported_count=k)),)
    fit = replace(fit, estimate=estimate, notes=notes)
    result = RobustFit(**{x.name: getattr(fit, x.name) for x in fields(fit)}, projector=projector)
    return result._flip_axes(compute_axis_signs(estimate.parameters.optima, table.columns))


def _describe_positions(dimension: int, axis_count: int) -> Note:
    text = (
        "A maximum likelihood fit would leave correlated residuals or bend a gradient, so the "
        "positions are robust: they come from cube roots of the cells and equal tolerances, with "
        f"the {format_count(dimension, 'gradient')} that held-out cells support"
        f"{', in order of explained variation' * (dimension > 1)}"
        f"{f'; n_axes={axis_count} takes the first' * (axis_count < dimension)}. "
        "The curves are fitted given those positions. For maximum likelihood, name the family=."
    )
    return Note(text, "robust_positions", dimension=dimension)
