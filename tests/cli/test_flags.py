"""Library messages name parameters; the command line shows its own flags."""

import pytest
import typer

import ordinate as od
from ordinate.cli.app import app
from ordinate.cli.flags import rename_parameters, translate_parameters


def get_options(*names):
    command = typer.main.get_command(app)
    for name in names:
        command = command.commands[name]
    return {parameter.name: parameter for parameter in command.params}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("`n_axes` must be >= 1.", "--n-axes must be >= 1."),
        ("Pass as_is=True to read_table or as_table.", "Pass --as-is."),
        ("Undo it (transpose=False).", "Undo it (--no-transpose)."),
        ("Set transpose= when reading.", "Set --transpose or --no-transpose when reading."),
        ("Use `sheet='May 1'`, or min_total=0.5.", "Use --sheet 'May 1', or --min-total 0.5."),
        ("metadata_columns=['a', 'b']", "--metadata-column a --metadata-column b"),
        ("drop_rows=[...]", "--drop-row NAME"),
        ("long=('a', 'b', 'c') or long=False", "--long a,b,c or --wide"),
        ("codes={'r': 0.1, '+': 0.5}", "--codes r=0.1,+=0.5"),
        ("Call as_table(table).split().", "Call --block N."),
    ],
)
def test_parameters_become_flags(message, expected):
    assert translate_parameters(message, get_options("fit", "ca")) == expected


@pytest.mark.parametrize(
    "message",
    ["the long block", "`family` and penalty=0", "runs/seed=1/t.csv", "'layer=top'", "myseed=1"],
)
def test_other_text_is_unchanged(message):
    assert translate_parameters(message, get_options("fit", "ca")) == message


def test_a_prefixed_option_can_be_selected():
    with pytest.raises(od.TableError) as error, rename_parameters(sheet="metadata_sheet"):
        raise od.TableError("Choose a sheet with sheet=; `sheet` is required.")
    expected = "Choose a sheet with --metadata-sheet; --metadata-sheet is required."
    assert translate_parameters(str(error.value), get_options("analyze")) == expected
