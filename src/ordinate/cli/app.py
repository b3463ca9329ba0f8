"""The application, built from the registry, and its exit statuses."""

import sys
from collections.abc import Mapping, Sequence
from io import TextIOWrapper
from pkgutil import resolve_name
from typing import Annotated

import typer

from ordinate import __version__
from ordinate.cli.command import Command
from ordinate.cli.console import console, print_to_stderr
from ordinate.cli.options import expand_option_groups
from ordinate.cli.registry import COMMANDS, FIT_METHODS
from ordinate.exceptions import TableError

_HELP = """Find the gradients hidden in a table of counts, and learn which axes are real.

\b
Examples:
  ordinate analyze --example munsingen --out results
  ordinate analyze counts.xlsx --metadata sites.csv --out results
  ordinate fit ca counts.csv --json
"""
_FIT_HELP = """Fit one method, and print its summary.

\b
Examples:
  ordinate fit ca counts.csv --out results
  ordinate fit cca --example dune --formula "A1 + Use" --test term
  ordinate fit unimodal counts.h5ad --n-axes 2 --json
"""
_COMMANDS_WITHOUT_INPUT = ("simulate", "reproduce")


def _build_group(help_text: str, commands: Mapping[str, str]) -> typer.Typer:
    group = typer.Typer(
        help=help_text,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, reference in commands.items():
        function = resolve_name(reference)
        group.command(
            name,
            cls=Command,
            short_help=(function.__doc__ or "").partition("\n")[0],  # the default is truncated
            no_args_is_help=name not in _COMMANDS_WITHOUT_INPUT,
        )(expand_option_groups(function))
    return group


app = _build_group(_HELP, COMMANDS)
app.add_typer(_build_group(_FIT_HELP, FIT_METHODS), name="fit")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"ordinate {__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with status 0 on success, 2 for bad input, or 130 after Ctrl-C.

    Parameters
    ----------
    arguments
        The command line without the program's name. Default `sys.argv[1:]`.
    """
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with console.open_session(sys.argv[1:] if arguments is None else arguments):
            app(arguments, prog_name="ordinate")
    except TableError as error:
        print_to_stderr(f"Error: {console.translate_message(str(error))}")
        sys.exit(2)
    except MemoryError:
        print_to_stderr(
            "Error: There is not enough memory for this table. Drop rare columns with "
            "--min-prevalence, or store it as .h5ad and pass --lazy."
        )
        sys.exit(2)
