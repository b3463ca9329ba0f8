"""`ordinate envfit`."""

from typing import Annotated

import ordinate as od
from ordinate.cli.inputs import MetadataFile, Names
from ordinate.cli.options import LeadingAxisCount, SchemeOptions, ScoresFile, as_choice, option
from ordinate.cli.output import Output, OutputOptions

ENVFIT_ATTRIBUTES = ("vectors", "factors", "centroids", "permutations")


def run_envfit(
    scores: ScoresFile,
    source: MetadataFile,
    options: OutputOptions,
    scheme: SchemeOptions,
    variable: Annotated[Names, option("Fit only this one. Repeatable.", metavar="NAME")] = None,
    n_axes: LeadingAxisCount = None,
) -> None:
    """Say how well row scores account for each variable of the metadata.

    Rows count equally here. To use a method's own weights, give --metadata to ordinate fit.

    Example: ordinate envfit results/gradients.csv --metadata sites.csv
    """
    from ordinate.io import read_scores

    result = od.envfit(
        read_scores(scores, as_choice(source.decimal)),
        source.read_metadata(),
        variable or None,
        n_axes=n_axes,
        **scheme.permutation_arguments,
    )
    options.emit(Output().add_result(result, ENVFIT_ATTRIBUTES))
