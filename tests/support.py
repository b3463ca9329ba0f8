"""Stored answers and small helpers that many tests share."""

import json
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

import ordinate as od

DATA = Path(__file__).parent / "data"
INPUTS = DATA / "inputs"


def bundled(name):
    """Return a bundled table or its metadata, read with pandas."""
    frame = pd.read_csv(files("ordinate.datasets") / "data" / f"{name}.csv", index_col=0)
    return frame.rename(index=str)


def clean():
    """Return the synthetic table of 8 sites and 6 species, with one gradient."""
    return pd.read_csv(INPUTS / "clean.csv", index_col=0)


def reference(dataset, method):
    """Return R's stored results for a bundled table."""
    return json.loads((DATA / "reference" / f"{dataset}__{method}.json").read_text("utf-8"))


def signs(actual, expected):
    """Return the sign of each axis that best aligns `actual` with `expected`."""
    return np.sign((np.asarray(actual) * np.asarray(expected)).sum(axis=0))


def _fit_method(name, table):
    return getattr(od, name)(table)


def _bind_predictor(name):
    """Return the method as a function of the table, with a predictor derived from row labels."""

    def fit(table):
        rows = od.as_table(table).rows
        x = [sum(map(ord, str(label))) for label in rows]
        return getattr(od, name)(table, pd.DataFrame({"x": x}, rows), "x")

    return fit


# Every method, as a function of the table alone.
METHODS = {
    **{
        name: partial(_fit_method, name)
        for name in ("pca", "ca", "dca", "pcoa", "nmds", "rc", "unimodal")
    },
    **{name: _bind_predictor(name) for name in ("cca", "rda", "dbrda")},
}
