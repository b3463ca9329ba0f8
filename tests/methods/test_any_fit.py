"""What every kind of fit can do: be pickled, exported, and related to other data."""

import io
import pickle
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import bundled

import ordinate as od
from ordinate.results import protocols
from ordinate.results.ordination import Ordination

SPIDER, ENV = bundled("spider"), bundled("spider_env")
METHODS = {
    "pca": lambda table: od.pca(table, transform="hellinger"),
    "ca": od.ca,
    "dca": od.dca,
    "cca": lambda table: od.cca(table, ENV, "WaterCon + log1p(ReflLux)"),
    "rda": lambda table: od.rda(table, ENV, "WaterCon + ReflLux", transform="log1p"),
    "rc": od.rc,
    "unimodal": od.unimodal,
}


@pytest.fixture(scope="module", params=METHODS)
def fit(request):
    table = od.Table(sparse.csr_array(SPIDER.to_numpy(float)), *SPIDER.axes, row_metadata=ENV)
    return METHODS[request.param](table)


def test_pickling_preserves_scores_summary_and_transform(fit):
    other = pickle.loads(pickle.dumps(fit))
    assert repr(other) == repr(fit)
    assert other.row_scores.equals(fit.row_scores)
    assert_allclose(other.transform(SPIDER[:5]), fit.row_scores[:5], atol=1e-3)


def test_anndata_export_round_trips(fit, tmp_path):
    anndata = pytest.importorskip("anndata")
    fit.to_anndata().write_h5ad(tmp_path / "fit.h5ad")
    data = anndata.read_h5ad(tmp_path / "fit.h5ad")
    assert list(data.obs_names) == list(SPIDER.index)
    assert list(data.var_names) == list(SPIDER.columns)
    assert_allclose(data.to_df(), SPIDER)
    assert_allclose(data.obs, ENV)
    assert_allclose(data.obsm[f"X_{fit.method}"], fit.row_scores)
    assert_allclose(data.varm[fit.method], fit.column_scores)
    assert list(data.uns[fit.method]["notes"]) == list(fit.notes)


def test_skbio_export_round_trips(fit):
    skbio = pytest.importorskip("skbio")
    text = fit.to_skbio().write(io.StringIO()).getvalue()
    results = skbio.OrdinationResults.read(io.StringIO(text))
    assert list(results.samples.index) == list(SPIDER.index)
    assert_allclose(results.samples, fit.row_scores)
    assert_allclose(results.features, fit.column_scores)
    if fit.method in ("rc", "unimodal"):
        variances = np.cov(fit.row_scores["axis1"], aweights=fit.row_weights, ddof=0)
        assert_allclose(results.eigvals, variances)
    else:
        assert_allclose(results.eigvals, fit.eigenvalues)
        assert_allclose(results.proportion_explained, fit.explained)


def test_envfit_is_a_weighted_regression_on_the_axes(fit):
    root, water = np.sqrt(fit.row_weights)[:, None], ENV[["WaterCon"]].to_numpy()
    axes = np.column_stack([np.ones(len(root)), fit.row_scores.iloc[:, :2]])
    residuals = [np.linalg.lstsq(root * x, root * water)[1][0] for x in (axes, axes[:, :1])]
    record = od.envfit(fit, permutations=99).vectors.loc["WaterCon"]
    assert record["r2"] == pytest.approx(1 - residuals[0] / residuals[1])
    assert record["p_value"] == 0.01


def test_procrustes_on_one_axis_is_a_correlation(fit):
    other = od.ca(SPIDER, transform="sqrt")
    expected = abs(fit.row_scores["axis1"].corr(other.row_scores["axis1"]))
    assert od.procrustes(fit, other, n_axes=1).correlation == pytest.approx(expected)


def test_weighted_averages_of_the_row_scores(fit):
    assert_allclose(od.weighted_averages(fit), (SPIDER / SPIDER.sum()).T @ fit.row_scores)


CAPABILITIES = {
    protocols.HasColumnScores: set(METHODS),
    protocols.SupportsTransform: set(METHODS),
    protocols.HasEigenvalues: {"pca", "ca", "dca", "cca", "rda"},
    protocols.HasContributions: {"pca", "ca", "cca", "rda"},
    protocols.HasSupplementaryScores: {"pca", "ca"},
    protocols.HasPredictors: {"cca", "rda"},
    protocols.LikelihoodModel: {"rc", "unimodal"},
    protocols.HasRowIntervals: {"unimodal"},
}


def test_protocols_identify_the_capabilities_of_each_method(fit):
    for protocol, methods in CAPABILITIES.items():
        assert isinstance(fit, protocol) == (fit.method in methods), protocol


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RowsOnly(Ordination):
    """An ordination with no table, as from a distance matrix."""

    method = "external"
    coordinates: pd.DataFrame

    @property
    def row_scores(self):
        return self.coordinates

    def summary(self):
        return "Rows only"

    def _flip_axes(self, signs):
        return replace(self, coordinates=self.coordinates * signs)


def test_an_ordination_needs_only_row_scores():
    pca = od.pca(SPIDER)
    fit = RowsOnly(coordinates=pca.row_scores, notes=())
    assert not any(isinstance(fit, protocol) for protocol in CAPABILITIES)
    assert_allclose(fit.aligned(-pca.row_scores).row_scores, -pca.row_scores)
    actual, expected = (od.envfit(source, ENV, permutations=0).arrows for source in (fit, pca))
    assert_allclose(actual, expected)
    assert od.procrustes(fit, pca).correlation == pytest.approx(1)
    assert_allclose(od.weighted_averages(SPIDER, fit), od.weighted_averages(SPIDER, pca))
    pytest.importorskip("skbio")
    assert_allclose(fit.to_skbio().samples, pca.row_scores)
