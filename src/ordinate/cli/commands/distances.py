"""`ordinate distances`."""

from ordinate.cli.distance_inputs import DistanceFile
from ordinate.cli.output import Output, OutputOptions


def run_distances(source: DistanceFile, options: OutputOptions) -> None:
    """Compute the distance between each pair of rows. --out writes them to distances.csv.

    Example: ordinate distances --example dune --metric hellinger --out results
    """
    import numpy as np

    with source.open_distances() as (distances, _):
        output = Output(repr(distances), {"metric": distances.metric, "notes": distances.notes})
    low, median, high = np.quantile(distances.condensed, [0, 0.5, 1])
    output.add_text(f"They range from {low:.4g} to {high:.4g}, with a median of {median:.4g}.")
    if options.out or options.json:
        output.tables["distances"] = distances.to_frame()
    options.emit(output)
