"""`ordinate predict`."""

from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import ordinate as od
from ordinate.cli.inputs import TableFile
from ordinate.cli.options import option
from ordinate.cli.output import Output, OutputOptions
from ordinate.exceptions import TableError

if TYPE_CHECKING:
    import pandas as pd

MAX_PRINTED_ROWS = 200


def run_predict(
    fit: Annotated[Path, typer.Argument(metavar="FIT", help="A file that --save wrote.")],
    source: TableFile,
    options: OutputOptions,
    level: Annotated[float, option("For a calibration: the coverage of intervals.")] = 0.95,
) -> None:
    """Apply a saved fit to new rows: estimates from a calibration, or scores from an ordination.

    Columns match by label. Give --metadata if the fit has covariates or conditions.

    Example: ordinate predict ph.ordinate core.csv --out reconstruction
    """
    from ordinate.results.protocols import SupportsTransform

    loaded = od.load_fit(fit)
    with source.opened() as (table, metadata):
        if isinstance(loaded, od.Calibration):
            name, frame = "estimates", loaded.predict(table, level)
            title = f"Estimates of {loaded.variable}, with {level * 100:g}% intervals"
        elif isinstance(loaded, SupportsTransform):
            has_metadata = "metadata" in signature(loaded.transform).parameters
            arguments = {"metadata": table.row_metadata if metadata is None else metadata}
            name, frame = "row_scores", loaded.transform(table, **arguments if has_metadata else {})
            title = "Scores on the saved axes"
        else:
            raise TableError(
                f"{fit} holds a {type(loaded).__name__}, which cannot place new rows of a table. "
                "Give a calibration, or an ordination that was fitted to a table."
            )
    text = "\n".join([title, format_rows(frame), *(f"Note: {note}" for note in table.notes)])
    options.emit(Output(text, {"notes": table.notes}, {name: frame}))


def format_rows(frame: pd.DataFrame) -> str:
    """Return `frame` as text, or its first and last rows if it is long."""
    text = frame.to_string(max_rows=MAX_PRINTED_ROWS, float_format="{:.5g}".format)
    return text + "\nGive --out or --json for all rows." * (len(frame) > MAX_PRINTED_ROWS)
