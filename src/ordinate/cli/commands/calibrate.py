"""`ordinate calibrate`."""

from typing import Annotated

import ordinate as od
from ordinate.cli.commands.predict import format_rows
from ordinate.cli.console import console
from ordinate.cli.inputs import TableFile
from ordinate.cli.options import as_choice, option, parse_number_or_choice
from ordinate.cli.output import Output, OutputOptions
from ordinate.cli.saving import SaveOptions

_ATTRIBUTES = """
    variable method rmsep max_distance estimates held_out cross_validation optima tolerances
""".split()  # noqa: SIM905


def run_calibrate(
    source: TableFile,
    options: OutputOptions,
    saving: SaveOptions,
    variable: Annotated[
        list[str],
        option(
            "The metadata column to estimate. Give two for the ends of a range.", metavar="NAME"
        ),
    ],
    method: Annotated[str, option("auto, unimodal, wa, wapls, analogues or kernel.")] = "auto",
    error: Annotated[
        str | None, option("The SD of the known values: a number or a column.", metavar="SD")
    ] = None,
    groups: Annotated[
        str | None, option("Hold out the levels of this column whole.", metavar="NAME")
    ] = None,
    folds: Annotated[int, option("The number of folds of cross-validation.")] = 10,
    n_axes: Annotated[int, option("For unimodal: the number of gradients.")] = 2,
    transform: Annotated[
        str, option("For wa and wapls: proportions or hellinger.")
    ] = "proportions",
    deshrinking: Annotated[str, option("For wa: inverse or classical.")] = "inverse",
    downweight_tolerances: Annotated[
        bool, option("For wa: give broad columns less weight.", "--downweight-tolerances")
    ] = False,
    n_components: Annotated[int, option("For wapls: the number of components.")] = 2,
    n_analogues: Annotated[int, option("For analogues: how many to average.")] = 5,
) -> None:
    """Estimate a variable, such as a date or pH, from the rows in which it is known.

    \b
    Examples:
      ordinate calibrate graves.csv --metadata dates.csv --variable date --out results
      ordinate calibrate --example spider --variable WaterCon --save water.ordinate
    """
    saving.check_path()
    with source.opened() as (table, metadata):
        calibration = od.calibrate(
            table,
            metadata,
            variable[0] if len(variable) == 1 else tuple(variable),
            as_choice(method),
            error=None if error is None else parse_number_or_choice(error),
            groups=groups,
            folds=folds,
            n_axes=n_axes,
            transform=as_choice(transform),
            deshrinking=as_choice(deshrinking),
            downweight_tolerances=downweight_tolerances,
            n_components=n_components,
            n_analogues=n_analogues,
            progress=console.progress,
        )
    saving.write_fit(calibration)
    output = Output().add_result(calibration, _ATTRIBUTES)
    if len(unknown := calibration.estimates.drop(calibration.held_out.index)):
        output.add_text(format_rows(unknown))
    options.emit(output)
