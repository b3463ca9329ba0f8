"""What the recorded call of a result reveals about its inputs."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from ordinate.data import Table
from ordinate.exceptions import TableError
from ordinate.formula.parser import parse_formula
from ordinate.results.base import Result
from ordinate.results.calls import Call, get_call

# The parameters whose text names metadata columns, alone or in a formula.
_VARIABLE_PARAMETERS = (
    *("formula", "formulas", "covariates", "predictors", "variable", "variables"),
    *("blocks", "groups", "series", "conditions", "error", "constraints", "align", "reference"),
)


def get_fit_call(result: object) -> Call:
    """Return the call that computed `result`, before any `aligned`. It is empty if unrecorded."""
    call = get_call(result) or Call("", {}, {})
    return get_fit_call(call.arguments["self"]) if call.name == "aligned" else call


def walk_inputs(result: object) -> Iterator[Any]:
    """Yield `result`, then the arguments of its call, and so on recursively."""
    yield result
    if call := get_call(result):
        for value in call.arguments.values():
            for item in value.values() if isinstance(value, Mapping) else [value]:
                yield from walk_inputs(item)


def find_table(result: object) -> Table | None:
    """Return the table from which `result` was computed, if it is known."""
    inputs = (
        vars(value).get("distances", value) if isinstance(value, Result) else value
        for value in walk_inputs(result)
    )
    candidates = (getattr(value, "table", value) for value in inputs)
    return next((table for table in candidates if isinstance(table, Table)), None)


def find_metadata(result: object) -> pd.DataFrame | None:
    """Return the metadata that the call of `result` received, or else those of its inputs."""
    inputs = list(walk_inputs(result))
    candidates = [get_fit_call(value).get_argument("metadata") for value in inputs]
    candidates += [
        getattr(value, "metadata", None) for value in inputs if isinstance(value, Result)
    ]
    candidates.append(getattr(find_table(result), "row_metadata", None))
    frames = (each for each in candidates if isinstance(each, pd.DataFrame | pd.Series))
    return next(map(pd.DataFrame, frames), None)


def find_sources(result: object) -> list[Path | str]:
    """Return the files from which the inputs of `result` were read."""
    inputs = [*walk_inputs(result), find_table(result), find_metadata(result)]
    sources = (
        each.attrs.get("source")
        if isinstance(each, pd.DataFrame)
        else getattr(each, "source", None)
        for each in inputs
    )
    return [source for source in sources if isinstance(source, Path | str)]


def find_named_variables(result: object, columns: pd.Index) -> list[Hashable]:
    """Return those of the metadata `columns` that the calls behind `result` name."""
    names = set[str]()
    for call in filter(None, map(get_call, walk_inputs(result))):
        values = (call.arguments.get(name) for name in _VARIABLE_PARAMETERS)
        for text in chain.from_iterable(map(_list_texts, values)):
            names |= {text, text.removeprefix("-")}
            with suppress(TableError):  # a bare column name need not be a valid formula
                conditions, terms = parse_formula(text, [*map(str, columns)])
                names.update(
                    name for term in conditions + terms for item in term for name in item.columns
                )
    return [name for name in columns if str(name) in names]


def _list_texts(value: object) -> list[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if isinstance(item, str)]  # not the ids in pairs of constraints
