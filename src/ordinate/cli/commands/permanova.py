"""`ordinate permanova`, `pairwise` and `permdisp`."""

from typing import TYPE_CHECKING, Annotated

from ordinate.cli.distance_inputs import DistanceFile
from ordinate.cli.fit import add_test_table
from ordinate.cli.options import Formula, SchemeOptions, as_choice, option
from ordinate.cli.output import Output, OutputOptions

if TYPE_CHECKING:
    import pandas as pd

    from ordinate.data.distance_matrix import DistanceMatrix

Factor = Annotated[str, option("The metadata column whose levels to compare.", metavar="NAME")]


def run_permanova(
    source: DistanceFile,
    options: OutputOptions,
    scheme: SchemeOptions,
    formula: Formula,
    test: Annotated[str, option("Test by term, by margin, or the whole model.")] = "term",
    dispersion: Annotated[bool, option("Run PERMDISP on each factor.")] = True,
) -> None:
    """Test whether variables explain the distances between rows, with PERMDISP for each factor.

    Example: ordinate permanova --example dune --formula "A1 + Management"
    """
    from ordinate._validation import check_choice
    from ordinate.methods.constrained import permanova

    check_choice("test", test, ("term", "margin", "model"))
    grouping = as_choice(None if test == "model" else test)
    with source.open_distances() as (distances, metadata):
        tests = permanova(
            distances,
            metadata,
            formula,
            grouping,
            dispersion=dispersion,
            **scheme.permutation_arguments,
        )
    options.emit(_build_output("PERMANOVA", tests, distances, scheme))


def run_pairwise(
    source: DistanceFile,
    options: OutputOptions,
    scheme: SchemeOptions,
    variable: Factor,
    conditions: Annotated[str | None, option("A formula of effects to remove first.")] = None,
    correction: Annotated[str, option("For multiple tests: holm, fdr or bonferroni.")] = "holm",
) -> None:
    """Run PERMANOVA on each pair of a factor's levels, and adjust the p-values.

    Example: ordinate pairwise --example dune --variable Management
    """
    from ordinate.methods.constrained import pairwise_permanova

    with source.open_distances() as (distances, metadata):
        tests = pairwise_permanova(
            distances,
            metadata,
            variable,
            conditions=conditions,
            correction=as_choice(correction),
            **scheme.permutation_arguments,
        )
    name = f"Pairwise PERMANOVA (adjusted by {correction})"
    options.emit(_build_output(name, tests, distances, scheme))


def run_permdisp(
    source: DistanceFile, options: OutputOptions, scheme: SchemeOptions, variable: Factor
) -> None:
    """Test whether the levels of a factor differ in their mean distance to the centroid.

    Example: ordinate permdisp --example dune --variable Management
    """
    import pandas as pd

    from ordinate.methods.constrained import permdisp

    with source.open_distances() as (distances, metadata):
        tests = permdisp(distances, metadata, variable, **scheme.permutation_arguments)
    output = _build_output("PERMDISP", tests, distances, scheme)
    means = pd.DataFrame({"dispersion": tests.attrs["dispersions"]})
    output.add_table("dispersions", means, "Mean distance to the centroid")
    output.tables["centroid_distances"] = pd.Series(tests.attrs["distances"], name="distance")
    options.emit(output)


def _build_output(
    name: str, tests: pd.DataFrame, distances: DistanceMatrix, scheme: SchemeOptions
) -> Output:
    """Return `tests` under a title that states the distances and the permutations."""
    from ordinate.methods.distance.result import describe_distances
    from ordinate.notes import find_note

    permutations = scheme.describe_permutations()
    if note := find_note(tests.attrs["notes"], "enumerated"):
        permutations = f"all {note.values['count']:,} permutations"
    output = Output(values={"metric": distances.metric, "transform": distances.transform})
    title = f"{name} of {describe_distances(distances)}, with {permutations}"
    return add_test_table(output, "tests", tests, title)
