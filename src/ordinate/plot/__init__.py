"""Figures of tables and fits.

Each function draws the points and curves that `plot.data` computes from a result, and returns the
matplotlib figure. A figure of several panels divides `ax` among them.
"""

from ordinate.plot.associations import ellipses, layer_association
from ordinate.plot.calibrations import calibration, estimates
from ordinate.plot.comparison import against, procrustes
from ordinate.plot.distances import shepard
from ordinate.plot.effects import column_partition, column_tests, predictor_effects
from ordinate.plot.explorer import explore
from ordinate.plot.models import fitted_against_observed, link_profile, residuals
from ordinate.plot.ordination import biplot
from ordinate.plot.partitions import partition
from ordinate.plot.responses import optima, order, response_curves
from ordinate.plot.sorted_tables import battleship, heatmap
from ordinate.plot.structures import clusters, cycle, gains
from ordinate.plot.verdicts import axis_matrix, horseshoe, scree

__all__ = [
    "against",
    "axis_matrix",
    "battleship",
    "biplot",
    "calibration",
    "clusters",
    "column_partition",
    "column_tests",
    "cycle",
    "ellipses",
    "estimates",
    "explore",
    "fitted_against_observed",
    "gains",
    "heatmap",
    "horseshoe",
    "layer_association",
    "link_profile",
    "optima",
    "order",
    "partition",
    "predictor_effects",
    "procrustes",
    "residuals",
    "response_curves",
    "scree",
    "shepard",
]
