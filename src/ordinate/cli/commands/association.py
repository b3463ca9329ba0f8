"""`ordinate association`."""

from typing import Annotated

import ordinate as od
from ordinate.cli.association_options import Diagonal, LayerColumn, Penalty, Starts
from ordinate.cli.inputs import TableFile
from ordinate.cli.options import Seed, option, parse_number_or_choice
from ordinate.cli.output import Output, OutputOptions
from ordinate.exceptions import TableError

_PRINTED = ["deviance", "df_residual", "p_value", "dissimilarity", "deviance_bic", "penalty"]


def run_association(
    source: TableFile,
    options: OutputOptions,
    models: Annotated[
        str | None, option("square, or names such as quasi_independence,quasi_symmetry,rc.")
    ] = None,
    links: Annotated[str | None, option("Compare these links instead: log,0.5,linear.")] = None,
    layers: LayerColumn = None,
    n_axes: Annotated[int | None, option("The largest number of RC axes.")] = None,
    diagonal: Diagonal = False,
    penalty: Penalty = "auto",
    starts: Starts = None,
    seed: Seed = 0,
) -> None:
    """Compare models of a cross-classification, or of its layers.

    Example: ordinate association --example occupational_status --models square
    """
    from ordinate.methods.rc.layered.layout import merge_layer_notes

    table = source.read_classification(layers)
    shared = {"diagonal": diagonal, "starts": starts, "seed": seed}
    arguments = shared | {"penalty": parse_number_or_choice(penalty)}
    notes = list(merge_layer_notes(table) if isinstance(table, dict) else table.notes)
    output = Output(values={"notes": notes})
    if links is None:
        names = models if models in (None, "square") else str(models).split(",")
        frame = od.association_table(table, n_axes, models=names, **arguments)
        output.tables["models"], printed = frame, frame[_PRINTED]
    elif models is None and not isinstance(table, dict):
        powers = [*map(parse_number_or_choice, links.split(","))]
        printed = od.link_table(table, 3 if n_axes is None else n_axes, powers, **arguments)
        output.tables["deviances"] = printed
    else:
        raise TableError("--links compares RC models of one table. Omit --models and --layers.")
    output.add_text(printed.to_string(na_rep="", float_format="{:.3f}".format))
    for note in notes:
        output.text += f"\nNote: {note}"
    options.emit(output)
