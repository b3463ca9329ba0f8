"""`ordinate partition` and `select`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from ordinate.cli.distance_inputs import DistanceFile
from ordinate.cli.inputs import Names
from ordinate.cli.options import Formula, SchemeOptions, option
from ordinate.cli.output import Output, OutputOptions
from ordinate.exceptions import TableError


@dataclass(frozen=True, kw_only=True)
class ResponseFile(DistanceFile):
    """The response of RDA, CCA or dbRDA."""

    method: Annotated[
        str | None, option("rda, cca or dbrda. By default dbrda for distances, and otherwise rda.")
    ] = None

    @contextmanager
    def open_response(self) -> Iterator[dict[str, Any]]:
        """Yield the data, metadata, method and transform, as keyword arguments."""
        from ordinate.io.distances import is_distance_file

        is_matrix = self.file is not None and not self.as_is and is_distance_file(Path(self.file))
        requests = self.metric, self.tree, self.pseudocount, self.rarefy, self.distances, is_matrix
        if self.method == "dbrda" or any(requests):
            with self.open_distances() as (distances, metadata):
                yield {"data": distances, "metadata": metadata, "method": self.method}
        else:
            with self.opened() as (table, metadata):
                arguments = {"method": self.method, "transform": self.transform}
                yield {"data": table, "metadata": metadata, **arguments}


def run_partition(
    source: ResponseFile,
    options: OutputOptions,
    scheme: SchemeOptions,
    formula: Annotated[list[str], option("One set of variables. Give 2 to 4.", metavar="FORMULA")],
    name: Annotated[Names, option("The name of each set, in order.", metavar="NAME")] = None,
) -> None:
    """Partition the explained variation among sets of variables.

    Example: ordinate partition --example dune --formula "A1 + Moisture" --formula Management
    """
    from ordinate.methods.constrained import partition_variation

    if name and not len(name) == len(set(name)) == len(formula):
        raise TableError(
            f"Give a distinct --name for each of the {len(formula)} formulas, or none."
        )
    formulas = dict(zip(name, formula, strict=True)) if name else formula
    with source.open_response() as response:
        result = partition_variation(formulas=formulas, **response, **scheme.permutation_arguments)
    options.emit(Output().add_result(result, ["method", "fractions", "models"]))


def run_select(
    source: ResponseFile,
    options: OutputOptions,
    scheme: SchemeOptions,
    formula: Formula = ".",
    alpha: Annotated[float, option("The largest p-value of a selected term.")] = 0.05,
) -> None:
    """Select terms forward, until the adjusted R2 or the test stops it.

    Example: ordinate select --example dune --transform hellinger
    """
    from ordinate.methods.constrained import select_terms

    with source.open_response() as response:
        arguments = response | scheme.permutation_arguments
        result = select_terms(formula=formula, alpha=alpha, **arguments)
    options.emit(Output().add_result(result, ["method", "formula", "terms", "steps"]))
