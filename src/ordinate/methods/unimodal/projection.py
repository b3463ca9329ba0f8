"""The positions of new rows."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.data import Table, TableLike, as_table, join_metadata, validate_new_rows
from ordinate.data.cells import compute_mapped_margins, is_integer_valued
from ordinate.data.labels import get_label_indices
from ordinate.engines.marginal.depth import Projection, project_rows
from ordinate.engines.marginal.latent_prior import LatentPrior, StandardNormalPrior
from ordinate.engines.marginal.regression_prior import RegressionPrior
from ordinate.exceptions import TableError
from ordinate.methods.unimodal import inputs
from ordinate.methods.unimodal.base import UnimodalBase
from ordinate.methods.unimodal.design import Metadata
from ordinate.methods.unimodal.family_cells import check_new_cells
from ordinate.methods.unimodal.inputs import CellArgument
from ordinate.notes import Note, emit_warning
from ordinate.parallel import chunks
from ordinate.results.axes import make_axis_frame

OTHER_DEPTH_PROBABILITY = 0.5  # before the cells of a new row are seen


class CellSummary(NamedTuple):
    """What `transform` needs of the fitted cells."""

    checksums: Array  # (n,)
    total_quantiles: Array  # the minimum, median and maximum of the rows that are not empty
    is_integer_valued: bool


class ProjectionMethods(UnimodalBase):
    """The methods of `UnimodalFit` for rows that it was not fitted to."""

    def transform(
        self,
        new_rows: TableLike,
        *,
        metadata: Metadata = None,
        offset: CellArgument = None,
        trials: CellArgument = None,
    ) -> pd.DataFrame:
        """Estimate the positions of new rows, with the curves held fixed.

        Under a log link, a row may be sampled more or less than the fitted rows were, or be given
        as percentages or proportions. A row of the fitted table gets its fitted position.

        Parameters
        ----------
        new_rows
            Of shape (n_new_rows, n_columns). Columns are matched by label.
        metadata : optional
            The covariates of the new rows, by id. Their predictors and groups, if the fit has any,
            inform the positions too. By default `new_rows.row_metadata`, or that of fitted rows.
        offset, trials : optional
            As in `unimodal`, for the new rows. A scalar or "totals" carries over from the fit.

        Returns
        -------
        DataFrame
            Of shape (n_new_rows, n_axes).

        Raises
        ------
        TableError
            If the fit has covariates, or an `offset` or `trials` for each row, and the new rows
            lack them; if they have an `offset` or `trials` though the fit had none; or if the rows
            are invalid for the fit.
        """
        table, projection = compute_projection(self, new_rows, metadata, offset, trials)
        return make_axis_frame(projection.x, table.rows)

    @cached_property
    def cell_summary(self) -> CellSummary:
        """What `transform` needs of the fitted cells, so that a saved fit can do without them."""
        table = self.table
        quantiles = np.quantile(table.margins[0][table.sizes[0] > 0], [0, 0.5, 1])
        return CellSummary(_compute_checksums(table), quantiles, is_integer_valued(table.values))


def compute_projection(
    fit: ProjectionMethods,
    new_rows: TableLike,
    metadata: Metadata = None,
    offset: CellArgument = None,
    trials: CellArgument = None,
) -> tuple[Table, Projection]:
    """Return the validated `new_rows` and their posterior. The arguments are as in `transform`."""
    fitted, family, parameters = fit.arguments, fit.distribution, fit.estimate.parameters
    is_counts = not family.is_signed
    offset = _inherit_argument("offset", offset, "totals" if fitted.uses_totals else fitted.offset)
    trials = _inherit_argument("trials", trials, fitted.trials)
    keep = not is_counts or not (parameters.has_row_effects or fitted.uses_totals)
    table = validate_new_rows(new_rows, fit.table, counts=is_counts, keep_empty_rows=keep)
    if is_counts and len(empty := table.rows[table.sizes[0] == 0]):
        text = f"Rows with only zeros are placed by that alone: {format_list(empty)}."
        emit_warning(Note(text, "empty_new_rows", row_count=len(empty)))
    is_fitted, own_indices = _match_fitted_rows(table, fit)
    frame = _find_metadata(fit, table, metadata, own_indices)
    other_depth_prior = np.zeros(len(table.rows))
    if family.link.is_multiplicative:
        table, is_rescaled = _rescale_relative_rows(table, fit.cell_summary, fit.unit)
        if not fitted.uses_totals:
            other_depth_prior[~is_fitted & (table.margins[0] > 0)] = OTHER_DEPTH_PROBABILITY
            other_depth_prior[is_rescaled] = 1
    else:
        check_new_cells(family, table)
    is_per_cell = any(np.ndim(cast("ArrayLike", x)) > 1 for x in (offset, trials))
    input_table = as_table(new_rows) if is_per_cell else table
    arguments = inputs.align_arguments(table, input_table, offset, trials, None)
    data, _ = inputs.make_model_data(table, family, fit.scale, arguments)
    if frame is not None and fit.design.covariates is not None:
        data = replace(data, covariates=fit.design.covariates.encode(frame))
    prior, is_fixed = make_new_prior(fit, frame), fit.estimate.is_fixed
    return table, project_rows(data, parameters, prior, is_fixed, other_depth_prior)


def make_new_prior(fit: UnimodalBase, metadata: pd.DataFrame | None) -> LatentPrior:
    """Return the prior of new rows, which have this `metadata` or none."""
    prior = fit.estimate.latent_prior
    if isinstance(prior, RegressionPrior):
        return fit.design.make_prior(metadata, prior.model)
    return prior if isinstance(prior, StandardNormalPrior) else StandardNormalPrior()


def _find_metadata(
    fit: UnimodalBase, table: Table, metadata: Metadata, own_indices: Array
) -> pd.DataFrame | None:
    """`own_indices` gives each row's index in the fit, or -1 if its id or its cells differ."""
    design = fit.design
    if not (design.covariates or design.predictors or design.groups):
        return None
    # A fit that was saved without its metadata raises an error here, unless the rows bring theirs.
    is_own = metadata is None and bool((own_indices >= 0).all())
    is_own &= isinstance(design.metadata, pd.DataFrame) or table.row_metadata is None
    if is_own and design.metadata is not None:
        return design.metadata.iloc[own_indices]
    if metadata is not None or table.row_metadata is not None:
        return join_metadata(table, metadata)[0]
    if design.covariates is not None:
        raise TableError(
            f"The fit has covariates={design.covariates.formula!r}. "
            "Pass their values for the new rows as metadata=."
        )
    return None


