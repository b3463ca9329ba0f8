"""Simulated communities: species with bell-shaped responses to hidden gradients."""

import numpy as np
import pandas as pd

from ordinate._validation import check_choice
from ordinate.data import Table
from ordinate.exceptions import TableError
from ordinate.families import FAMILIES, FamilyName
from ordinate.simulate import study
from ordinate.simulate.arguments import (
    NumericArray,
    make_argument_error,
    make_generator,
    make_labels,
    parse_array,
    parse_integer,
    parse_non_negative,
    parse_proportion,
)
from ordinate.simulate.responses import TrueResponses, make_distribution
from ordinate.simulate.result import Coenocline
from ordinate.simulate.traits import PositionDistribution, draw_positions, draw_trait, is_range


def coenocline(
    n_rows: int | None = None,
    n_columns: int | None = None,
    n_axes: int | None = None,
    family: FamilyName = "poisson",
    *,
    positions: PositionDistribution | NumericArray = "normal",
    optima: NumericArray = (-2.0, 2.0),
    tolerances: NumericArray | None = None,
    peaks: NumericArray = (0.5, 2.5),
    dispersion: NumericArray = 2.0,
    trials: int = 10,
    noise: float = 1.0,
    cut_points: NumericArray = (0, 1, 2, 3),
    power: float = 1.5,
    zero_inflation: NumericArray = 0.25,
    effort: float = 0.0,
    skew: float = 0.0,
    metadata: pd.DataFrame | None = None,
    covariates: str | None = None,
    covariate_sd: float = 0.7,
    covariate_coefficients: NumericArray | None = None,
    predictors: str | None = None,
    predictor_r2: float = 0.6,
    predictor_coefficients: NumericArray | None = None,
    groups: str | None = None,
    n_groups: int | None = None,
    group_correlation: float = 0.5,
    group_sd: float = 0.3,
    sparse: bool = False,
    seed: int | np.random.Generator = 0,
) -> Coenocline:
    """Simulate species with bell-shaped responses to gradients.

        link(mean) = peak + row effect - sum over gradients of (position - optimum)^2 / (2 tol^2)

    Parameters
    ----------
    n_rows, n_columns, n_axes : int, optional
        Taken from array arguments, or else 100, 40 and 1. `n_axes=0` gives no gradient.
    family : str, default "poisson"
        "gaussian" (identity link); "poisson", "negative_binomial", "tweedie" or
        "zero_inflated_negative_binomial" (log link); "bernoulli", "binomial" or "ordinal" (logit).
    positions : {"normal", "uniform", "clustered"} or array-like of shape (n_rows, n_axes)
        The distributions have mean 0 and variance 1; "clustered" has four groups on each gradient.
        "normal" by default.
    optima, tolerances : (low, high), float or array-like of shape (n_columns, n_axes)
        A range is sampled uniformly; a list gives one for each gradient. Optima default to (-2, 2),
        and tolerances to (0.5, 1.1) on the first gradient and 1.5 times that on the others.
    peaks : (low, high), float or array-like of shape (n_columns,), default (0.5, 2.5)
        On the link scale.
    dispersion : as `peaks`, default 2
        The negative binomial's variance is mean + mean^2 / `dispersion`, and the Tweedie's is
        `dispersion` * mean^`power`.
    trials : int, default 10
        The binomial's number of trials.
    noise : float, default 1
        The standard deviation of Gaussian errors.
    cut_points : array-like, default (0, 1, 2, 3)
        Increasing from 0. Ordinal classes are 0, 1, ..., with P(y > k) = logistic(eta - cut k).
    power : float, default 1.5
        The Tweedie's, between 1 and 2.
    zero_inflation : as `peaks`, default 0.25
        The zero-inflated family's probability of an additional zero.
    effort : float, default 0
        The standard deviation of a normal row effect, as from uneven sampling.
    skew : float, default 0
        A tolerance is multiplied by 1 + skew on a random side of the optimum, and divided by it on
        the other.
    metadata : DataFrame of shape (n_rows, n_variables), optional
        Its index labels the rows. If a formula or `n_groups` needs them, they are by default
        x1, x2 and x3 (standard normal), batch (A, B, C) and treatment (control, treated).
    covariates : str, optional
        A formula whose centred terms add to each column on the link scale.
    covariate_sd : float, default 0.7
        The SD of the columns' effects of a change of level, or of one SD of a number.
    covariate_coefficients : float or array-like of shape (n_columns, n_terms), optional
        In place of those draws. A DataFrame is matched by label.
    predictors : str, optional
        A formula for the mean of the positions.
    predictor_r2 : float, default 0.6
        The variance of that mean on each gradient; the residual variance is 1 - `predictor_r2`.
    predictor_coefficients : float or array-like of shape (n_terms, n_axes), optional
        In place of random coefficients with that variance.
    groups : str, optional
        The column of `metadata` whose levels are the independent units.
    n_groups : int, optional
        In place of `metadata` and `groups`. The default metadata then have the columns group and
        visit, and each group has one treatment.
    group_correlation : float, default 0.5
        The correlation of residual positions within a group. An array of `positions` ignores it.
    group_sd : float, default 0.3
        The SD of a normal effect for each group and column, on the link scale.
    sparse : bool, default False
        Return the same table as a sparse array, in memory proportional to its non-zeros.
    seed : int or Generator, default 0

    Returns
    -------
    Coenocline
        The table, including any empty rows and columns, the metadata and the true parameters.

    Raises
    ------
    TableError
        If an argument has the wrong type, shape or range, or counts would exceed exp(30).
    """
    check_choice("family", family, FAMILIES)
    # A stream for each part, so that changing one argument leaves the rest of the truth as it was.
    streams = make_generator(seed).spawn(8)
    traits = {"optima": optima, "tolerances": tolerances, "peaks": peaks, "dispersion": dispersion}
    traits["zero_inflation"] = zero_inflation
    arrays = [
        parse_array(name, value)
        for name, value in traits.items()
        if value is not None and not is_range(value)
    ]
    if n_columns is None:
        n_columns = next((len(array) for array in arrays if array.ndim), 40)
    if n_axes is None and isinstance(positions, str):
        n_axes = next((array.shape[1] for array in arrays if array.ndim == 2), 1)
    if metadata is not None:
        if not isinstance(metadata, pd.DataFrame) or n_rows not in (None, len(metadata)):
            raise make_argument_error("metadata", metadata, "a DataFrame with `n_rows` rows")
        if n_groups is not None:
            raise TableError("n_groups= generates the metadata. With metadata=, use groups=.")
        n_rows = len(metadata)
    points = draw_positions(positions, n_rows, n_axes, streams[0])
    shape = parse_integer("n_columns", n_columns), points.shape[1]

    centres = draw_trait("optima", optima, shape, streams[1])
    if tolerances is None:
        widths = draw_trait("tolerances", (0.5, 1.1), shape, streams[2])
        widths[:, 1:] *= 1.5
    else:
        widths = draw_trait("tolerances", tolerances, shape, streams[2])
    skew_factor = (1 + parse_non_negative("skew", skew)) ** streams[3].choice([-1.0, 1.0], shape)
    dispersions = draw_trait("dispersion", dispersion, shape[:1], streams[5])
    inflation = draw_trait("zero_inflation", zero_inflation, shape[:1], streams[5])
    noise = parse_non_negative("noise", noise)
    distribution, nuisance = make_distribution(
        family, dispersions, inflation, noise, power, cut_points
    )
    responses = TrueResponses(
        family=distribution,
        peaks=draw_trait("peaks", peaks, shape[:1], streams[4]),
        optima=centres,
        below=widths / skew_factor,
        above=widths * skew_factor,
        dispersion=dispersions,
        nuisance=nuisance,
        trials=parse_integer("trials", trials) if distribution.accepts_trials else 1,
        noise=noise,
    )
    effects = streams[6].normal(0, parse_non_negative("effort", effort), len(points))
    columns, axes = make_labels("species", shape[0]), make_labels("axis", shape[1])

    metadata_rng, covariate_rng, predictor_rng, position_rng, group_rng = streams[0].spawn(5)
    if metadata is None:
        metadata = pd.DataFrame(index=make_labels("site", len(points)))
        if (covariates, predictors, groups, n_groups) != (None,) * 4:
            metadata = study.make_metadata(metadata.index, n_groups, metadata_rng)
        groups = "group" if groups is None and n_groups is not None else groups
    group_indices, group_labels = study.encode_groups(groups, metadata)
    group_effects = np.zeros((1, shape[0]))
    if groups is not None:
        group_sd = parse_non_negative("group_sd", group_sd)
        group_effects = group_rng.normal(0, group_sd, (len(group_labels), shape[0]))
        correlation = parse_proportion("group_correlation", group_correlation)
        if isinstance(positions, str):
            means = draw_positions(positions, len(group_labels), shape[1], position_rng)
            points = correlation**0.5 * means[group_indices] + (1 - correlation) ** 0.5 * points
    r2 = parse_proportion("predictor_r2", predictor_r2)
    x, slopes = study.draw_predictors(
        predictors, metadata, axes, r2, predictor_coefficients, predictor_rng
    )
    if len(slopes):
        if not isinstance(positions, str):
            raise TableError("predictors= sets the positions, so positions= cannot be an array.")
        points = x @ slopes.to_numpy() + (1 - r2) ** 0.5 * points
    sd = parse_non_negative("covariate_sd", covariate_sd)
    x, coefficients = study.draw_covariates(
        covariates, metadata, columns, sd, covariate_coefficients, covariate_rng
    )
    cell_effects = study.CellEffects(x, coefficients.to_numpy(), group_indices, group_effects)

    values = responses.draw_table(
        points,
        lambda rows: cell_effects.compute_offsets(rows) + effects[rows, None],
        streams[7],
        keep_sparse=sparse,
    )
    table = Table(values, metadata.index.astype(str), columns)
    rows = table.rows
    return Coenocline(
        table,
        family,
        pd.DataFrame(points, rows, axes),
        pd.DataFrame(centres, columns, axes, copy=True),
        pd.DataFrame(widths, columns, axes),
        pd.Series(responses.peaks, columns, name="peak", copy=True),
        pd.Series(effects, rows, name="row_effect"),
        metadata.set_axis(rows),
        coefficients,
        slopes,
        pd.DataFrame(group_effects[: len(group_labels)], group_labels, columns),
        responses,
        cell_effects,
    )
