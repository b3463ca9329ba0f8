"""Python code that repeats results, from their recorded calls, and the files that it reads."""

import json
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from os import PathLike
from os.path import isfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordinate import __version__
from ordinate.analysis import Analysis
from ordinate.data import Table, as_table
from ordinate.data.distance_matrix import as_distances, is_distance_matrix
from ordinate.data.variables import is_factor
from ordinate.io import write_csv
from ordinate.report import table_files
from ordinate.report.arguments import find_metadata
from ordinate.results.calls import Call, get_call
from ordinate.results.ordination import Ordination

_MAX_LITERAL_LENGTH = 1_000
_FILE_PARAMETERS = ("tree", "path", "constraints")
_TABLE_PARAMETERS = ("table", "data", "layers", "new_rows")


def write_code(
    results: Sequence[object], variables: Collection[Hashable], inputs: Path, files: Collection[str]
) -> str:
    """Return code that repeats `results`, and write what it reads into the directory `inputs`.

    Of the metadata, only `variables` are written. `files` are already beside `inputs`.
    """
    writer = _CodeWriter(inputs, variables)
    for result in results:
        if isinstance(result, Analysis) and "sorted_table.csv" in files:
            writer.reuse_sorted_table(result)
    names = [writer.format_value(result, "result") for result in results]
    imports = [*sorted(writer.imports), f"import ordinate as od  # version {__version__}"]
    return "\n".join([*imports, "", *writer.lines, *(f"print({name})" for name in names)])


