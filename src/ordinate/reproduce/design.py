"""The design of Lynn and McCulloch's simulation study."""

from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from ordinate._typing import Array
from ordinate.simulate import Coenocline, coenocline
from ordinate.simulate.arguments import make_generator

N_SITES, N_SPECIES = 41, 31


def published_tables() -> pd.DataFrame:
    """Return Lynn and McCulloch's Tables 1 and 2.

    Returns
    -------
    DataFrame
        A row for each of the 64 settings: a `family` and the bounds (`_lo`, `_hi`) of the optima u,
        positions x, peaks a and curvatures b. `ca`, `pca1` and `pca2` are the published
        100 * mean |r| with the true optima.
    """
    with (files("ordinate.reproduce") / "lynn_mcculloch_tables.csv").open("rb") as stream:
        return pd.read_csv(stream)


def draw_table(setting: Any, seed: int | np.random.Generator = 0) -> Coenocline:
    """Simulate one table of the published design.

    Optima and positions are equally spaced. So are peaks and curvatures, which are then shuffled.

    Parameters
    ----------
    setting : Series or named tuple
        A row of `published_tables()`.
    seed : int or Generator, default 0

    Returns
    -------
    Coenocline
        With 41 rows and 31 columns.
    """
    rng = make_generator(seed)
    return coenocline(
        family=setting.family,
        positions=np.linspace(setting.x_lo, setting.x_hi, N_SITES),
        optima=np.linspace(setting.u_lo, setting.u_hi, N_SPECIES),
        peaks=rng.permutation(np.linspace(setting.a_lo, setting.a_hi, N_SPECIES)),
        tolerances=rng.permutation(make_tolerances(setting.b_lo, setting.b_hi)),
        seed=rng,
    )


def make_tolerances(b_lo: float, b_hi: float) -> Array:
    """The tolerances t whose curvatures b = 1 / (2 t^2) are equally spaced."""
    return np.asarray(1 / np.sqrt(2 * np.linspace(b_lo, b_hi, N_SPECIES)))
