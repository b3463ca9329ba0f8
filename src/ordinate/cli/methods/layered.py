"""`ordinate fit unidiff` and `loglinear`."""

from dataclasses import replace
from typing import Annotated

from ordinate.cli.association_options import (
    Diagonal,
    ErrorOptions,
    LayerColumn,
    Penalty,
    Starts,
    Weights,
    build_association_output,
)
from ordinate.cli.fit import MaxIterations
from ordinate.cli.inputs import TableFile
from ordinate.cli.options import Seed, as_choice, option, parse_number_or_choice
from ordinate.cli.output import OutputOptions


def fit_unidiff(
    source: TableFile,
    errors: ErrorOptions,
    options: OutputOptions,
    layer_column: LayerColumn = None,
    diagonal: Diagonal = False,
    weights: Weights = "marginal",
    penalty: Penalty = "auto",
    starts: Starts = None,
    max_iterations: MaxIterations = 200,
    seed: Seed = 0,
) -> None:
    """UNIDIFF: one pattern of association, with a strength for each layer.

    Example: ordinate fit unidiff --example erikson
    """
    from ordinate.methods.rc import unidiff

    fit = unidiff(
        source.read_layers(layer_column or source.layer),
        diagonal=diagonal,
        weights=as_choice(weights),
        penalty=parse_number_or_choice(penalty),
        starts=starts,
        max_iterations=max_iterations,
        seed=seed,
    )
    output = build_association_output(fit)
    if errors.standard_errors is None and fit.sample_size and fit.converged:
        errors = replace(errors, standard_errors="asymptotic")
    errors.add_errors(output, fit, seed)
    options.emit(output)


def fit_loglinear(
    source: TableFile,
    errors: ErrorOptions,
    options: OutputOptions,
    model: Annotated[
        str,
        option(
            "independence, quasi_independence, symmetry, quasi_symmetry, uniform_association or "
            "constant_association."
        ),
    ] = "independence",
    layers: LayerColumn = None,
    diagonal: Diagonal = False,
    weights: Weights = "marginal",
    seed: Seed = 0,
) -> None:
    """A standard log-linear model of a square or layered table.

    Example: ordinate fit loglinear --example occupational_status --model quasi_symmetry
    """
    from ordinate.methods.rc import loglinear

    table = source.read_classification(layers)
    fit = loglinear(table, as_choice(model), diagonal=diagonal, weights=as_choice(weights))
    output = build_association_output(fit)
    errors.add_errors(output, fit, seed)
    options.emit(output)
