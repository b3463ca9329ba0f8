"""JSON encoding of results. Labels become strings; missing and infinite values become null."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

type JsonObject = dict[str, Any]


def encode_series(series: pd.Series) -> JsonObject:
    """Return a mapping from each label of `series` to its value, in JSON types."""
    text = series.rename(index=str).to_json(double_precision=15, default_handler=str)
    return dict(json.loads(text))


def encode_frame(frame: pd.DataFrame, index_key: str | None = None) -> list[JsonObject]:
    """Return one record for each row of `frame`, in JSON types.

    Parameters
    ----------
    frame : DataFrame
    index_key : str, optional
        The key under which each record holds its row label. By default labels are omitted.
    """
    frame = frame.rename(columns=str)
    text = frame.to_json(orient="records", double_precision=15, default_handler=str)
    records = json.loads(text) or [{} for _ in frame.index]  # pandas drops rows with no columns
    if index_key is None:
        return records
    return [{index_key: str(label)} | row for label, row in zip(frame.index, records, strict=True)]


def write_json(content: JsonObject, path: Path) -> None:
    """Write `content` to `path` as UTF-8 JSON. A non-finite number raises `ValueError`."""
    path.write_text(json.dumps(content, allow_nan=False) + "\n", "utf-8")
