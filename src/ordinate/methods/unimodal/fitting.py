"""The steps of a fit: prepare the inputs, select a model, and report what was selected."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ordinate._typing import Array, ProgressCallback
from ordinate.data import Table, TableLike, as_table, get_count_caveats, validate_table
from ordinate.data.labels import align_argument, get_argument_indices
from ordinate.engines.marginal.em import FitState
from ordinate.engines.marginal.estimate import MarginalEstimate
from ordinate.engines.marginal.fixed_positions import fit_fixed_positions
from ordinate.engines.marginal.latent_prior import LatentPrior
from ordinate.engines.marginal.model import ModelData
from ordinate.engines.marginal.model_selection import SelectedModel, SelectionOptions, select_model
from ordinate.engines.marginal.multistart import MarginalSolver
from ordinate.exceptions import TableError
from ordinate.families import FAMILIES, Family, FamilyName
from ordinate.methods.order_constraints import Constraints, apply_constraints, parse_constraints
from ordinate.methods.unimodal import inputs, notes
from ordinate.methods.unimodal.concurrent import ConcurrentFit
from ordinate.methods.unimodal.design import Metadata, StudyDesign, build_study_design
from ordinate.methods.unimodal.family_cells import configure_family
from ordinate.methods.unimodal.family_selection import has_cover_classes, select_family
from ordinate.methods.unimodal.result import UnimodalFit
from ordinate.methods.unimodal.tweedie_power import fit_tweedie_power
from ordinate.notes import emit_warning
from ordinate.progress import show_progress
from ordinate.results.axes import compute_axis_signs
from ordinate.results.gradient_estimate import GradientEstimate
from ordinate.results.ordination import Ordination, get_row_scores

type Start = Ordination | GradientEstimate | pd.DataFrame | pd.Series | None


class FitOptions(NamedTuple):
    """The arguments of `unimodal`. `make_prior` gives another prior, for the validated table."""

    n_axes: int = 1
    family: FamilyName | Literal["auto"] = "auto"
    positions: Literal["random", "fixed"] = "random"
    tolerances: Literal["varying", "equal"] = "varying"
    row_effects: bool | Literal["auto"] = "auto"
    metadata: Metadata = None
    covariates: str | None = None
    predictors: str | None = None
    groups: str | None = None
    offset: inputs.CellArgument = None
    trials: inputs.CellArgument = None
    mask: inputs.CellArgument = None
    start: Start = None
    constraints: Constraints | None = None
    max_iterations: int = 500
    progress: ProgressCallback | bool | None = None
    make_prior: Callable[[Table], LatentPrior] | None = None
    compare_families: bool = True  # if False, "auto" takes no family by held-out prediction


class _Selection(NamedTuple):
    """A selected model, and the inputs that it was fitted to."""

    table: Table
    design: StudyDesign
    arguments: inputs.CellArguments
    scale: inputs.CellScale
    model: SelectedModel
    order: tuple[Array, Array]  # of the rows and the columns, independent of the table's


def fit_model(table: TableLike, options: FitOptions) -> UnimodalFit:
    """Select and fit the model, and describe it. `options` must have valid values."""
    input_table, order = as_table(table), None
    if options.constraints is not None:
        order = parse_constraints(options.constraints, input_table, options.metadata)
    with show_progress("Fitting the unimodal model", options.progress) as stage:
        selection, reason = _select_family_and_model(input_table, options, stage.advance)
        fit, is_penalized = _make_fit(selection, options)
    order_notes: Sequence[str] = ()
    if order is not None:
        estimate, contradicted, order_notes = apply_constraints(
            order, fit.table.rows, selection.model.solver, fit.estimate
        )
        fit = replace(fit, estimate=estimate, contradicted_constraints=contradicted)
    described = notes.describe_selection(fit, selection.model, reason, options.n_axes, is_penalized)
    takes_amounts = not (fit.distribution.is_signed or fit.distribution.is_ordinal)
    warnings = (
        *(get_count_caveats(fit.table) if takes_amounts else ()),
        *fit.design.make_warnings(),
        *notes.make_warnings(fit, selection.model.gains.last_gradient, options.max_iterations),
    )
    return replace(
        fit, notes=(*fit.table.notes, *described, *order_notes, *map(emit_warning, warnings))
    )


def _select_family_and_model(
    table: Table, options: FitOptions, on_iteration: Callable[[], None]
) -> tuple[_Selection, str | None]:
    """Return the selection, and why it has that family, unless it was given or is for counts."""
    select = partial(_select_model, table, on_iteration=on_iteration)
    if options.family == "auto":
        family, reason = inputs.infer_family(table, options.trials is not None)
    else:
        family, reason = FAMILIES[options.family], None
    is_open = options.family == "auto" and reason is None
    allow_ordinal = not isinstance(options.offset, str)  # "totals" needs a log link
    if is_open and allow_ordinal and has_cover_classes(table):
        family, reason, is_open = FAMILIES["ordinal"], "the cells are cover codes", False
    selection = select(family, is_open, options)
    # A sample_size states that the cells are counts, even if they are not integers.
    if is_open and options.compare_families and table.sample_size is None:
        model, order = selection.model, selection.order
        if choice := select_family(model, selection.table, *order, allow_ordinal=allow_ordinal):
            (family, reason), is_open = choice, False
            selection = select(family, is_open, options)
    first = selection.model
    has_row_effects = first.result.iterate.parameters.has_row_effects
    if has_row_effects and not family.is_signed and not selection.table.margins[0].all():
        selection = select(family, is_open, options._replace(row_effects=True))  # no empty rows
        gains = selection.model.gains._replace(row_effects=first.gains.row_effects)
        selection = selection._replace(model=selection.model._replace(gains=gains))
    return selection, reason


def _select_model(
    input_table: Table,
    family: Family,
    is_open: bool,
    options: FitOptions,
    on_iteration: Callable[[], None],
) -> _Selection:
    """Validate the inputs, and select what `options` leave open, and the family if it `is_open`."""
    use_row_effects = None if options.row_effects == "auto" else bool(options.row_effects)
    # An empty row is evidence of being far from every optimum, unless its total can explain it.
    keep_empty_rows = family.is_signed or not (use_row_effects or isinstance(options.offset, str))
    table = validate_table(
        input_table, counts=not family.is_signed, keep_empty_rows=keep_empty_rows
    )
    d = _limit_axis_count(table, options.n_axes)
    design, join_notes = build_study_design(
        table, options.metadata, options.covariates, options.predictors, options.groups
    )
    rows, columns = table.compute_canonical_order()
    rows = np.random.default_rng(0).permutation(rows)  # so that the first are a random sample
    unit = inputs.estimate_unit(table, family, rows[:3000], options.family != "auto")
    arguments = inputs.align_arguments(
        table, input_table, options.offset, options.trials, options.mask
    )
    family = configure_family(family, table, arguments.mask)
    data, scale = inputs.make_model_data(table, family, inputs.CellScale(unit), arguments)
    data = replace(data, covariates=design.covariate_values)
    prior = (
        options.make_prior(table)
        if options.make_prior
        else design.make_prior(design.metadata, None)
    )
    start = _convert_start(options.start, table, data, prior, unit, d)
    selection_options = SelectionOptions(d, use_row_effects, is_open, start)
    solver = MarginalSolver(
        data, prior, options.tolerances == "equal", options.max_iterations, on_iteration
    )
    solver = fit_tweedie_power(solver, selection_options, rows, columns)
    model = select_model(solver, selection_options, rows, columns)
    table = table.with_notes(*join_notes) if join_notes else table
    return _Selection(table, design, arguments, scale, model, (rows, columns))


def _make_fit(selection: _Selection, options: FitOptions) -> tuple[UnimodalFit, bool]:
    """Return the fit without notes, and whether fixed positions needed a penalty."""
    table, design, arguments, scale, (solver, result, *_), _ = selection
    is_penalized = False
    if options.positions == "fixed" and result.iterate.parameters.coordinate_count:
        result, is_penalized = fit_fixed_positions(solver, result.iterate.next_state)
    estimate = MarginalEstimate.from_em_result(solver.data, result)
    signs = compute_axis_signs(estimate.parameters.optima, table.columns)
    signs[: estimate.latent_prior.anchored_axis_count] = 1
    fit = (UnimodalFit if design.predictors is None else ConcurrentFit)(
        table=table,
        notes=(),
        data=solver.data,
        scale=scale,
        estimate=estimate.reorient_axes(np.arange(len(signs)), signs),
        arguments=arguments,
        design=design,
    )
    return fit, is_penalized


def _limit_axis_count(table: Table, n_axes: int) -> int:
    if min(table.shape) < 2:
        raise TableError(
            "The unimodal model needs at least 2 rows and 2 columns that are not empty; "
            f"this table has {table.shape[0]:,} and {table.shape[1]:,}."
        )
    return min(n_axes, min(table.shape) - 1)


def _convert_start(
    start: Start, table: Table, data: ModelData, prior: LatentPrior, unit: float, d: int
) -> FitState | Array | None:
    """Return a smaller fit to extend, positions in the order of `table`, or None for defaults."""
    if start is None or d == 0:
        return None
    requirement = f"`start` must be a fit, or a DataFrame by row id with n_axes={d} columns"
    try:
        scores = get_row_scores(start)
    except TypeError, ValueError:
        raise TableError(f"{requirement}; got {type(start).__name__}.") from None
    if isinstance(start, UnimodalFit) and start.n_axes < d:
        family = data.family
        is_compatible = type(start.distribution.link) is type(family.link) and start.unit == unit
        is_compatible &= max(start.distribution.nuisance_count, 1) == max(family.nuisance_count, 1)
        is_compatible &= start.table.columns.equals(table.columns)
        is_compatible &= start.data.covariate_count == data.covariate_count
        if not is_compatible or not table.rows.isin(scores.index).all():
            return None
        z = start.estimate.rows.z[get_argument_indices("start", table.rows, scores.index)]
        return FitState(*start.estimate[:2], prior.initialize(start.n_axes), z)
    if scores.shape[1] < d:
        raise TableError(f"{requirement}; got shape {scores.shape}.")
    x = align_argument("start", scores.iloc[:, :d], table, table, match_columns=False)
    return np.asarray(x / np.maximum(abs(x).max(axis=0), 1e-300))
