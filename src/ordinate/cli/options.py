"""Options that several commands share, and dataclasses as groups of options."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from ordinate.exceptions import TableError


def option(help_text: str, *flags: str, panel: str | None = None, **settings: Any) -> Any:
    """Declare an option, listed under the heading `panel`. `settings` go to `typer.Option`."""
    return typer.Option(*flags, help=help_text, rich_help_panel=panel, **settings)


AxisCount = Annotated[int, option("How many axes to fit.")]
Seed = Annotated[int, option("The seed of all random draws.", min=0)]
Formula = Annotated[str, option('Metadata columns, as in "pH + Use + Condition(Depth)".')]
ScoresFile = Annotated[Path, typer.Argument(help="Row scores: ids, then a column for each axis.")]
LeadingAxisCount = Annotated[int | None, option("Use only the first axes. By default, all.")]


_test_option = partial(option, panel="Permutation tests")


@dataclass(frozen=True, kw_only=True)
class SchemeOptions:
    """The options of every permutation test."""

    permutations: Annotated[int, _test_option("How many permutations a test uses.")] = 999
    blocks: Annotated[
        str | None, _test_option("Permute only within this column's levels.", metavar="NAME")
    ] = None
    groups: Annotated[
        str | None,
        _test_option("The column of independent units, which move whole.", metavar="NAME"),
    ] = None
    series: Annotated[
        str | None, _test_option("Shift rows cyclically in this column's order.", metavar="NAME")
    ] = None
    permutation_file: Annotated[
        Path | None,
        _test_option(
            "Your own permutations: a CSV file whose header has the row ids, and whose other "
            "lines reorder them.",
            metavar="FILE",
            exists=True,
            dir_okay=False,
        ),
    ] = None
    seed: Seed = 0

    def describe_permutations(self) -> str:
        """Return such as "999 permutations"."""
        return (
            "your permutations" if self.permutation_file else f"{self.permutations:,} permutations"
        )

    @property
    def permutation_arguments(self) -> dict[str, Any]:
        """The keyword arguments of a permutation test."""
        import pandas as pd

        names = ("permutations", "blocks", "groups", "series", "seed")
        arguments = {name: getattr(self, name) for name in names}
        if path := self.permutation_file:
            try:
                arguments["permutations"] = pd.read_csv(path, dtype=str, keep_default_na=False)
            except ValueError as error:
                raise TableError(f"`permutation_file` is not a CSV file: {error}") from None
        return arguments


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command` so that typer sees the fields of each dataclass parameter as options."""
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in declared.items()
        if is_dataclass(parameter.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    expanded = [parameter for name, parameter in declared.items() if name not in groups]
    expanded += [field for group in fields.values() for field in group.values()]

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{field: arguments.pop(field) for field in fields[name]})
        command(**arguments)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in expanded]
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {each.name: each.annotation for each in parameters}
    return run_command


def as_choice(text: str | None) -> Any:
    """Pass `text` to a `Literal` parameter. The library validates it and lists the choices."""
    return text


def parse_number_or_choice(text: str) -> Any:
    """Return `text` as a float if it is one, and otherwise as a choice."""
    try:
        return float(text)
    except ValueError:
        return text
