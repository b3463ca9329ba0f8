"""The result of `loglinear`, of `unidiff`, and of `rc` with layers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit, xlogy

from ordinate._formatting import format_count
from ordinate._typing import Array
from ordinate._validation import check_probability
from ordinate.data.sample_size import get_individual_weight
from ordinate.engines.joint.product_model import ProductModel
from ordinate.engines.joint.product_search import add_penalty
from ordinate.engines.joint.search import SearchResult
from ordinate.engines.statistics.cell_sampling import CellSampling
from ordinate.exceptions import TableError
from ordinate.methods.rc.layered.errors import compute_errors, compute_quasi_errors
from ordinate.methods.rc.layered.estimates import Quantities, compute_quantities
from ordinate.methods.rc.layered.structure import ModelStructure
from ordinate.methods.rc.measures import FitMeasures
from ordinate.methods.rc.sampling import RCErrorMethod, build_sampling, make_replicates
from ordinate.results.axes import make_axis_frame
from ordinate.results.base import Result


class AssociationErrors(NamedTuple):
    """Standard errors, shaped like the estimates; None where the model has no such estimate.

    `quasi` holds quasi standard errors of the log layer coefficients: the variance of the
    difference between any two layers is about the sum of their squares. `bias` estimates how much
    noise in the fitted pattern adds to the association; it is 0 with several axes.
    """

    association: pd.Series | None
    layer_coefficients: pd.Series | None
    log_layer_coefficients: pd.Series | None
    quasi: pd.Series | None
    axis_association: pd.DataFrame | None
    rows: pd.DataFrame | None
    columns: pd.DataFrame | None
    diagonal_parameters: pd.DataFrame | None
    bias: pd.Series | None
    method: RCErrorMethod


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AssociationFit(Result, FitMeasures):
    """A model of a square or layered table. What the model does not have is None.

    Attributes
    ----------
    deviance : float
        The Poisson deviance of the counts, scaled to the sample size, without any penalty.
    """

    deviance: float

    # The engine's results.
    structure: ModelStructure
    estimate: SearchResult[Array]
    penalties: Array  # by layer
    reference: Array | None  # column scores that fix the signs of the axes

    @property
    def model(self) -> str:
        """The model's name, such as "unidiff" or "rc_homogeneous"."""
        return self.structure.name

    @property
    def association(self) -> pd.Series | None:
        """Phi by layer: the weighted root mean square of its interaction; negative if reversed.

        For uniform association it is the log odds ratio for a unit step in both scores.
        """
        return self._label_layers(self._quantities.get("association"), "phi")

    @property
    def layer_coefficients(self) -> pd.Series | None:
        """The association of each layer relative to the first."""
        return self._label_layers(self._quantities.get("layer_coefficients"), "coefficient")

    @property
    def axis_association(self) -> pd.DataFrame | None:
        """Phi of an RC model, of shape (n_layers, n_axes)."""
        return self._label_axes(self._quantities)[0]

    @property
    def row_scores(self) -> pd.DataFrame | None:
        """Standard scores of an RC model; indexed by (layer, row) if they differ by layer."""
        return self._label_axes(self._quantities)[1]

    @property
    def column_scores(self) -> pd.DataFrame | None:
        """Standard scores of an RC model; indexed by (layer, column) if they differ by layer."""
        return self._label_axes(self._quantities)[2]

    @property
    def interaction(self) -> pd.DataFrame | None:
        """The first layer's log interaction, centred on both sides; NaN in cells not fitted."""
        layout, values = self.structure.layout, self._quantities.get("interaction")
        return None if values is None else pd.DataFrame(values, layout.rows, layout.columns)

    @property
    def diagonal_parameters(self) -> pd.DataFrame | None:
        """The log of each diagonal count over what the rest predicts, as (classes, layers)."""
        structure = self.structure
        predictor = np.full(structure.predicted.shape, np.nan)
        predictor[structure.predicted] = self.build_model().compute_predictor(self.params)
        with np.errstate(divide="ignore"):
            return self._label_diagonal(np.log(structure.layout.counts) - predictor)

    @property
    def runaway_cells(self) -> list[tuple[object, object, object]]:
        """The (layer, row, column) of the cells in which the unpenalized estimate diverges."""
        layout, (layers, rows, columns) = self.structure.layout, self.estimate.diverged_cells.T
        return [
            *zip(layout.layers[layers], layout.rows[rows], layout.columns[columns], strict=True)
        ]

    @property
    def params(self) -> Array:
        return self.estimate.run.params

    @property
    def n_parameters(self) -> int:
        """Identified parameters, with the margins of every layer."""
        return self.structure.n_parameters

    @property
    def df_residual(self) -> int:
        """Cells less parameters. Empty rows and columns of a layer do not count; other zeros do."""
        return int(self.structure.modelled.sum()) - self.n_parameters

    @property
    def null_deviance(self) -> float:
        """The deviance of independence within each layer."""
        counts, expected = self.structure.layout.counts, self.structure.layout.expected
        return float(2 * (xlogy(counts, counts) - xlogy(counts, expected)).sum())

    @property
    def sample_size(self) -> float | None:
        """The effective number of individuals, or None if the cells cannot be counts."""
        return self.structure.layout.sample_size

    @cached_property
    def fitted_counts(self) -> Array:
        """The expected counts, scaled to the sample size, as (n_layers, n_rows, n_columns)."""
        structure = self.structure
        fitted = structure.layout.counts * structure.diagonal
        fitted[structure.predicted] += self.build_model().compute_fitted(self.params)
        return np.asarray(fitted)

    def fitted(self) -> pd.DataFrame:
        """The expected cells in the tables' own units, indexed by (layer, row) for layers."""
        layout = self.structure.layout
        weights = np.array([*map(get_individual_weight, layout.tables)])[:, None, None]
        cells = np.concatenate(self.fitted_counts * weights)
        return pd.DataFrame(cells, self._index_by_layer(layout.rows, len(weights)), layout.columns)

    def standard_errors(
        self, method: RCErrorMethod = "asymptotic", *, replicates: int = 200, seed: int = 0
    ) -> AssociationErrors:
        """Compute standard errors, allowing for any survey weights, strata and clusters.

        Parameters
        ----------
        method : {"asymptotic", "jackknife", "bootstrap"}, default "asymptotic"
            "asymptotic" treats the weights of the scores as fixed. The others refit the model.
        replicates : int, default 200
            The number of bootstrap tables.
        seed : int, default 0
            The seed of the bootstrap.

        Returns
        -------
        AssociationErrors

        Raises
        ------
        TableError
            If the fit has not converged, or a table has no `sample_size` and non-integer cells.
        """
        if not self.converged:
            raise TableError("Standard errors need a converged fit. Refit with penalty='auto'.")
        sampling = self.build_sampling()
        errors = compute_errors(self, sampling, make_replicates(sampling, method, replicates, seed))
        contrasts = errors.get("contrasts")
        has_contrasts = contrasts is not None and len(contrasts) > 1
        # A length is too large on average, by the variance of its direction.
        noise = (errors.get("direction", np.zeros((1, 0))) ** 2).sum(axis=1).clip(max=1)
        association = self.association
        return AssociationErrors(
            self._label_layers(errors.get("association"), "phi"),
            self._label_layers(errors.get("layer_coefficients"), "coefficient"),
            self._label_layers(None if contrasts is None else contrasts[0], "log_coefficient"),
            self._label_layers(
                compute_quasi_errors(errors["contrasts"]) if has_contrasts else None, "quasi"
            ),
            *self._label_axes(errors),
            self._label_diagonal(errors["diagonal"]),
            None if association is None else association * (1 - np.sqrt(1 - noise)),
            method,
        )

    def association_intervals(
        self, level: float = 0.95, errors: AssociationErrors | None = None
    ) -> pd.DataFrame:
        """Return the association of each layer with a confidence interval, less its bias.

        Parameters
        ----------
        level : float, default 0.95
        errors : AssociationErrors, optional
            The result of `standard_errors`. By default, the asymptotic ones.

        Returns
        -------
        DataFrame
            Indexed by layer: `estimate`, `standard_error`, `lower` and `upper`.

        Raises
        ------
        TableError
            If the model has no association, or as `standard_errors` does.
        """
        check_probability("level", level)
        errors = errors or self.standard_errors()
        estimate, error = self.association, errors.association
        if estimate is None or error is None or errors.bias is None:
            raise TableError(f"The model {self.model} has no measure of association. Use unidiff.")
        margin = error * float(stdtrit(self.build_sampling().degrees_of_freedom, (1 + level) / 2))
        lower, upper = estimate - errors.bias - margin, estimate - errors.bias + margin
        bounds = {"lower": lower.clip(upper=estimate), "upper": upper.clip(lower=estimate)}
        return pd.DataFrame({"estimate": estimate, "standard_error": error} | bounds)

    def summary(self) -> str:
        layout = self.structure.layout
        shape = f"{len(layout.rows):,} x {len(layout.columns):,}"
        subject = (
            f"{format_count(len(layout.layers), 'layer')} of" if layout.is_layered else "a table of"
        )
        estimator = f"penalized ({self.penalty:.3g})" if self.penalty else "maximum likelihood"
        measures = [f"Deviance {self.deviance:,.3f} on {self.df_residual:,} df"]
        measures += [f"p = {self.p_value:.3g}"] * bool(np.isfinite(self.p_value))
        measures += [f"dissimilarity {self.dissimilarity:.1%}"]
        if self.sample_size:
            measures += [f"deviance BIC {self.deviance_bic:,.1f}", f"N = {self.sample_size:,.0f}"]
        lines = [f"{self.structure.title} in {subject} {shape}: {estimator}", "; ".join(measures)]
        if (association := self.association) is not None and not layout.is_layered:
            lines.append(f"Association {association.iloc[0]:.4g}")
        elif association is not None:
            frame = pd.DataFrame(
                {"association": association, "coefficient": self.layer_coefficients}
            )
            lines.append(frame.rename_axis(None).to_string(float_format="{:.4f}".format))
        return "\n".join([*lines, self._describe_search()])

    def build_model(self) -> ProductModel:
        """Return the objective that was minimized, for the engine."""
        layers = np.nonzero(self.structure.predicted)[0]
        return add_penalty(self.structure.model, self.penalties[layers])

    def build_sampling(self) -> CellSampling:
        return build_sampling(self.structure.layout.counts, self.structure.layout.parts)

    @cached_property
    def _quantities(self) -> Quantities:
        counts = self.structure.layout.counts
        batch = compute_quantities(self.structure, self.params[None], counts, self.reference)
        return {name: values[0] for name, values in batch.items()}

    def _get_counts_and_fitted(self) -> tuple[Array, Array]:
        return self.structure.layout.counts, self.fitted_counts

    def _linearize(self) -> tuple[sparse.csr_array, Array]:
        predicted = self.structure.predicted.ravel()
        embedding = sparse.eye_array(len(predicted), format="csr")[:, predicted]
        jacobian = embedding @ self.build_model().compute_jacobian(self.params)
        return sparse.csr_array(jacobian), self.fitted_counts * self.structure.observed

    def _index_by_layer(self, labels: pd.Index, layer_count: int) -> pd.Index:
        layers = self.structure.layout.layers
        return pd.MultiIndex.from_product([layers, labels]) if layer_count > 1 else labels

    def _label_layers(self, values: Array | None, name: str) -> pd.Series | None:
        return (
            None if values is None else pd.Series(values, self.structure.layout.layers, name=name)
        )

    def _label_axes(
        self, quantities: Quantities
    ) -> tuple[pd.DataFrame | None, pd.DataFrame | None, pd.DataFrame | None]:
        if not self.structure.n_axes:
            return None, None, None
        layout = self.structure.layout
        rows, columns = (
            make_axis_frame(np.concatenate(scores), self._index_by_layer(labels, len(scores)))
            for scores, labels in (
                (quantities["rows"], layout.rows),
                (quantities["columns"], layout.columns),
            )
        )
        return make_axis_frame(quantities["axis_association"], layout.layers), rows, columns

    def _label_diagonal(self, cells: Array) -> pd.DataFrame | None:
        structure = self.structure
        if not (structure.diagonal & structure.predicted).any():
            return None
        rows, columns = np.nonzero(structure.diagonal.any(axis=0))
        layout = structure.layout
        return pd.DataFrame(cells[:, rows, columns].T, layout.rows[rows], layout.layers)
