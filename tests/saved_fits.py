"""A fit of each kind, and the script that stores them for later releases to open.

    python tests/saved_fits.py

writes tests/data/saved_fits/VERSION. Run it once for each release, and keep the older directories.
"""

import json
import warnings
from functools import cache

import numpy as np
import pandas as pd
from support import DATA, bundled

import ordinate as od
from ordinate.data.distance_matrix import as_distances
from ordinate.methods.constrained.dbrda import dbrda
from ordinate.methods.distance import compute_distances
from ordinate.methods.distance.nmds import nmds
from ordinate.methods.distance.pcoa import pcoa
from ordinate.methods.persistence import save_fit
from ordinate.methods.rc.layered.fitting import unidiff
from ordinate.results.external import read_ordination
from ordinate.results.protocols import HasColumnScores

DIRECTORY = DATA / "saved_fits"
DUNE, MOBILITY = bundled("dune"), bundled("occupational_status")
SITES = bundled("dune_env").assign(owner="private name")
NEW_ROWS = (DUNE[:3] + DUNE[3:6].to_numpy()).add_prefix("new", axis=0)
NEW_SITES = SITES[:3].add_prefix("new", axis=0)
MASK = np.eye(*DUNE.shape, dtype=bool)


def _import_distances():
    return as_distances(compute_distances(DUNE).to_frame())


def _fit_robust_positions():
    """One axis for two strong gradients leaves correlated residuals."""
    table = od.simulate.coenocline(120, len(DUNE.columns), 2, peaks=(2, 4)).table.to_frame()
    return od.unimodal(table.set_axis(DUNE.columns, axis=1))


FITTERS = {
    "pca": lambda: od.pca(DUNE, transform="clr", scale=True),
    "ca": lambda: od.ca(DUNE, supplementary_rows=["1"], supplementary_columns=["Achimill"]),
    "dca": lambda: od.dca(DUNE),
    "cca": lambda: od.cca(DUNE, SITES, "poly(A1, 2) + Management + Condition(Use)"),
    "rda": lambda: od.rda(DUNE, SITES, "ns(A1, 2) * Moisture"),
    "dbrda": lambda: dbrda(_import_distances(), SITES, "log(A1) + Management"),
    "table_dbrda": lambda: dbrda(DUNE, SITES, "Moisture"),
    "pcoa": lambda: pcoa(_import_distances()),
    "table_pcoa": lambda: pcoa(DUNE),
    "nmds": lambda: nmds(_import_distances(), starts=2),
    "table_nmds": lambda: nmds(DUNE, starts=2),
    "rc": lambda: od.rc(DUNE, mask=MASK),
    "rc_power": lambda: od.rc(MOBILITY, link="auto", diagonal=True),
    "layered_rc": lambda: od.rc(od.datasets.load_layers(), layer_effect="homogeneous"),
    "layered_unidiff": lambda: unidiff(od.datasets.load_layers()),
    "unimodal": lambda: od.unimodal(DUNE, family="poisson", offset="totals", mask=MASK),
    "constrained": lambda: od.unimodal(DUNE, row_effects=False, constraints=SITES["Moisture"]),
    "ordinal": lambda: od.unimodal(DUNE, family="ordinal", row_effects=False),
    "tweedie": lambda: od.unimodal(DUNE / 3, family="tweedie", row_effects=False),
    "robust": _fit_robust_positions,
    "concurrent": lambda: od.unimodal(
        DUNE, metadata=SITES, covariates="A1", predictors="Moisture", groups="Management"
    ),
    "external": lambda: read_ordination(od.ca(DUNE).to_skbio()),
    "calibration": lambda: od.calibrate(DUNE, SITES, "Moisture", folds=3),
    **{
        f"calibration_{name}": lambda name=name: od.calibrate(DUNE, SITES, "A1", name, folds=2)
        for name in ("unimodal", "analogues", "kernel")
    },
}
# These place a new row by its distance to each fitted row.
NEEDS_TABLE = "table_pcoa", "table_nmds", "table_dbrda"


@cache
def make_fit(kind):
    return FITTERS[kind]()


def collect_results(kind, fit, has_table):
    """Return the frames that a loaded fit must reproduce, by name."""
    if kind.startswith("calibration"):
        return {"estimates": fit.estimates, "predict": fit.predict(NEW_ROWS)}
    if kind.startswith("layered"):
        frames = {"scores": fit.row_scores if kind == "layered_rc" else fit.interaction}
        return frames | {"association": fit.association.to_frame(), "aic": pd.DataFrame([fit.aic])}
    results = {"row_scores": fit.row_scores}
    if isinstance(fit, HasColumnScores):
        results["column_scores"] = fit.column_scores
    if kind in ("cca", "concurrent"):
        results["transform"] = fit.transform(NEW_ROWS, metadata=NEW_SITES)
    elif hasattr(fit, "transform") and (has_table or kind not in NEEDS_TABLE):
        results["transform"] = fit.transform(MOBILITY if kind == "rc_power" else NEW_ROWS)
    if kind in ("cca", "rda", "dbrda", "table_dbrda"):
        results |= {"predict": fit.predict(NEW_SITES), "arrows": fit.arrows()}
    elif kind in ("unimodal", "robust", "ordinal", "tweedie"):
        results["predict"] = fit.predict([-1, 0, 1])
    if hasattr(fit, "lc_scores"):
        results["lc_scores"] = fit.lc_scores()
    return results


def write_files():
    directory, expected = DIRECTORY / od.__version__, {}
    directory.mkdir(parents=True, exist_ok=True)
    for kind in FITTERS:
        fit, has_table = make_fit(kind), kind in NEEDS_TABLE
        save_fit(fit, directory / f"{kind}.ordinate", include_table=has_table)
        frames = collect_results(kind, fit, has_table).items()
        expected[kind] = {name: frame.to_numpy(float)[:3].tolist() for name, frame in frames}
    (directory / "expected.json").write_text(json.dumps(expected) + "\n", "utf-8")


if __name__ == "__main__":
    warnings.simplefilter("ignore", od.OrdinateWarning)
    write_files()
