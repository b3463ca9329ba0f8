"""`ordinate procrustes`."""

from typing import Annotated

import ordinate as od
from ordinate.cli.inputs import MetadataFile
from ordinate.cli.options import LeadingAxisCount, SchemeOptions, ScoresFile, as_choice, option
from ordinate.cli.output import Output, OutputOptions

_VALUES = ("correlation", "p_value", "permutations", "sum_of_squares", "scale")


def run_procrustes(
    target: ScoresFile,
    other: ScoresFile,
    source: MetadataFile,
    options: OutputOptions,
    scheme: SchemeOptions,
    n_axes: LeadingAxisCount = None,
    scale: Annotated[bool, option("Let OTHER be resized.")] = True,
    symmetric: Annotated[bool, option("Bring both to unit size first.", "--symmetric")] = False,
) -> None:
    """Rotate one set of row scores onto another, and say how well they agree.

    Example: ordinate procrustes ca/row_scores.csv nmds.csv --n-axes 2
    """
    from ordinate.io import read_scores

    result = od.procrustes(
        read_scores(target, as_choice(source.decimal)),
        read_scores(other, as_choice(source.decimal)),
        n_axes=n_axes,
        scale=scale,
        symmetric=symmetric,
        metadata=source.read_metadata(),
        **scheme.permutation_arguments,
    )
    options.emit(Output().add_result(result, [*_VALUES, "rotated", "residuals"]))
