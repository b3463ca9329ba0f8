"""Objects as JSON and numbered arrays.

None, booleans, finite numbers, strings and lists are themselves. Anything else is an object whose
"type" is one of the cases of `decode`, or a name in the registry. No other name in a file is used.
"""

import datetime
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._typing import Array
from ordinate.exceptions import TableError
from ordinate.families import FAMILIES, Family
from ordinate.methods.persistence.omitted import Omitted
from ordinate.methods.persistence.registry import STORED_TYPES
from ordinate.notes import Note
from ordinate.parallel.chunks import is_dask, take_rows

type Json = bool | int | float | str | list[Json] | dict[str, Json] | None

ARRAY_KINDS = "biufmM"  # other arrays are stored as lists
_NAME_BY_CLASS = {stored.cls: name for name, stored in STORED_TYPES.items()}


class Encoder:
    """Collects in `arrays` each distinct array of the objects that it encodes."""

    def __init__(self, include_table: bool) -> None:
        self.include_table = include_table
        self.arrays: dict[int, tuple[int, Array]] = {}  # the number and the array, by its id

    def encode(self, value: Any) -> Json:
        if (name := _NAME_BY_CLASS.get(type(value))) is not None:
            return self._encode_registered(name, value)
        match value:
            case Note():
                return self._tag("note", text=str(value), code=value.code, values=value.values)
            case float() if not math.isfinite(value):
                return self._tag("float", text=str(value))
            case np.datetime64() | datetime.datetime() if not pd.isna(value):
                return self._tag("timestamp", text=pd.Timestamp(value).isoformat())
            case np.generic():
                return self.encode(value.item() if value.dtype.kind != "f" else float(value))
            case None | bool() | int() | float() | str():
                return value
            case _ if value is pd.NA or value is pd.NaT:
                return None
            case datetime.date():
                return self._tag("date", text=value.isoformat())
            case list():
                return [*map(self.encode, value)]
            case tuple() if type(value) is tuple:
                return self._tag("tuple", items=list(value))
            case Mapping():
                return self._tag("dict", keys=list(value), values=list(value.values()))
            case Family() if type(FAMILIES.get(value.name)) is type(value):
                return self._tag("family", name=value.name)
            case Omitted():
                value.refuse()
        return self._encode_container(value)

    def _encode_container(self, value: Any) -> Json:
        match value:
            case np.ndarray() if value.dtype.kind in ARRAY_KINDS:
                number = self.arrays.setdefault(id(value), (len(self.arrays), value))[0]
                return {"type": "array", "number": number}
            case np.ndarray():
                return self._tag("objects", items=value.ravel().tolist(), shape=list(value.shape))
            case sparse.csr_array():
                parts = [value.data, value.indices, value.indptr]
                return self._tag("sparse", parts=parts, shape=list(value.shape))
            case pd.MultiIndex():
                levels = [value.get_level_values(level) for level in range(value.nlevels)]
                return self._tag("multi_index", levels=levels)
            case pd.Index() if isinstance(value.dtype, pd.CategoricalDtype):
                values = pd.Categorical(value)
                coding = [values.codes, values.categories, values.ordered]
                return self._tag("categorical_index", parts=coding, name=value.name)
            case pd.Index():
                is_text = isinstance(value.dtype, pd.StringDtype)
                return self._tag("index", values=value.to_numpy(), name=value.name, is_text=is_text)
            case pd.Series():
                return self._tag("series", values=_to_index(value), index=value.index)
            case pd.DataFrame():
                series = [_to_index(column) for _, column in value.items()]
                labels = {"index": value.index, "columns": value.columns}
                attrs = {key: item for key, item in value.attrs.items() if key != "source"}
                return self._tag("frame", values=series, attrs=attrs, **labels)
            case _ if is_dask(value):
                return self.encode(take_rows(value, np.arange(value.shape[0])))
        raise TableError(
            f"The fit holds a {type(value).__name__}, which cannot be saved. "
            "If it is a label or a value of the metadata, convert it to text."
        )

    def _encode_registered(self, name: str, value: Any) -> Json:
        stored, encoded = STORED_TYPES[name], dict[str, Json]()
        for key, item in stored.get_fields(value).items():
            is_private = key in stored.private and not self.include_table and item is not None
            encoded[key] = self._encode_omitted(item) if is_private else self.encode(item)
        return {"type": name, "fields": encoded}

    def _encode_omitted(self, value: Any) -> Json:
        if isinstance(value, Omitted):
            return self._tag("omitted", shape=list(value.shape), index=value.row_labels)
        index = value.index if isinstance(value, pd.DataFrame) else None
        return self._tag("omitted", shape=list(getattr(value, "shape", ())), index=index)

    def _tag(self, type_name: str, /, **parts: Any) -> Json:
        return {"type": type_name} | {key: self.encode(part) for key, part in parts.items()}


def decode(node: Json, read_array: Callable[[int], Array]) -> Any:
    """Invert `Encoder.encode`. A malformed `node` may raise any exception."""
    if isinstance(node, list):
        return [decode(item, read_array) for item in node]
    if not isinstance(node, dict):
        return node
    if isinstance(fields := node.get("fields"), dict):
        values = {key: decode(item, read_array) for key, item in fields.items()}
        return STORED_TYPES[str(node["type"])].create_object(values)
    parts = {key: decode(item, read_array) for key, item in node.items()}
    match node["type"]:
        case "note":
            return Note(parts["text"], parts["code"], **parts["values"])
        case "float":
            return float(parts["text"])
        case "timestamp":
            return pd.Timestamp(parts["text"])
        case "date":
            return datetime.date.fromisoformat(parts["text"])
        case "tuple":
            return tuple(parts["items"])
        case "dict":
            return dict(zip(parts["keys"], parts["values"], strict=True))
        case "family":
            return FAMILIES[parts["name"]]
        case "omitted":
            return Omitted(tuple(parts["shape"]), parts["index"])
        case "array":
            return read_array(parts["number"])
        case "objects":
            return np.fromiter(parts["items"], object).reshape(parts["shape"])
        case "sparse":
            matrix = sparse.csr_array(tuple(parts["parts"]), tuple(parts["shape"]))
            matrix.check_format()  # SciPy's kernels do not check their indices
            return matrix
        case "multi_index":
            return pd.MultiIndex.from_arrays(parts["levels"])
        case "categorical_index":
            return pd.Index(pd.Categorical.from_codes(*parts["parts"]), name=parts["name"])
        case "index":
            dtype = "str" if parts["is_text"] else parts["values"].dtype
            return pd.Index(parts["values"], dtype=dtype, name=parts["name"], tupleize_cols=False)
        case "series":
            return pd.Series(parts["values"], parts["index"], parts["values"].dtype)
        case "frame":
            columns = {
                number: pd.Series(values, dtype=values.dtype)
                for number, values in enumerate(parts["values"])
            }
            frame = pd.DataFrame(columns, pd.RangeIndex(len(parts["index"])))
            frame.attrs = parts["attrs"]
            return frame.set_axis(parts["index"]).set_axis(parts["columns"], axis=1)
    raise KeyError(node["type"])


def _to_index(series: pd.Series) -> pd.Index:
    index: pd.Index = pd.Index(series, dtype=series.dtype, name=series.name, tupleize_cols=False)
    return index
