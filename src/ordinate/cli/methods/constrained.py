"""`ordinate fit cca`, `rda` and `dbrda`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import ordinate as od
from ordinate.cli.distance_inputs import DistanceFile
from ordinate.cli.fit import FitOptions, Scale, Transform, add_test_table
from ordinate.cli.inputs import TableFile
from ordinate.cli.options import Formula, as_choice, option
from ordinate.cli.output import Output

if TYPE_CHECKING:
    from ordinate.methods.constrained.model import ConstrainedModel


@dataclass(frozen=True, kw_only=True)
class ConstrainedOptions(FitOptions):
    """The options of every method that has `anova`."""

    test: Annotated[
        str | None, option("Permutation tests of the model, or by term, margin or axis.")
    ] = None

    def add_tests(self, output: Output, fit: ConstrainedModel) -> None:
        """Add the permutation tests that --test requests."""
        if self.test:
            grouping = as_choice(None if self.test == "model" else self.test)
            tests = fit.anova(grouping, **self.permutation_arguments)
            add_test_table(output, "tests", tests, f"Tests with {self.describe_permutations()}")


def fit_cca(
    source: TableFile, options: ConstrainedOptions, formula: Formula, transform: Transform = None
) -> None:
    """Canonical correspondence analysis: CA along measured variables.

    Example: ordinate fit cca counts.csv --metadata sites.csv --formula "pH + Use" --test term
    """
    options.run_fit(
        source,
        lambda table, metadata: od.cca(table, metadata, formula, transform=as_choice(transform)),
        options.add_tests,
    )


def fit_rda(
    source: TableFile,
    options: ConstrainedOptions,
    formula: Formula,
    scale: Scale = False,
    transform: Transform = None,
) -> None:
    """Redundancy analysis: PCA along measured variables.

    Example: ordinate fit rda --example dune --formula Management --test model
    """
    options.run_fit(
        source,
        lambda table, metadata: od.rda(
            table, metadata, formula, scale=scale, transform=as_choice(transform)
        ),
        options.add_tests,
    )


def fit_dbrda(source: DistanceFile, options: ConstrainedOptions, formula: Formula) -> None:
    """Distance-based redundancy analysis: PCoA along measured variables.

    Example: ordinate fit dbrda --example dune --formula "A1 + Management" --test margin
    """
    from ordinate.methods.constrained import dbrda

    options.fit_opened(
        source.open_distances(),
        lambda distances, metadata: dbrda(distances, metadata, formula),
        options.add_tests,
    )
