"""A score test for row effects, which saves fitting them where they are plainly absent."""

import numpy as np

from ordinate.engines.marginal.em import Iterate
from ordinate.engines.marginal.model import ModelData
from ordinate.engines.marginal.posterior import summarize_rows

_STEP, _VARIANCES = 0.1, np.geomspace(1e-6, 4, 30)


def estimate_row_effect_gain(data: ModelData, fit: Iterate) -> float:
    """Return what row effects would add to the log-likelihood of `fit`, with its curves fixed.

    A row's marginal log-likelihood is taken as quadratic in its effect, and integrated over that.
    """
    log_likelihoods = []
    for shift in (-_STEP, 0, _STEP):
        parameters = fit.parameters.with_values(fit.parameters.values.copy())
        parameters.intercepts[:] += shift
        log_likelihoods.append(summarize_rows(data, parameters, fit.quadrature).row_log_likelihoods)
    below, centre, above = log_likelihoods
    scores = (above - below) / (2 * _STEP)
    information = np.maximum(2 * centre - above - below, 0) / _STEP**2
    ratios = 1 + np.outer(_VARIANCES, information)
    return float((np.outer(_VARIANCES, scores**2) / ratios - np.log(ratios)).sum(axis=1).max() / 2)
