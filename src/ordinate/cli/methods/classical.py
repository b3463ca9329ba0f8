"""`ordinate fit pca`, `ca` and `dca`."""

from dataclasses import dataclass
from typing import Annotated, Any

import ordinate as od
from ordinate.cli.association_options import Ellipses, add_ellipses
from ordinate.cli.fit import FitOptions, Scale, Transform
from ordinate.cli.inputs import Names, TableFile
from ordinate.cli.options import AxisCount, as_choice, option


@dataclass(frozen=True, kw_only=True)
class SupplementaryOptions:
    """Rows and columns that are projected onto the axes after the fit."""

    supplementary_row: Annotated[
        Names, option("A row that must not shape the axes.", metavar="NAME")
    ] = None
    supplementary_column: Annotated[Names, option("The same for a column.", metavar="NAME")] = None

    @property
    def arguments(self) -> dict[str, Any]:
        """The keyword arguments of `pca` and `ca`."""
        return {
            "supplementary_rows": self.supplementary_row or (),
            "supplementary_columns": self.supplementary_column or (),
        }


def fit_pca(
    source: TableFile,
    supplementary: SupplementaryOptions,
    options: FitOptions,
    n_axes: AxisCount = 4,
    scale: Scale = False,
    transform: Transform = None,
) -> None:
    """Principal components, for columns that rise or fall along a gradient.

    Example: ordinate fit pca counts.csv --transform hellinger --out results
    """
    options.run_fit(
        source,
        lambda table, _: od.pca(
            table, n_axes, scale, as_choice(transform), **supplementary.arguments
        ),
    )


def fit_ca(
    source: TableFile,
    supplementary: SupplementaryOptions,
    options: FitOptions,
    n_axes: AxisCount = 4,
    transform: Transform = None,
    ellipses: Ellipses = False,
) -> None:
    """Correspondence analysis, for columns that peak and vanish.

    Example: ordinate fit ca --example dune --envfit
    """
    options.run_fit(
        source,
        lambda table, _: od.ca(table, n_axes, as_choice(transform), **supplementary.arguments),
        (lambda output, fit: add_ellipses(output, fit, options.seed)) if ellipses else None,
    )


def fit_dca(
    source: TableFile,
    options: FitOptions,
    n_axes: AxisCount = 4,
    downweight: Annotated[
        bool, option("Reduce the weight of rare columns.", "--downweight")
    ] = False,
    transform: Transform = None,
) -> None:
    """Detrended correspondence analysis, with axes in units of turnover.

    Example: ordinate fit dca --example dune --downweight
    """
    options.run_fit(
        source,
        lambda table, _: od.dca(table, downweight, n_axes=n_axes, transform=as_choice(transform)),
    )
