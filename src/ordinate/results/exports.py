"""Conversion of ordinations to the objects of other libraries, whose classes are untyped."""

from typing import Any

import pandas as pd

from ordinate._validation import import_extra
from ordinate.data import Table
from ordinate.data.convert import make_anndata
from ordinate.results.axes import Scores

type Spectrum = tuple[pd.Series, pd.Series | None]  # eigenvalues, and proportions explained


def export_anndata(
    method: str, table: Table, scores: Scores, spectrum: Spectrum, notes: tuple[str, ...]
) -> Any:
    """Return a copy of `table` as an AnnData, with the ordination stored under `method`."""
    data = make_anndata(table).copy()
    data.obsm[f"X_{method}"] = scores.rows.to_numpy(copy=True)
    data.varm[method] = scores.columns.to_numpy(copy=True)
    data.uns[method] = {"scaling": scores.scaling, "notes": list(map(str, notes))}
    for key, values in zip(("variance", "variance_ratio"), spectrum, strict=True):
        if values is not None:
            data.uns[method][key] = values.to_numpy()
    return data


def get_proportions(spectrum: Spectrum) -> pd.Series:
    """Return the proportions explained. Emperor needs them, so the default is within the axes."""
    eigenvalues, proportions = spectrum
    return eigenvalues / (eigenvalues.sum() or 1) if proportions is None else proportions


def export_skbio(
    method: str, title: str, spectrum: Spectrum, rows: pd.DataFrame, columns: pd.DataFrame | None
) -> Any:
    """Return the scores as scikit-bio's `OrdinationResults`, with labels as text."""
    parts: dict[str, object] = {"proportion_explained": get_proportions(spectrum)}
    for side, frame in {"sample": rows, "feature": columns}.items():
        if frame is not None:  # without explicit ids, its writer uses the axis names as ids
            parts |= {f"{side}s": frame.rename(index=str), f"{side}_ids": [*map(str, frame.index)]}
    module = import_extra("skbio.stats.ordination", "skbio")
    return module.OrdinationResults(method.upper(), title, spectrum[0], **parts)
