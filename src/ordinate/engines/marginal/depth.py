"""The positions of rows whose sampling depth may differ from that of the fitted rows."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.engines.marginal import settings
from ordinate.engines.marginal.latent_prior import LatentPrior
from ordinate.engines.marginal.model import ModelData
from ordinate.engines.marginal.parameters import ResponseParameters
from ordinate.engines.marginal.posterior import compute_posterior


class Projection(NamedTuple):
    """The posterior of new rows on the gradients."""

    x: Array  # (n, d)
    covariance: Array  # (n, d, d)
    other_depth_probability: Array  # (n,)


def project_rows(
    data: ModelData,
    parameters: ResponseParameters,
    prior: LatentPrior,
    is_fixed: bool,
    other_depth_prior: Array,
) -> Projection:
    """Average over two models: the fitted one, and one with a wide prior on the row effect.

    `other_depth_prior` (n,) is the prior probability of the second. Without it, a row that was
    sampled less would move to where the fitted rows have low totals.
    """
    d, rows = parameters.axis_count, compute_posterior(data, parameters, prior, is_fixed)
    x, covariance = rows.z[:, :d], rows.covariance[:, :d, :d]
    if not other_depth_prior.any() or d == 0 or (is_fixed and parameters.has_row_effects):
        return Projection(x, covariance, np.zeros(len(x)))
    sd = float(np.hypot(parameters.row_effect_sd or 0, settings.UNKNOWN_DEPTH_SD))
    other = compute_posterior(data, parameters.with_row_effect_sd(sd), prior, is_fixed)
    gain = other.row_log_likelihoods - rows.row_log_likelihoods
    if is_fixed:  # Laplace's factor for the one more parameter
        gain += 0.5 * np.log(np.minimum(other.covariance[:, d, d], 1))
    probability = special.expit(np.nan_to_num(gain) + special.logit(other_depth_prior))
    shift, weights = other.z[:, :d] - x, probability[:, None, None]
    covariance = covariance + weights * (other.covariance[:, :d, :d] - covariance)
    covariance += weights * (1 - weights) * shift[:, :, None] * shift[:, None]
    return Projection(x + probability[:, None] * shift, covariance, probability)
