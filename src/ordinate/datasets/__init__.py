"""Six small classic tables, each with a known gradient, and one table with layers."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ordinate._formatting import format_list
from ordinate._validation import check_choice
from ordinate.data import Table, as_table
from ordinate.exceptions import TableError
from ordinate.io import read_layers

__all__ = ["credit", "load", "load_layers", "metadata", "names", "path"]

_DATA_DIRECTORY = Path(__file__).parent / "data"
_CREDITS = {
    "caith": "Eye colour by hair colour of children in Caithness. Fisher (1940).",
    "dune": "Cover classes of plants in Dutch dune meadows. "
    "Jongman, ter Braak and van Tongeren (1987).",
    "mental_health": "Parents' status by mental impairment in Manhattan. Srole et al. (1978).",
    "munsingen": "Artefact types in the La Tène graves of Münsingen-Rain, shuffled and "
    "relabelled. Hodson (1968); Kendall (1971).",
    "occupational_status": "Fathers' by sons' occupational status in Britain. Goodman (1979).",
    "spider": "Hunting spiders trapped in Dutch dunes. van der Aart and Smeenk-Enserink (1975).",
}
_LAYERED_CREDITS = {
    "erikson": "Fathers' by sons' class in England and Wales (EW), France (F) and Sweden (S). "
    "Erikson, Goldthorpe and Portocarero (1982).",
}


def names() -> list[str]:
    """Return the names that `load` accepts."""
    return list(_CREDITS)


def credit(name: str) -> str:
    """Return a description of a table, and the source to cite.

    Parameters
    ----------
    name
        One of `names()`, or "erikson".

    Raises
    ------
    TableError
        If `name` is unknown.
    """
    check_choice("name", name, credits := _CREDITS | _LAYERED_CREDITS)
    return credits[name]


def path(name: str) -> Path:
    """Return the path of a table's CSV file.

    Parameters
    ----------
    name
        One of `names()`, or "erikson".

    Raises
    ------
    TableError
        If `name` is unknown.
    """
    check_choice("name", name, _CREDITS | _LAYERED_CREDITS)
    return _DATA_DIRECTORY / f"{name}.csv"


def load(name: str) -> Table:
    """Return a bundled `Table`, whose `row_metadata` is `metadata(name)` or None.

    Parameters
    ----------
    name
        One of `names()`.

    Raises
    ------
    TableError
        If `name` is unknown.
    """
    if path(name).stem in _LAYERED_CREDITS:
        raise TableError(f"{name} has a table for each layer. Use load_layers({name!r}).")
    table = as_table(_read_csv(path(name)))
    files = (_DATA_DIRECTORY / f"{name}_{side}.csv" for side in ("env", "types"))
    rows, columns = (_read_csv(file) if file.exists() else None for file in files)
    return Table(table.values, table.rows, table.columns, (), rows, columns)


def load_layers(name: str = "erikson") -> dict[str, Table]:
    """Return a bundled three-way table, as `read_layers` does.

    Parameters
    ----------
    name : {"erikson"}

    Raises
    ------
    TableError
        If `name` is unknown.
    """
    check_choice("name", name, _LAYERED_CREDITS)
    layers = read_layers(path(name), "layer")
    return {layer: replace(table, notes=(), source=None) for layer, table in layers.items()}


def metadata(name: str) -> pd.DataFrame:
    """Return the variables that describe a table's rows, as a DataFrame indexed by row id.

    Parameters
    ----------
    name
        One of `names()`.

    Raises
    ------
    TableError
        If `name` is unknown, or the table has no metadata.
    """
    if (frame := load(name).row_metadata) is None:
        available = [other for other in names() if load(other).row_metadata is not None]
        raise TableError(f"{name} has no metadata. Those that have are {format_list(available)}.")
    return frame


def _read_csv(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, index_col=0).rename(index=str)
