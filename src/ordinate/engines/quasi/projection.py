"""Robust positions for any row: the rigid model's posterior, on axes of explained variation."""

from typing import NamedTuple, Self

import numpy as np

from ordinate._typing import Array, Chunk, Matrix
from ordinate.engines.quasi import settings
from ordinate.engines.quasi.bilinear import fit_bilinear
from ordinate.engines.quasi.model import normalize_log_weights
from ordinate.engines.quasi.preparation import count_columns, sample_columns
from ordinate.engines.quasi.spaces import make_gradient_space
from ordinate.engines.transforms import apply_transform
from ordinate.parallel import chunks

_CHUNK_NODE_CELLS = 2**19


class RowProjector(NamedTuple):
    """Response surfaces in D dimensions, and the affine map from those to the d reported axes."""

    columns: Array  # (m,): indices in the table
    coefficients: Array  # (m, p)
    precisions: Array  # (m,)
    centre: Array  # (D,)
    matrix: Array  # (D, d)
    power: float = 0.25  # of the cells; the default is that of saved fits without this field

    @classmethod
    def from_rows(cls, cells: Chunk, dimension: int, order: Array) -> Self:
        """Fit `dimension` gradients to `cells`, whose columns have this `order`.

        The axes are the principal axes of the Hellinger table's linear fit on the positions.
        """
        frequency = np.asarray((cells != 0).sum(axis=0))[order]
        limits = np.array(settings.PROJECTION_CELL_RANGE) // cells.shape[0]
        limit = count_columns(frequency, cells.shape[0], limits)
        columns = order[sample_columns(frequency * (frequency > 1), limit)]
        fit = fit_bilinear(chunks.to_dense(cells[:, columns]), dimension)
        coefficients = np.zeros((len(columns), make_gradient_space(dimension).basis.shape[1]))
        coefficients[:, 0], coefficients[:, 1 : 1 + dimension] = fit.intercepts, fit.slopes
        precisions = np.full(len(columns), 1 / settings.BILINEAR_DISPERSION)
        surfaces = columns, coefficients.astype(np.float32), precisions.astype(np.float32)
        projector = cls(*surfaces, np.zeros(dimension), np.eye(dimension), power=1 / 3)
        x = projector.project_rows(cells)[0]
        centre = x.mean(axis=0)
        basis, singular_values, rotation = np.linalg.svd(x - centre, full_matrices=False)
        projections = chunks.to_dense(apply_transform(cells, "hellinger").T @ basis)
        axes = np.linalg.svd(projections, full_matrices=False)[2].T
        whitening = rotation.T * len(x) ** 0.5 / (singular_values + 1e-9)
        return projector._replace(centre=centre, matrix=whitening @ axes)

    def project_rows(self, cells: Matrix) -> tuple[Array, Array]:
        """Return each row's posterior mean (n, d) and variance (n, d). Its scale plays no part."""
        space = make_gradient_space(len(self.centre), is_fine=True)
        x, weights = (space.nodes - self.centre) @ self.matrix, self.precisions[:, None]
        # Given its total, a row is multinomial: y . eta, less the total times log sum exp(eta).
        log_totals = normalize_log_weights(space.basis @ self.coefficients.T + np.log(weights.T))[1]
        design = np.vstack([space.basis.T, -log_totals.T], dtype=np.float32)
        loadings = np.hstack([self.coefficients * weights, weights])
        powers = np.hstack([x, x * x], dtype=np.float32)

        def compute_moments(chunk: Chunk) -> Array:
            roots = chunks.map_cells(chunk[:, self.columns], lambda y: y**self.power)
            scale = (roots > 0).sum(axis=1) / (roots.sum(axis=1) + 1e-300)  # to a mean of 1
            log_weights = (roots @ loadings * scale[:, None]).astype(np.float32) @ design
            return np.asarray(normalize_log_weights(log_weights)[0] @ powers, float)

        moments = chunks.stack_chunks(compute_moments, cells, rows=_CHUNK_NODE_CELLS // len(x))
        means, squares = np.hsplit(moments, 2)
        resolution = (4 / len(x) ** (1 / len(self.centre))) ** 2 / 12  # within a node's cell
        return means, np.maximum(squares - means**2, 0) + resolution
