"""`ordinate fit rc`."""

from typing import TYPE_CHECKING, Annotated, Any

import ordinate as od
from ordinate.cli.association_options import (
    Diagonal,
    Ellipses,
    ErrorOptions,
    LayerColumn,
    Penalty,
    Starts,
    Weights,
    add_ellipses,
    build_association_output,
)
from ordinate.cli.fit import FitOptions, MaskFile, MaxIterations
from ordinate.cli.inputs import TableFile
from ordinate.cli.options import AxisCount, option, parse_number_or_choice
from ordinate.cli.output import Output
from ordinate.exceptions import TableError

if TYPE_CHECKING:
    from ordinate.methods.rc import RCFit


def fit_rc(
    source: TableFile,
    errors: ErrorOptions,
    options: FitOptions,
    n_axes: AxisCount = 1,
    link: Annotated[str, option("log, linear, a power, or auto.")] = "log",
    weights: Weights = "marginal",
    penalty: Penalty = "auto",
    diagonal: Diagonal = False,
    symmetric: Annotated[bool, option("Rows and columns share scores.", "--symmetric")] = False,
    layers: LayerColumn = None,
    layer_effect: Annotated[
        str, option("With --layers: homogeneous (common scores) or heterogeneous.")
    ] = "homogeneous",
    ellipses: Ellipses = False,
    mask: MaskFile = None,
    starts: Starts = None,
    max_iterations: MaxIterations = 200,
) -> None:
    """Goodman's row-column association model, RC(M).

    Example: ordinate fit rc --example occupational_status --diagonal
    """
    arguments: dict[str, Any] = {
        "n_axes": n_axes,
        "link": parse_number_or_choice(link),
        "weights": weights,
        "penalty": parse_number_or_choice(penalty),
        "diagonal": diagonal,
        "symmetric": symmetric,
        "layer_effect": layer_effect,
        "mask": source.read_mask(mask),
        "starts": starts,
        "max_iterations": max_iterations,
        "seed": options.seed,
    }
    if layer_effect != "homogeneous" or source.has_layers(layers):
        if ellipses or options.envfit or options.scaling or source.metadata:
            raise TableError("Layers allow no --ellipses, --envfit, --scaling or --metadata.")
        layered = od.rc(source.read_layers(layers or source.layer), **arguments)
        errors.add_errors(output := build_association_output(layered), layered, options.seed)
        options.emit(output)
        return

    def extend_output(output: Output, fit: RCFit) -> None:
        output.values |= {name: getattr(fit, name) for name in ("p_value", "sample_size")}
        errors.add_errors(output, fit, options.seed)
        if ellipses:
            add_ellipses(output, fit, options.seed)

    options.run_fit(source, lambda table, _: od.rc(table, **arguments), extend_output)
