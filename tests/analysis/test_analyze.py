"""The recommendation and all that comes with it."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, sparse, stats
from support import INPUTS, bundled, clean

import ordinate as od
from ordinate.diagnosis import settings, subset
from ordinate.reproduce.design import draw_table, published_tables


def compute_agreement(first, second):
    return abs(first.corr(second, method="spearman"))


def assert_finite(analysis):
    for frame in (analysis.gradients, analysis.optima, analysis.order):
        assert np.isfinite(frame.to_numpy(float)).all()
    assert analysis.gradients.index.equals(analysis.table.rows)
    assert analysis.comparison.recommended.sum() == 1
    assert json.loads(json.dumps(analysis.to_dict(), allow_nan=False))["format_version"] == 1
    assert "nan" not in str(analysis).split()


@pytest.fixture(scope="module")
def graves():
    return od.analyze(bundled("munsingen"), bundled("munsingen_env"))


def test_munsingen_follows_hodson(graves):
    assert compute_agreement(graves.gradients.axis1, bundled("munsingen_env").hodson_order) >= 0.94
    assert compute_agreement(graves.optima.axis1, bundled("munsingen_types").hodson_order) >= 0.9
    assert "axis 2 is an arch of axis 1" in " ".join(graves.paragraphs)
    assert graves.associations.variable[0] == "hodson_order"
    assert set(graves.fits) == {
        "pca",
        "ca",
        "ca_sqrt",
        "pca_hellinger",
        "pcoa",
        "dca",
        "rc",
        "unimodal",
    }
    assert len(graves.summary().splitlines()) <= 24
    assert_finite(graves)


def test_an_analysis_is_taken_where_scores_are(graves):
    r = graves.gradients.axis1.corr(bundled("munsingen_env").hodson_order)
    assert od.envfit(graves).vectors.r2["hodson_order"] == pytest.approx(r**2)
    assert od.procrustes(graves, -graves.gradients).correlation == pytest.approx(1)
    assert od.weighted_averages(graves).axis1.corr(graves.optima.axis1) > 0.9
    assert od.diagnose(graves.table, graves).axes.verdict.tolist() == ["gradient"]
    assert graves.fits["ca"].aligned(graves).row_scores.axis1.corr(graves.gradients.axis1) > 0.8


def test_order_of_rows_and_columns_is_of_no_account(graves):
    other = od.analyze(bundled("munsingen").iloc[::-1, ::-1], bundled("munsingen_env"))
    assert other.summary() == graves.summary()
    pd.testing.assert_frame_equal(other.order, graves.order, atol=1e-5)
    pd.testing.assert_frame_equal(other.diagnosis.axes, graves.diagnosis.axes, atol=1e-4)


def test_sorted_table_and_metadata():
    steps = []
    metadata = od.read_metadata(INPUTS / "metadata_shuffled.tsv")
    analysis = od.analyze(clean(), metadata, progress=steps.append)
    ordered = analysis.sorted_table()
    assert ordered.index.tolist() in (list(clean().index), list(clean().index[::-1]))
    assert (np.diff(ordered.to_numpy().argmax(axis=0)) >= 0).all()
    assert analysis.associations.strength.max() > 0.97
    assert len(steps) > 3


@pytest.mark.parametrize(
    ("name", "parameters", "method", "axes"),
    [
        ("normal", {}, "rc", (1,)),
        ("poisson", {}, "rc", (1,)),
        ("gamma", {}, "rc", (1,)),
        ("fgm", {}, "ca", (1,)),
        ("legendre", {"alpha": (0.15, 0.3)}, "ca", (2,)),
        ("normal", {"rho": (0.8, 0.5), "classes": 10}, "rc", (1, 2)),
    ],
)
def test_the_link_with_fewest_axes_wins(name, parameters, method, axes):
    table = od.simulate.bivariate(name, **parameters)
    analysis = od.analyze(table)
    assert (analysis.method, analysis.method_axes) == (method, axes)
    assert compute_agreement(analysis.gradients.axis1, table.row_metadata.iloc[:, 0].rank()) > 0.99


def test_fathers_and_sons():
    analysis = od.analyze(bundled("occupational_status"))
    assert (analysis.n_gradients, analysis.method) == (1, "rc")
    fitted = analysis.fits["rc"].fitted()
    assert np.diag(fitted) == pytest.approx(np.diag(bundled("occupational_status")))


def test_the_recommendation_follows_the_stated_evidence(graves):
    comparison = graves.comparison
    assert f"{comparison.explained[graves.method]:.0%}" in graves.reason
    assert comparison.explained.idxmax() == graves.method or "tie" in graves.reason
    axes = graves.diagnosis.axes.set_index(["method", "axis"]).verdict
    assert {axes[graves.method, axis] for axis in graves.method_axes} == {"gradient"}


def test_aligned_reverses_everything_that_has_a_direction(graves):
    order = bundled("munsingen_env").hodson_order
    forward, backward = graves.aligned("hodson_order"), graves.aligned(-order)
    assert forward.associations.rho[0] == pytest.approx(-backward.associations.rho[0])
    assert forward.associations.rho[0] > 0.94
    pd.testing.assert_frame_equal(forward.optima, -backward.optima)
    pd.testing.assert_frame_equal(forward.gradients, forward.row_scores(forward.method)[["axis1"]])
    assert forward.order.position.iloc[0] == pytest.approx(-backward.order.position.iloc[-1])
    assert backward.aligned(order.idxmin()).summary() == forward.summary()
    with pytest.raises(od.TableError, match="neither a column of the metadata"):
        graves.aligned("date")


def test_constraints_fix_the_order_and_its_direction():
    pairs = [("S8", "S1"), ("S4", "S5")]
    analysis = od.analyze(clean(), constraints=pairs)
    assert all(
        analysis.order["rank"][early] < analysis.order["rank"][late] for early, late in pairs
    )
    with pytest.raises(od.TableError, match="runs against constraints"):
        analysis.aligned("S1")


def test_no_gradient_is_said():
    analysis = od.analyze(od.simulate.coenocline(60, 25, 0).table)
    assert "no gradient" in analysis.headline
    assert (analysis.diagnosis.axes.verdict != "gradient").all()
    assert_finite(analysis)


def test_intervals_cover_the_true_ranks():
    truth = od.simulate.coenocline(150, 30, family="negative_binomial", seed=1)
    order = od.analyze(truth.table).order
    x = truth.positions.axis1[order.index]
    true = (x * np.sign(x.corr(order.position))).rank()
    assert true.between(order.rank_lower, order.rank_upper).mean() >= 0.88
    assert (order.rank_upper - order.rank_lower).median() < 40


def test_defining_columns_keep_their_taxonomy():
    truth = od.simulate.coenocline(100, 30, seed=2)
    frame = truth.table.to_frame().assign(flat=np.random.default_rng(0).poisson(0.5, 100))
    taxonomy = pd.DataFrame({"family": "F " + frame.columns, "where": "sea"}, frame.columns)
    table = od.Table(frame.to_numpy(), frame.index, frame.columns, column_metadata=taxonomy)
    columns = od.analyze(table).defining_columns
    assert "flat" not in columns.index
    assert (columns.family == "F " + columns.index).all()
    low, high = (truth.optima.axis1[columns.index[columns["where"] == e]] for e in ("low", "high"))
    assert low.max() < high.min() or high.max() < low.min()


def test_associations_match_scipy():
    truth = od.simulate.coenocline(60, 25, seed=4)
    x, rng = truth.positions.axis1, np.random.default_rng(0)
    metadata = pd.DataFrame(
        {
            "depth": (x + rng.normal(size=60)).where(rng.random(60) > 0.1),
            "zone": pd.cut(x + rng.normal(size=60), 3, labels=["low", "mid", "high"]),
            "name": x.index,
            "same": 1,
        }
    )
    analysis = od.analyze(truth.table, metadata)
    rows, actual = analysis.associations.set_index("variable"), analysis.gradients.axis1
    assert set(rows.index) == {"depth", "zone"}
    rho = stats.spearmanr(actual, metadata.depth, nan_policy="omit")
    anova = stats.f_oneway(
        *(part for _, part in actual.rank().groupby(metadata.zone, observed=True))
    )
    assert rows.strength["depth"] == pytest.approx(abs(rho.statistic))
    assert rows.p_value[["depth", "zone"]].tolist() == pytest.approx(
        [2 * rho.pvalue, 2 * anova.pvalue]
    )
    assert rows.direction["zone"] in ("low, mid and high", "high, mid and low")


def test_blocks_are_kept_apart():
    parts = [od.simulate.coenocline(n, 20, seed=n) for n in (50, 25)]
    with pytest.warns(od.OrdinateWarning, match="disconnected"):
        analysis = od.analyze(linalg.block_diag(*(part.table.values for part in parts)))
    assert "2 separate blocks" in analysis.headline
    assert [len(rows) for rows, _ in analysis.diagnosis.blocks] == [50, 25]
    assert analysis.diagnosis.axes.query("method == 'ca'").pattern.iloc[0] == "blocks"
    assert analysis.order.block.is_monotonic_increasing
    assert (analysis.sorted_table().columns[:20].astype(int) < 20).all()
    for part, x in zip(parts, np.split(analysis.gradients.axis1.to_numpy(), [50]), strict=True):
        assert abs(stats.spearmanr(x, part.positions.axis1).statistic) > 0.95
        assert abs(x.mean()) < 0.6


def test_a_sample_places_every_row(monkeypatch):
    monkeypatch.setattr(subset, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(settings, "CELL_RANGE", (3000, 3000))
    truth = od.simulate.coenocline(400, 50, sparse=True, seed=5)
    analysis = od.analyze(truth.table)
    assert analysis.fits["unimodal"].table.shape == (100, 30)
    assert sparse.issparse(analysis.table.values)
    assert any("sample" in note for note in analysis.notes)
    assert compute_agreement(analysis.gradients.axis1, truth.positions.axis1) > 0.97
    assert compute_agreement(analysis.optima.axis1, truth.optima.axis1) > 0.95
    assert compute_agreement(analysis.row_scores("rc").axis1, truth.positions.axis1) > 0.95
    backwards = od.analyze(truth.table.to_frame().iloc[::-1, ::-1])
    pd.testing.assert_frame_equal(backwards.gradients[::-1], analysis.gradients, atol=1e-4)


@pytest.mark.parametrize("n_axes", [0, 1])
def test_thin_columns_are_pooled(monkeypatch, n_axes):
    monkeypatch.setattr(subset, "SAMPLE_ROWS", 150)
    monkeypatch.setattr(settings, "CELL_RANGE", (9000, 9000))
    truth = od.simulate.coenocline(2000, 1000, n_axes, peaks=n_axes - 4.0, sparse=True)
    analysis = od.analyze(truth.table)
    assert any("pooled" in note for note in analysis.notes)
    assert analysis.n_gradients == n_axes
    if n_axes:
        assert compute_agreement(analysis.gradients.axis1, truth.positions.axis1) > 0.93
    assert_finite(analysis)


def draw_design(family, optima, reach, seed):
    settings = published_tables().query("family == @family and x_hi == @reach")
    settings = settings[(settings.u_lo == optima[0]) & (settings.u_hi == optima[1])]
    return draw_table(settings.iloc[0], seed).table


@pytest.mark.parametrize(("reach", "axis"), [(1, 1), (1.5, 2)])
def test_which_pca_axis_carries_the_gradient(reach, axis):
    for seed in range(3):
        analysis = od.analyze(draw_design("poisson", (-0.6, 0.6), reach, seed))
        rows = analysis.diagnosis.axes.query("method == 'pca' and verdict == 'gradient'")
        assert rows.axis.tolist() == [axis]
        assert "clustered" not in str(analysis)


@pytest.mark.parametrize("family", ["poisson", "bernoulli"])
def test_clustered_optima_are_warned_of(family):
    for seed in range(3):
        text = " ".join(od.analyze(draw_design(family, (-0.2, 0.2), 1.5, seed)).paragraphs)
        assert "clustered" in text
        assert "Neither CA nor PCA can be trusted" in text


ODD_TABLES = {
    "one cell": [[3]],
    "one row": [[1, 2, 3]],
    "one column": [[1], [2], [5]],
    "independent": [[2, 4, 8], [4, 8, 16], [10, 20, 40]],
    "no finite estimate": [[10, 5], [5, 0]],
    "two blocks": [[5, 2, 0, 0], [1, 6, 0, 0], [0, 0, 4, 1], [0, 0, 2, 7]],
    "only blocks": np.eye(7),
    "constant": np.ones((20, 10)),
    "two kinds of row": np.repeat([[9, 5, 1, 0, 1], [0, 1, 4, 8, 2]], 8, axis=0),
    "huge": clean() * 1e9,
    "minute": clean() * 1e-9,
    "shares": clean() / clean().to_numpy().sum(),
    "empty lines": clean().reindex([*clean().index, "S9"], fill_value=0).assign(Ghost=0),
}


@pytest.mark.parametrize("name", ODD_TABLES)
def test_odd_tables_get_a_finite_verdict(name):
    with warnings.catch_warnings(action="ignore", category=od.OrdinateWarning):
        assert_finite(od.analyze(ODD_TABLES[name]))


@pytest.mark.parametrize("seed", range(12))
def test_random_small_tables(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 14, 2)
    table = rng.poisson(rng.lognormal(rng.normal(0, 2), rng.uniform(0, 2), shape))
    table[0, 0] += 1
    with warnings.catch_warnings(action="ignore", category=od.OrdinateWarning):
        assert_finite(od.analyze(table))


def test_negative_cells_are_refused():
    with pytest.raises(od.TableError, match=r"PCA|pca"):
        od.analyze(clean() - clean().mean())
