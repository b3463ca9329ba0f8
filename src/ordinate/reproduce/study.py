"""Lynn and McCulloch's simulation study: how well does each method recover the optima?"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.engines.linalg import compute_ca_axes, compute_pca_axes
from ordinate.exceptions import OrdinateWarning
from ordinate.methods.unimodal import unimodal
from ordinate.reproduce.design import draw_table, published_tables
from ordinate.simulate import Coenocline
from ordinate.simulate.arguments import make_generator, parse_integer

METHOD_NAMES = {"ca": "CA", "pca1": "PCA axis 1", "pca2": "PCA axis 2"}
type StageCallback = Callable[[str, int, int], None]


def recompute_tables(
    draws: int = 200,
    seed: int = 0,
    progress: StageCallback | None = None,
    *,
    unimodal_draws: int = 10,
    settings: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Repeat the simulation study of Tables 1 and 2.

    Parameters
    ----------
    draws : int, default 200
        The number of tables simulated for each setting.
    seed : int, default 0
    progress : callable, optional
        Called as `progress(stage, done, total)` after each setting.
    unimodal_draws : int, default 10
        The number of those tables to which `unimodal` is also fitted.
    settings : DataFrame, optional
        Rows of `published_tables()`; all by default.

    Returns
    -------
    DataFrame
        For each setting, 100 * mean |r| between true and estimated optima: `ca`, `pca1` and `pca2`,
        each beside its `_published` value. Unless `unimodal_draws` is 0, also `unimodal` and its
        standard error `unimodal_se`.

    Raises
    ------
    TableError
        If `draws`, `unimodal_draws` or `seed` is not an integer in range.
    """
    draws = parse_integer("draws", draws)
    n_fits = min(draws, parse_integer("unimodal_draws", unimodal_draws, 0))
    settings = published_tables() if settings is None else settings
    streams = make_generator(seed).spawn(len(settings))
    records = []
    for setting, rng in zip(settings.itertuples(), streams, strict=True):
        records.append(_run_setting(setting, draws, n_fits, rng))
        if progress:
            progress("Tables 1 and 2", len(records), len(settings))
    recomputed = pd.DataFrame(records, settings.index)
    tables = settings.drop(columns=list(METHOD_NAMES))
    for method in METHOD_NAMES:
        tables[f"{method}_published"], tables[method] = settings[method], recomputed.pop(method)
    return tables.join(recomputed)


def compute_deviations(tables: pd.DataFrame) -> Array:
    """How far each recomputed entry is from the published one, in points."""
    return np.array(
        [abs(tables[method] - tables[f"{method}_published"]) for method in METHOD_NAMES]
    )


def _run_setting(
    setting: Any, draws: int, n_fits: int, rng: np.random.Generator
) -> dict[str, float]:
    classical, modelled = [], []
    for draw in range(draws):
        truth = draw_table(setting, rng)
        classical.append(_score_classical_methods(truth))
        if draw < n_fits:
            modelled.append(_score_unimodal_model(truth))
    record: dict[str, float] = dict(zip(METHOD_NAMES, np.mean(classical, axis=0), strict=True))
    if n_fits:
        record["unimodal"] = float(np.mean(modelled))
        record["unimodal_se"] = np.std(modelled, ddof=1) / n_fits**0.5 if n_fits > 1 else np.nan
    return record


def _score_classical_methods(truth: Coenocline) -> list[float]:
    """CA is scored on the species that occur. PCA keeps every row and column, empty or not."""
    counts, optima = np.asarray(truth.table.values), truth.optima.to_numpy()[:, 0]
    occurs = counts.any(axis=0)
    return [
        _compute_accuracy(compute_ca_axes(counts, 1).columns[occurs, 0], optima[occurs]),
        *(
            _compute_accuracy(loadings, optima)
            for loadings in compute_pca_axes(counts, 2).columns.T
        ),
    ]


def _score_unimodal_model(truth: Coenocline) -> float:
    with warnings.catch_warnings(action="ignore", category=OrdinateWarning):  # every fit counts
        optima = unimodal(truth.table, family=truth.family).column_scores["axis1"]
    return _compute_accuracy(optima.to_numpy(), truth.optima["axis1"][optima.index].to_numpy())


def _compute_accuracy(estimates: Array, optima: Array) -> float:
    return float(100 * abs(np.corrcoef(estimates, optima)[0, 1]))
