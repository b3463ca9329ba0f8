"""`ordinate averages`."""

from pathlib import Path
from typing import Annotated

import ordinate as od
from ordinate.cli.inputs import TableFile
from ordinate.cli.options import as_choice, option
from ordinate.cli.output import Output, OutputOptions
from ordinate.exceptions import TableError


def run_averages(
    source: TableFile,
    options: OutputOptions,
    scores: Annotated[
        Path | None, option("Average these row scores, not the metadata.", metavar="FILE")
    ] = None,
    expand: Annotated[bool, option("Undo the shrinking of the range.", "--expand")] = False,
) -> None:
    """Give each column's mean of each variable, weighted by its counts.

    Example: ordinate averages counts.csv --metadata sites.csv
    """
    from ordinate.io import read_scores

    with source.opened() as (table, metadata):
        values = read_scores(scores, as_choice(source.decimal)) if scores else metadata
        if values is None and (values := table.row_metadata) is None:
            raise TableError("Give the values to average, with --metadata FILE or --scores FILE.")
        means = od.weighted_averages(table, values, expand=expand)
    notes = [f"Note: {note}" for note in table.notes]
    text = "\n".join([means.to_string(float_format="{:.5g}".format), *notes])
    options.emit(Output(text, {"notes": table.notes}, {"averages": means}))
