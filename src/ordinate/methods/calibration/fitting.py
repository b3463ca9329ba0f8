"""`calibrate`."""

import warnings
from functools import partial
from typing import Literal, get_args

import numpy as np
import pandas as pd

from ordinate._formatting import format_count
from ordinate._typing import Array, ProgressCallback
from ordinate._validation import check_choice, check_integer
from ordinate.data import TableLike, join_metadata, validate_table
from ordinate.engines.calibration import averaging
from ordinate.engines.calibration.analogues import fit_analogues
from ordinate.engines.calibration.domain import TrainingDomain
from ordinate.engines.calibration.ensemble import (
    ModelFitter,
    assign_folds,
    cross_validate,
    predict_in_chunks,
)
from ordinate.engines.calibration.kernel import fit_kernel
from ordinate.engines.calibration.unimodal import fit_unimodal
from ordinate.exceptions import OrdinateWarning
from ordinate.methods.calibration import inputs
from ordinate.methods.calibration.predictor import Predictor
from ordinate.methods.calibration.result import Calibration
from ordinate.notes import Note, emit_warning
from ordinate.results.calls import record_call

type CalibrationMethod = Literal["auto", "unimodal", "wa", "wapls", "analogues", "kernel"]


@record_call
def calibrate(
    table: TableLike,
    metadata: pd.DataFrame | pd.Series | None,
    variable: inputs.Variable,
    method: CalibrationMethod = "auto",
    *,
    error: str | float | None = None,
    groups: str | None = None,
    folds: int = 10,
    n_axes: int = 2,
    transform: averaging.AveragingTransform = "proportions",
    deshrinking: averaging.Deshrinking = "inverse",
    downweight_tolerances: bool = False,
    n_components: int = 2,
    n_analogues: int = 5,
    progress: ProgressCallback | None = None,
) -> Calibration:
    """Estimate a variable, such as a date or pH, from the rows in which it is known.

    Only a row's proportions are used, so counts, percentages and presences all serve.

    Parameters
    ----------
    table
        Of shape (n_rows, n_columns). It may hold rows whose value is unknown.
    metadata
        Variables indexed by row id. None selects the table's own.
    variable
        A column of `metadata`, missing where it is unknown; or the two columns that hold the ends
        of a range, such as `("earliest", "latest")`.
    method : default "auto"
        "unimodal" (response curves, which the unknown rows help to shape), "wa" (weighted
        averaging), "wapls", "analogues" or "kernel" (regression on Hellinger distances).
        "auto" is the weighted mean of these five that cross-validates best.
    error : optional
        The standard deviation of the known values: a number, or a column of `metadata`.
        "unimodal" and "kernel" rely less on imprecise rows and wide ranges.
    groups : optional
        The column of `metadata` whose levels are the independent units. Each is held out whole.
    folds : default 10
        The number of folds, at most one for each known row or group.
    n_axes : default 2
        For "unimodal": the number of gradients, 1 to 3. The first is the variable's.
    transform : default "proportions"
        For "wa" and "wapls": "proportions", or "hellinger" for their square roots.
    deshrinking : default "inverse"
        For "wa": "inverse" or "classical".
    downweight_tolerances : default False
        For "wa": weight each column by its inverse squared tolerance.
    n_components : default 2
        For "wapls": the number of components.
    n_analogues : default 5
        For "analogues": the number of nearest rows to average.
    progress : optional
        A function that takes a message before each fold.

    Returns
    -------
    Calibration

    Raises
    ------
    TableError
        If an argument is invalid, a cell is negative, or fewer than 4 values are known.
    """
    check_choice("method", method, get_args(CalibrationMethod.__value__))
    check_choice("transform", transform, get_args(averaging.AveragingTransform.__value__))
    check_choice("deshrinking", deshrinking, get_args(averaging.Deshrinking.__value__))
    check_integer("folds", folds, 2)
    check_integer("n_axes", n_axes, 1, 3)
    check_integer("n_components", n_components)
    check_integer("n_analogues", n_analogues)
    fitters: dict[str, ModelFitter] = {
        "unimodal": partial(fit_unimodal, axis_count=n_axes),
        "wa": lambda rows: averaging.fit_weighted_averaging(
            rows, transform, deshrinking, downweight_tolerances
        ),
        "wapls": partial(averaging.fit_wapls, transform=transform, component_count=n_components),
        "analogues": partial(fit_analogues, analogue_count=n_analogues),
        "kernel": fit_kernel,
    }
    fitters = fitters if method == "auto" else {method: fitters[method]}

    valid = validate_table(table)
    with warnings.catch_warnings(action="ignore", category=OrdinateWarning):
        frame, metadata_notes = join_metadata(valid, metadata)  # an absent row is an unknown one
    known = inputs.read_known_values(frame, variable, error)
    training, rows = inputs.make_training_set(valid, known)
    fold_numbers = assign_folds(training.values, inputs.read_groups(frame, groups, rows), folds)
    fold_count = int(fold_numbers.max()) + 1
    validation = cross_validate(
        training,
        list(fitters.values()),
        fold_numbers,
        lambda fold: progress and progress(f"Cross-validating: fold {fold + 1} of {fold_count}"),
    )
    held_out, error_scales = validation.combined
    fitted = predict_in_chunks(validation.ensemble, training.proportions, len(rows))[:, 0]
    predictor = Predictor(
        known.name,
        valid.columns,
        validation.ensemble,
        TrainingDomain.from_training(training, fold_numbers, fitted),
        (held_out - training.values) / error_scales,
    )
    by_method = dict(zip(fitters, validation.estimates.T, strict=True)) | {method: held_out}
    comparison = _compare_methods(by_method, training.values)
    comparison["weight"] = pd.Series(validation.weights, list(fitters))
    estimates = predictor.predict_table(valid, 0.95)
    notes = [*valid.notes, *metadata_notes, *known.notes]
    if comparison["r2"][method] <= 0:
        text = f"The table predicts {known.name} no better than the mean of the known values does."
        notes.append(emit_warning(Note(text, "no_predictive_skill")))
    if count := int(estimates["estimate"].isna().sum()):
        text = f"No estimate for {format_count(count, 'row')} with no column that the model uses."
        notes.append(emit_warning(Note(text, "no_known_columns", row_count=count)))
    columns = {"known": training.values, "estimate": held_out, "fold": fold_numbers}
    optima, tolerances = averaging.compute_optima(training, transform)
    return Calibration(
        notes=tuple(notes),
        method=method,
        groups=groups,
        estimates=estimates,
        held_out=pd.DataFrame(columns, valid.rows[rows]).iloc[np.argsort(rows)],
        cross_validation=comparison,
        optima=pd.Series(optima, valid.columns, name="optimum"),
        tolerances=pd.Series(tolerances, valid.columns, name="tolerance"),
        predictor=predictor,
    )


def _compare_methods(estimates: dict[str, Array], values: Array) -> pd.DataFrame:
    errors = pd.DataFrame(estimates).sub(values, axis=0).rename_axis(columns="method")
    squares = (errors**2).mean()
    return pd.DataFrame(
        {"rmsep": squares**0.5, "r2": 1 - squares / values.var(), "bias": errors.mean()}
    )
