"""What PCA and CA tend to, by Lynn and McCulloch and by Baccini, Caussinus and de Falguerolles."""

from ordinate.theory.canonical import canonical_correlations, canonical_functions
from ordinate.theory.equal_tolerances import AxisPrediction, Kooijman, gradient_axis, kooijman
from ordinate.theory.limits import LimitScores, limit_matrix, limit_scores

__all__ = [
    "AxisPrediction",
    "Kooijman",
    "LimitScores",
    "canonical_correlations",
    "canonical_functions",
    "gradient_axis",
    "kooijman",
    "limit_matrix",
    "limit_scores",
]