def _match_fitted_rows(table: Table, fit: ProjectionMethods) -> tuple[Array, Array]:
    """Return whether each row has the cells of a fitted row, and its index if it has its id too."""
    new, old = _compute_checksums(table), fit.cell_summary.checksums
    ordered, margin = np.sort(old), 1e-12 * abs(new)
    is_fitted = ordered.searchsorted(new - margin) < ordered.searchsorted(new + margin, "right")
    indices = get_label_indices(table.rows, fit.table.rows)
    return is_fitted, np.where(abs(old[indices] - new) <= margin, indices, -1)


def _compute_checksums(table: Table) -> Array:
    weights = np.random.default_rng(0).uniform(1, 2, len(table.columns))
    return chunks.stack_chunks(lambda chunk: np.asarray(chunk @ weights), table.values)


def _rescale_relative_rows(table: Table, fitted: CellSummary, unit: float) -> tuple[Table, Array]:
    """Give the median fitted total to rows that are not in the fit's units, and mark those rows.

    The size of their cells says nothing of their precision. Such a row has fractions where the fit
    has counts, or a total far outside the fitted range.
    """
    totals, (minimum, median, maximum) = table.margins[0], fitted.total_quantiles
    is_relative = np.asarray(totals > 10 * maximum)
    if fitted.is_integer_valued:
        fraction_counts = compute_mapped_margins(table.values, lambda y: abs(y - y.round()) > 1e-6)
        is_relative |= fraction_counts[0] > 0
    else:
        is_relative |= (totals > 0) & (totals < min(minimum / 10, 10 * unit))
    if not is_relative.any():
        return table, is_relative
    factors = np.where(is_relative, median / np.maximum(totals, 1e-300), 1)
    values = chunks.map_matrix(chunks.scale_rows, table.values, factors)
    return replace(table, values=values), is_relative


def _inherit_argument(name: str, new: CellArgument, fitted: CellArgument) -> CellArgument:
    """Return the argument for new rows. A scalar, or "totals", carries over from the fit."""
    if new is not None and fitted is None:
        raise TableError(f"The fit had no {name}, so the new rows can have none.")
    if new is None and isinstance(fitted, np.ndarray):
        raise TableError(f"The fit had {name} for its rows. Pass {name}= for the new rows too.")
    return fitted if new is None else new
