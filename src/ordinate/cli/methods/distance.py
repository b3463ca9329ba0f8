"""`ordinate fit pcoa` and `nmds`."""

from typing import TYPE_CHECKING, Annotated

from ordinate.cli.distance_inputs import DistanceFile
from ordinate.cli.fit import FitOptions, MaxIterations
from ordinate.cli.options import AxisCount, as_choice, option

if TYPE_CHECKING:
    from ordinate.cli.output import Output
    from ordinate.methods.distance.nmds import NMDSFit
    from ordinate.methods.distance.pcoa import PCoAFit


def fit_pcoa(
    source: DistanceFile,
    options: FitOptions,
    n_axes: AxisCount = 4,
    correction: Annotated[
        str | None, option("Remove negative eigenvalues: lingoes or cailliez.")
    ] = None,
) -> None:
    """Principal coordinates of any distance, from a table or a matrix of distances.

    Example: ordinate fit pcoa --example dune --metric jaccard
    """
    from ordinate.methods.distance import pcoa

    def add_values(output: Output, fit: PCoAFit) -> None:
        output.values |= {
            "metric": fit.distances.metric,
            "smallest_eigenvalue": fit.smallest_eigenvalue,
            "correction": fit.correction,
            "correction_constant": fit.correction_constant,
        }

    options.fit_opened(
        source.open_distances(),
        lambda distances, _: pcoa(distances, n_axes, correction=as_choice(correction)),
        add_values,
    )


def fit_nmds(
    source: DistanceFile,
    options: FitOptions,
    n_axes: AxisCount = 2,
    starts: Annotated[int | None, option("How many starts. By default 5 to 40.")] = None,
    max_iterations: MaxIterations = 500,
) -> None:
    """Non-metric multidimensional scaling, which keeps the rank order of the distances.

    Example: ordinate fit nmds --example dune --envfit
    """
    from ordinate.methods.distance import nmds

    def add_values(output: Output, fit: NMDSFit) -> None:
        output.values |= {"metric": fit.distances.metric, "stress": fit.stress}

    options.fit_opened(
        source.open_distances(),
        lambda distances, _: nmds(
            distances,
            n_axes,
            starts=starts,
            max_iterations=max_iterations,
            seed=options.seed,
            **source.limit_arguments,
        ),
        add_values,
    )
