"""The numbers behind the gallery that "Diabolic horseshoes" describes and does not print."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial
from scipy.special import xlogy

from ordinate._typing import Array
from ordinate.data import Table
from ordinate.engines.linalg import compute_ca_axes
from ordinate.exceptions import OrdinateWarning
from ordinate.methods.rc import rc
from ordinate.simulate import bivariate
from ordinate.simulate.distributions import DistributionName
from ordinate.theory import canonical_functions


class GalleryCase(NamedTuple):
    """A distribution of the gallery. `base` is the axis, from 0, that the others are curves of."""

    title: str
    distribution: DistributionName
    parameters: dict[str, Any]
    base: int = 0


MEIXNER_CASES = (
    GalleryCase("Normal 0.5", "normal", {"rho": 0.5}),
    GalleryCase("Normal 0.8", "normal", {"rho": 0.8}),
    GalleryCase("Poisson", "poisson", {}),
    GalleryCase("Gamma", "gamma", {}),
    GalleryCase("Negative binomial", "negative_binomial", {}),
    GalleryCase("Binomial", "binomial", {}),
    GalleryCase("Hyperbolic secant", "hyperbolic_secant", {}),
)
UNIFORM_CASES = (
    GalleryCase("FGM 0.9", "fgm", {"alpha": 0.9}),
    GalleryCase("Legendre (0.3, 0.15)", "legendre", {"alpha": (0.3, 0.15)}),
    GalleryCase("Legendre (0.15, 0.3)", "legendre", {"alpha": (0.15, 0.3)}, base=1),
    GalleryCase("Cosine (0.3, 0.15)", "cosine", {"alpha": (0.3, 0.15)}),
    GalleryCase("Cosine (0.15, 0.3)", "cosine", {"alpha": (0.15, 0.3)}, base=1),
)
TWO_GRADIENTS = (0.8, 0.5)


class AxisPattern(NamedTuple):
    """A method's first three axes: row scores with variance 1, and singular values or phi."""

    scores: Array
    strengths: Array
    weights: Array
    base: int

    def get_axis(self, degree: int) -> int | None:
        """The axis that should be a polynomial of this degree in the base, if the table has it."""
        others = [axis for axis in range(len(self.strengths)) if axis != self.base]
        return others[degree - 2] if degree - 2 < len(others) else None

    def fit_polynomial(self, degree: int) -> Polynomial:
        """The orthonormal polynomial in the base scores: the curve of a Guttman effect."""
        powers = np.vander(self.scores[:, self.base], degree + 1, increasing=True)
        triangular = np.linalg.qr(np.sqrt(self.weights)[:, None] * powers, mode="r")
        coefficients = np.linalg.inv(triangular)[:, -1]
        return Polynomial(coefficients * np.sign(coefficients[-1]))

    def compute_loading(self, axis: int, degree: int) -> float:
        """The correlation of an axis with the polynomial of this degree."""
        curve = self.fit_polynomial(degree)(self.scores[:, self.base])
        return float(self.weights @ (curve * self.scores[:, axis]))

    def compute_r_squared(self, degree: int) -> float:
        """Of the axis of this degree, regressed on all powers of the base up to that degree."""
        axis = self.get_axis(degree)
        if axis is None:
            return np.nan
        return sum(self.compute_loading(axis, power) ** 2 for power in range(1, degree + 1))


class GalleryEntry(NamedTuple):
    """A case with its table, its patterns by method, and the deviances of RC(0), RC(1), ..."""

    case: GalleryCase
    table: Table
    patterns: dict[str, AxisPattern]
    deviances: list[float]

    def summarize(self) -> dict[str, object]:
        """Return its row of the summary table."""
        record: dict[str, object] = {"table": self.case.title}
        singular = self.patterns["ca"].strengths
        for axis, value in enumerate(np.pad(singular, (0, 3 - len(singular))), 1):
            record[f"ca_singular{axis}"] = value
        record["g2_independence"] = self.deviances[0]
        record |= {f"g2_rc{axes}": g2 for axes, g2 in enumerate(self.deviances[1:], 1)}
        for method, pattern in self.patterns.items():
            record[f"{method}_r2_quadratic"] = pattern.compute_r_squared(2)
            record[f"{method}_r2_cubic"] = pattern.compute_r_squared(3)
        return record


def fit_gallery_case(case: GalleryCase) -> GalleryEntry:
    """CA of a case's table, and RC by maximum likelihood with up to three axes, while it exists."""
    table = bivariate(case.distribution, **case.parameters)
    counts, (row_totals, column_totals) = table.to_frame().to_numpy(), table.margins
    weights = row_totals / row_totals.sum()
    deviances = [2 * float(xlogy(counts, counts / np.outer(weights, column_totals)).sum())]
    axes = compute_ca_axes(counts, 3)
    results = {"ca": (axes.rows, axes.singular)}
    for n_axes in (1, 2, 3):
        with warnings.catch_warnings(action="ignore", category=OrdinateWarning):
            fit = rc(table, n_axes, penalty=0)
        if not fit.converged:
            break
        deviances.append(fit.deviance)
        results["rc"] = fit.row_scores.to_numpy(), fit.association.to_numpy()

    midpoints = _get_midpoints(table)
    theory = canonical_functions(case.distribution, midpoints, **case.parameters).to_numpy()
    patterns = {}
    for method, (scores, strengths) in results.items():
        scores = scores / np.sqrt(weights @ scores**2)
        scores[:, case.base] *= np.sign(weights @ (scores[:, case.base] * theory[:, case.base]))
        pattern = patterns[method] = AxisPattern(scores, strengths, weights, case.base)
        for degree in (2, 3):
            if (axis := pattern.get_axis(degree)) is not None:
                scores[:, axis] *= np.sign(pattern.compute_loading(axis, degree))
    return GalleryEntry(case, table, patterns, deviances)


def compute_singular_values_by_classes(max_classes: int = 20) -> pd.DataFrame:
    """CA of two independent normal pairs, for each number of classes on a coordinate.

    The table is the Kronecker product of the pairs' tables, so their singular values multiply.
    """
    records = {}
    for classes in range(3, max_classes + 1):
        first, second = (
            compute_ca_axes(bivariate("normal", rho=rho, classes=classes).values, 2).singular
            for rho in TWO_GRADIENTS
        )
        records[classes] = first[0], second[0], first[1], first[0] * second[0]
    names = ["gradient1", "gradient2", "arch_of_gradient1", "product_of_gradients"]
    return pd.DataFrame(records, names).T.rename_axis("classes")


def _get_midpoints(table: Table) -> Array:
    """A point of each row's class: its middle, or the edge of an unbounded class."""
    edges = np.asarray(table.row_metadata)
    return np.asarray(edges.mean(axis=1, where=np.isfinite(edges)))