class _CodeWriter:
    """Assigns each input and each result to a variable, once."""

    def __init__(self, directory: Path, variables: Collection[Hashable]) -> None:
        self.lines: list[str] = []
        self.imports: set[str] = set()
        self._directory, self._variables = directory, variables
        self._assigned: list[tuple[object, str]] = []
        self._name_counts = Counter[str]()

    def reuse_sorted_table(self, analysis: Analysis) -> None:
        """Read the table of `analysis` from sorted_table.csv, and not from a second copy."""
        call, table = _get_analysis_call(analysis), analysis.table
        while call.name == "aligned":
            call = _get_analysis_call(call.arguments["self"])
        if table.records is None and table_files.is_writable(table):
            reading = table_files.format_reading(table, "sorted_table.csv")
            self._assign(call.arguments["table"], self._make_name("table"), reading)

    def format_value(self, value: Any, parameter: str) -> str:
        """Return an expression for `value`, the argument of `parameter`."""
        if name := next((name for known, name in self._assigned if _is_same(known, value)), None):
            return name
        if call := _get_analysis_call(value) if isinstance(value, Analysis) else get_call(value):
            return self._assign_result(value, call)
        if isinstance(value, Mapping):
            items = (
                f"{key!r}: {self.format_value(item, parameter)}" for key, item in value.items()
            )
            return f"{{{', '.join(items)}}}"
        if is_distance_matrix(value):
            path, file = self._make_path(name := self._make_name("distances"), ".csv")
            write_csv(as_distances(value).to_frame().rename_axis("id"), path)
            return self._assign(value, name, f'od.read_distances("{file}")')
        if parameter in _FILE_PARAMETERS and isinstance(value, str | PathLike) and isfile(value):
            return repr(str(Path(value).resolve()))
        if parameter == "constraints" and isinstance(value, pd.DataFrame):
            value = value.to_numpy(object)
        if isinstance(value, Table) or parameter in _TABLE_PARAMETERS:
            return self._assign_table(value)
        if isinstance(value, pd.DataFrame | pd.Series):
            return self._assign_frame(value, parameter)
        try:
            text = json.dumps(value, default=_convert_to_plain)
        except TypeError:
            comment = f"...  # Supply the {type(value).__name__}; its call was not recorded."
            return self._assign(value, self._make_name(parameter), comment)
        if len(text) <= _MAX_LITERAL_LENGTH and "NaN" not in text and "Infinity" not in text:
            return repr(json.loads(text))
        path, file = self._make_path(name := self._make_name(parameter), ".json")
        path.write_text(text, "utf-8")
        self.imports |= {"import json", "from pathlib import Path"}
        return self._assign(value, name, f'json.loads(Path("{file}").read_bytes())')

    def _assign_result(self, result: object, call: Call) -> str:
        arguments = dict(call.arguments)
        receiver = self.format_value(arguments.pop("self"), "fit") if "self" in arguments else "od"
        if "metadata" in {*arguments, *call.defaults}:  # the table's own are not in its file
            metadata = find_metadata(result)
            is_used = metadata is not None and metadata.columns.isin(self._variables).any()
            arguments["metadata"] = metadata if is_used else None
        texts = [
            f"{name}=" * (name in call.defaults or index > 2) + self.format_value(value, name)
            for index, (name, value) in enumerate(arguments.items())
            if name not in call.defaults or not _is_same(value, call.defaults[name])
        ]
        stem = {Analysis: "analysis", Ordination: "fit"}
        name = next((name for kind, name in stem.items() if isinstance(result, kind)), call.name)
        expression = f"{receiver}.{call.name}({', '.join(texts)})"
        return self._assign(result, self._make_name(name), expression)

    def _assign_table(self, value: Any) -> str:
        table, name = as_table(value), self._make_name("table")
        if table.records is not None or not table_files.is_writable(table):
            reason = "is too large to copy" if table.records is None else "has a survey design"
            return self._assign(value, name, f"...  # Read the table as before; it {reason}.")
        path, file = self._make_path(name, ".csv")
        table_files.write_table_file(table, path)
        return self._assign(value, name, table_files.format_reading(table, file))

    def _assign_frame(self, value: pd.DataFrame | pd.Series, parameter: str) -> str:
        frame, name = pd.DataFrame(value), self._make_name(parameter)
        if parameter == "metadata":
            frame = frame.loc[:, frame.columns.isin(self._variables)]
        elif isinstance(value, pd.DataFrame) and (frame.dtypes == "bool").all():
            frame = frame.astype(int)
        path, file = self._make_path(name, ".csv")
        write_csv(frame.rename_axis("id"), path)
        expression = f'od.read_metadata("{file}")'
        if factors := {str(key): "category" for key, each in frame.items() if _is_coded(each)}:
            expression += f".astype({factors!r})"
        return self._assign(value, name, expression + ".iloc[:, 0]" * isinstance(value, pd.Series))

    def _assign(self, value: object, name: str, expression: str) -> str:
        self._assigned.append((value, name))
        self.lines.append(f"{name} = {expression}")
        return name

    def _make_name(self, stem: str) -> str:
        self._name_counts[stem] += 1
        return stem if (count := self._name_counts[stem]) == 1 else f"{stem}_{count}"

    def _make_path(self, name: str, suffix: str) -> tuple[Path, str]:
        """Return the path of an input file, and the same relative to the report."""
        self._directory.mkdir(exist_ok=True)
        return self._directory / f"{name}{suffix}", f"{self._directory.name}/{name}{suffix}"


def _get_analysis_call(analysis: Analysis) -> Call:
    return get_call(analysis) or Call("analyze", {"table": analysis.table}, {"metadata": None})


def _is_same(first: object, second: object) -> bool:
    if isinstance(first, pd.DataFrame | pd.Series):  # each call records its own shallow copy
        return first.equals(second)  # type: ignore[arg-type]
    return first is second or (
        type(first) is type(second) and np.isscalar(first) and first == second
    )


def _is_coded(values: pd.Series) -> bool:
    """Return whether `values` is a factor that would be read back as numbers."""
    numbers = pd.to_numeric(values.dropna().astype(str), "coerce")
    return is_factor(values) and bool(numbers.notna().all())


def _convert_to_plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic | pd.Index):
        return value.tolist()
    if isinstance(value, set | range):
        return list(value)
    raise TypeError(f"{type(value).__name__} has no literal form.")
