"""The public function `rc`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import get_args, overload

from ordinate._validation import check_choice, check_integer
from ordinate.data import TableLike, get_count_caveats
from ordinate.data.sample_size import UNKNOWN_SAMPLE_SIZE, get_effective_sample_size
from ordinate.engines.joint.model import JointData, JointModel
from ordinate.engines.joint.profile import compute_profile, make_flat_profile
from ordinate.engines.joint.scores import compute_association, drop_null_axes
from ordinate.engines.joint.search import approach_limit, fit_joint_model
from ordinate.engines.joint.settings import MAX_ITERATIONS
from ordinate.exceptions import TableError
from ordinate.methods.rc import notes
from ordinate.methods.rc.arguments import (
    LayerEffect,
    RCLink,
    RCPenalty,
    RCWeights,
    parse_link,
    parse_penalty,
    parse_search_options,
    parse_weights,
)
from ordinate.methods.rc.layered.fitting import fit_layered_model
from ordinate.methods.rc.layered.layout import Layers, build_layer_layout
from ordinate.methods.rc.layered.result import AssociationFit
from ordinate.methods.rc.layered.structure import ModelName, ModelStructure
from ordinate.methods.rc.layout import CellMask, build_layout
from ordinate.methods.rc.result import RCFit
from ordinate.notes import emit_warning
from ordinate.results.axes import compute_axis_signs
from ordinate.results.calls import record_call


@overload
def rc(
    table: Layers,
    n_axes: int = ...,
    link: RCLink = ...,
    weights: RCWeights | None = ...,
    penalty: RCPenalty = ...,
    *,
    layer_effect: LayerEffect = ...,
    diagonal: bool = ...,
    symmetric: bool = ...,
    mask: CellMask = ...,
    starts: int | None = ...,
    max_iterations: int = ...,
    seed: int = ...,
) -> AssociationFit: ...
@overload
def rc(
    table: TableLike,
    n_axes: int = ...,
    link: RCLink = ...,
    weights: RCWeights | None = ...,
    penalty: RCPenalty = ...,
    *,
    layer_effect: LayerEffect = ...,
    diagonal: bool = ...,
    symmetric: bool = ...,
    mask: CellMask = ...,
    starts: int | None = ...,
    max_iterations: int = ...,
    seed: int = ...,
) -> RCFit: ...
@record_call
def rc(
    table: TableLike | Layers,
    n_axes: int = 1,
    link: RCLink = "log",
    weights: RCWeights | None = "marginal",
    penalty: RCPenalty = "auto",
    *,
    layer_effect: LayerEffect = "homogeneous",
    diagonal: bool = False,
    symmetric: bool = False,
    mask: CellMask = None,
    starts: int | None = None,
    max_iterations: int = MAX_ITERATIONS,
    seed: int = 0,
) -> RCFit | AssociationFit:
    """Fit Goodman's RC(M) association model by Poisson maximum likelihood, as R's logmult does.

        log(expected count) = row effect + column effect + sum of phi * row score * column score

    One axis describes bell-shaped responses of equal width, which CA bends into an arch. Prefer
    `unimodal` where the widths differ or the counts are overdispersed.

    Parameters
    ----------
    table : TableLike of shape (n_rows, n_columns), or mapping of name to TableLike
        Non-negative counts. Layers, as `read_layers` returns, need the log link and no `mask`.
    n_axes : int, default 1
        M. 0 gives the independence model.
    link : {"log", "linear", "auto"} or float, default "log"
        "linear" is the CA model, a number is a power from -5 to 5, and "auto" estimates the power.
    weights : {"marginal", "uniform", "none"}, default "marginal"
        The weights that centre and scale the scores. They do not change the fitted values.
    penalty : "auto" or float, default "auto"
        "auto" is maximum likelihood if its estimate is finite, and otherwise a small ridge penalty
        on the scores. 0 is always maximum likelihood; a positive number is always that penalty.
    layer_effect : {"homogeneous", "heterogeneous"}, default "homogeneous"
        With layers: scores in common and a phi for each layer, or scores and phi by layer.
    diagonal : bool, default False
        Fit exactly each cell whose row and column have the same label. In a square table whose
        sides share no label, rows and columns are paired by index.
    symmetric : bool, default False
        Give the row and the column of each such pair the same scores. Needs the log link.
    mask : DataFrame or array of shape (n_rows, n_columns), optional
        True in structural zeros. A DataFrame is matched by label.
    starts : int, optional
        The number of starts. By default it depends on the table's size and on their agreement.
    max_iterations : int, default 200
        The maximum number of Newton steps from each start.
    seed : int, default 0
        The seed of the random starts, which follow the deterministic ones.

    Returns
    -------
    RCFit, or AssociationFit for layers

    Raises
    ------
    TableError
        If the table or an argument is invalid, or the fit would need more than 8 GB.

    Warns
    -----
    OrdinateWarning
        If the fit does not converge, or its scores are not identified.
    """
    check_choice("diagonal", diagonal, (False, True))
    check_choice("symmetric", symmetric, (False, True))
    check_integer("n_axes", n_axes, 0)
    power, fixed_penalty = parse_link(link, symmetric), parse_penalty(penalty)
    options, weighting = parse_search_options(starts, max_iterations, seed), parse_weights(weights)
    check_choice("layer_effect", layer_effect, get_args(LayerEffect.__value__))
    if isinstance(table, Mapping):
        if power or link == "auto" or symmetric or mask is not None:
            raise TableError("Layers need link='log', with no symmetric= or mask=. Fit each alone.")
        name: ModelName = "rc_homogeneous" if layer_effect == "homogeneous" else "rc_heterogeneous"
        layers = build_layer_layout(table, weighting)
        structure = ModelStructure(layers, name if n_axes else "independence", diagonal, n_axes)
        return fit_layered_model(structure, fixed_penalty, options)

    layout = build_layout(table, mask, bool(diagonal), bool(symmetric), weighting)
    max_axes, counts, profile = layout.limit_axis_count(n_axes), layout.load_counts(), None
    model = JointModel(JointData.from_counts(counts, layout.observed), power, layout.symmetric)
    estimate = fit_joint_model(model, max_axes, fixed_penalty, options)
    if link == "auto":
        # Powers are compared by their maxima, so one must exist, with an axis and residual df.
        df = layout.n_cells - layout.count_parameters(max_axes) - 1
        has_maximum = estimate.run.status == "converged" and (fixed_penalty or not estimate.penalty)
        if has_maximum and max_axes and df > 0:
            profile = compute_profile(model, estimate.run.params, estimate.penalty, df, options)
        else:
            profile = make_flat_profile(model, estimate.run.params)
        if not profile.interval[0] <= 0 <= profile.interval[1]:
            model = replace(model, power=profile.best)
            options = replace(options, warm_starts=[profile.params])
            estimate = fit_joint_model(model, max_axes, fixed_penalty, options)
    if fixed_penalty == 0 and estimate.run.status == "diverged":
        estimate = estimate._replace(run=approach_limit(model, estimate.run, options))

    params = drop_null_axes(estimate.run.params, model.power)
    axes = compute_association(params, model.power, *layout.compute_weights(counts))
    fit_notes = [
        *notes.describe_axis_count(n_axes, max_axes, params.n_axes, estimate),
        *notes.describe_penalty(layout, estimate, is_requested=fixed_penalty is not None),
        *notes.describe_link(profile, model.power),
    ]
    if profile and get_effective_sample_size(layout.table) is None:
        fit_notes.append(UNKNOWN_SAMPLE_SIZE)
    warnings = notes.generate_warnings(layout, model, estimate, max_iterations)
    fit_notes += map(emit_warning, (*get_count_caveats(layout.table), *warnings))
    return RCFit(
        table=layout.table,
        notes=(*layout.table.notes, *fit_notes),
        layout=layout,
        link=model.power,
        axes=axes.flip_signs(compute_axis_signs(axes.columns, layout.columns)),
        params=params,
        estimate=estimate,
        profile=profile,
        seed=seed,
        deviance=model.compute_deviance(params),
    )
