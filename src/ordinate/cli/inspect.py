"""The command that shows how a file is read."""

from typing import TYPE_CHECKING, Annotated

from ordinate._formatting import format_count, format_list
from ordinate.cli.console import console
from ordinate.cli.inputs import TableFile
from ordinate.cli.options import option
from ordinate.notes import find_note

if TYPE_CHECKING:
    import pandas as pd

    from ordinate.data import Table

_LABEL_COUNT = 6


def run_inspect(
    source: TableFile,
    json: Annotated[bool, option("Print the result as JSON, for programs.", "--json")] = False,
) -> None:
    """Show how a file is read, without fitting anything.

    Prints the shape, the orientation, the first labels, and what was set aside and why.

    Example: ordinate inspect counts.xlsx --metadata sites.csv
    """
    from ordinate.data import join_metadata

    with source.opened() as (table, metadata):
        if metadata is None:
            metadata = table.row_metadata
        else:
            metadata, join_notes = join_metadata(table, metadata)
            table = table.with_notes(*join_notes)
        notes = [console.translate_message(note) for note in table.notes]
        variables = {
            "row_metadata": _describe_types(metadata),
            "column_metadata": _describe_types(table.column_metadata),
        }
        orientation = find_note(table.notes, "orientation")
        is_transposed = bool(orientation and orientation.values["transposed"])
        if not json:
            console.print_text(_format_summary(table, is_transposed, variables, notes))
            return
        console.print_json(
            {
                "shape": table.shape,
                "transposed": is_transposed,
                "first_rows": list(map(str, table.rows[:_LABEL_COUNT])),
                "first_columns": list(map(str, table.columns[:_LABEL_COUNT])),
                "total": float(table.margins[0].sum()),
                "sample_size": table.sample_size,
                **variables,
                "notes": notes,
            }
        )


def _describe_types(frame: pd.DataFrame | None) -> dict[str, str]:
    from ordinate.data.variables import is_factor

    return {
        str(name): "category" if is_factor(v) else "date" if v.dtype.kind == "M" else "number"
        for name, v in (() if frame is None else frame.items())
    }


def _format_summary(
    table: Table, is_transposed: bool, variables: dict[str, dict[str, str]], notes: list[str]
) -> str:
    from ordinate.data.naming import get_nouns

    row_totals, nouns = table.margins[0], get_nouns(table)
    fields = {
        "Shape": " by ".join(map(format_count, table.shape, ("row", "column"), strict=True)),
        "Orientation": "transposed" if is_transposed else "as in the file",
        "Rows" + f" ({nouns.rows})" * (nouns.rows != "rows"): format_list(table.rows, _LABEL_COUNT),
        "Columns" + f" ({nouns.columns})" * (nouns.columns != "columns"): format_list(
            table.columns, _LABEL_COUNT
        ),
        "Row totals": f"{row_totals.min():,.10g} to {row_totals.max():,.10g}",
        "Total": f"{row_totals.sum():,.10g}",
    }
    if table.sample_size is not None:
        fields["Sample size"] = f"{table.sample_size:,.1f} (effective)"
    for side, types in variables.items():
        if types:
            described = [f"{name} ({kind})" for name, kind in types.items()]
            fields[side.replace("_", " ").capitalize()] = format_list(described, 30)
    lines = [f"{name + ':':<18} {value}" for name, value in fields.items()]
    return "\n".join([*lines, *(f"Note: {note}" for note in notes)])
