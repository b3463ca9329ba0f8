import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import bundled, clean, reference, signs

import ordinate as od
from ordinate.engines.transforms import TRANSFORMS

SITE_TABLES = ["dune", "spider", "munsingen"]
CONTINGENCY_TABLES = ["caith", "mental_health", "occupational_status"]
VEGAN = {"1": "sites", "2": "species", "3": "symmetric"}
HILL = {"1": "hill", "2": "hill_species", "3": "hill_symmetric"}


def assert_close(actual, expected):
    assert_allclose(np.asarray(actual, float), np.asarray(expected, float), rtol=1e-8, atol=1e-8)


def assert_scalings(fit, stored, names):
    for number, name in names.items():
        expected = stored[number]
        rows, columns, _ = fit.scores(name)
        axis_signs = signs(rows, expected["sites"])
        assert_close(rows * axis_signs, expected["sites"])
        assert_close(columns * axis_signs, expected["species"])


def make_sparse_table(frame):
    return od.Table(sparse.csr_array(frame.to_numpy(float)), frame.index, frame.columns)


@pytest.mark.parametrize("name", SITE_TABLES)
@pytest.mark.parametrize("scale", [False, True])
def test_pca_matches_vegan(name, scale):
    expected = reference(name, "pca_scaled" if scale else "pca")
    fit = od.pca(bundled(name), scale=scale)
    assert_close(fit.total_inertia, expected["total_inertia"])
    assert_scalings(fit, expected["scaling"], VEGAN)
    assert_close(od.pca(bundled(name), 1000, scale).eigenvalues, expected["eigenvalues"])


@pytest.mark.parametrize("name", SITE_TABLES + CONTINGENCY_TABLES)
def test_ca_matches_vegan(name):
    expected, fit = reference(name, "ca"), od.ca(bundled(name))
    assert_close(fit.total_inertia, expected["total_inertia"])
    assert_close(fit.row_weights, expected["row_weights"])
    assert_scalings(fit, expected["scaling"], VEGAN)
    assert_scalings(fit, expected["scaling_hill"], HILL)
    assert_close(od.ca(bundled(name), 1000).eigenvalues, expected["eigenvalues"])


@pytest.mark.parametrize("name", ["dune", "spider", *CONTINGENCY_TABLES])
def test_ca_diagnostics_and_supplementary_points_match_r(name):
    expected, table = reference(name, "ca_greenacre"), bundled(name)
    fit = od.ca(table)
    assert_close(fit.row_contributions, expected["rows"]["contribution"])
    assert_close(fit.column_contributions, expected["cols"]["contribution"])
    assert_close(fit.row_cos2, expected["rows"]["cos2"])
    assert_close(fit.column_cos2, expected["cols"]["cos2"])
    assert_close(fit.row_inertia, expected["rows"]["inertia"])
    assert_close(fit.column_inertia, expected["cols"]["inertia"])
    for side, (side_name, key) in enumerate([("row", "row"), ("column", "col")]):
        stored = expected[f"supplementary_{key}"]
        labels, points = table.axes[side], stored[f"{key}s"]
        fit = od.ca(table, **{f"supplementary_{side_name}s": [labels[stored["index"]]]})
        for scaling in ("standard", "principal"):
            both = pd.concat([fit.scores(scaling)[side], fit.supplementary_scores(scaling)[side]])
            both = both.loc[labels]
            assert_close(both * signs(both, points[scaling]), points[scaling])
        assert_close(
            getattr(fit, f"supplementary_{side_name}_cos2").iloc[0], points["cos2"][stored["index"]]
        )


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("convert", [pd.DataFrame, make_sparse_table])
def test_transforms_equal_their_definitions(transform, convert):
    y = clean().astype(float)
    proportions = y.div(y.sum(axis=1), axis=0)
    manual = {
        "log1p": np.log(1 + y),
        "sqrt": y**0.5,
        "presence": 1.0 * (y > 0),
        "proportions": proportions,
        "hellinger": proportions**0.5,
        "chord": y.div((y**2).sum(axis=1) ** 0.5, axis=0),
        "wisconsin": (y / y.max()).div((y / y.max()).sum(axis=1), axis=0),
        "clr": np.log(1 + y).sub(np.log(1 + y).mean(axis=1), axis=0),
    }[transform]
    for scale in (False, True):
        fit, plain = od.pca(convert(y), 3, scale, transform), od.pca(manual, 3, scale)
        assert_close(fit.total_inertia, plain.total_inertia)
        assert_close(fit.row_scores, plain.row_scores)
        assert_close(fit.row_cos2, plain.row_cos2)
        assert_close(fit.transform(convert(y)), plain.row_scores)


@pytest.mark.parametrize(
    ("method", "options"),
    [(od.ca, {}), (od.ca, {"transform": "hellinger"}), (od.pca, {"scale": True}),
     (od.pca, {"transform": "clr"})],
)  # fmt: skip
def test_a_supplementary_copy_has_the_scores_of_its_original(method, options):
    table = clean().assign(Copy=clean()["Poa"])
    table.loc["Again"] = table.loc["S3"]
    fit = method(table, supplementary_rows="Again", supplementary_columns=["Copy"], **options)
    fit = fit.aligned(-fit.row_scores)
    assert_close(fit.eigenvalues, method(clean(), **options).eigenvalues)
    rows, columns, _ = fit.supplementary_scores()
    assert_close(rows.loc["Again"], fit.row_scores.loc["S3"])
    assert_close(columns.loc["Copy"], fit.column_scores.loc["Poa"])
    assert_close(fit.supplementary_column_cos2.loc["Copy"], fit.column_cos2.loc["Poa"])


@pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")
@pytest.mark.parametrize("method", [od.pca, od.ca])
@pytest.mark.parametrize("n_axes", [1, 4])
def test_scores_do_not_depend_on_order_even_with_tied_axes(method, n_axes):
    rng = np.random.default_rng(0)
    ring = pd.DataFrame([np.roll([9, 4, 1, 0, 0, 1, 4], shift) for shift in range(7)])
    disconnected = pd.DataFrame(np.kron(np.eye(4), [[5, 2], [1, 6]]))
    for table in (clean(), ring, disconnected):
        shuffled = table.iloc[rng.permutation(len(table)), rng.permutation(table.shape[1])]
        fit, other = method(table, n_axes), method(shuffled, n_axes)
        assert fit.row_scores.shape == (len(table), n_axes)
        assert_close(other.row_scores.loc[table.index], fit.row_scores)
        assert_close(other.column_scores.loc[table.columns], fit.column_scores)


@pytest.mark.parametrize("mean", [3, 300, 1e5])
def test_counts_small_or_large_give_the_exact_covariances(mean):
    counts = np.random.default_rng(0).poisson(mean * np.linspace(0.01, 1, 12), (500, 12))
    counts[::2] = 0
    exact = np.linalg.svdvals(counts - counts.mean(axis=0))[:2] ** 2 / 499
    assert np.allclose(od.pca(counts, 2).eigenvalues, exact, rtol=1e-11, atol=0)


def test_proportions_are_of_the_total_inertia_and_scalings_have_names():
    for n_axes in (2, 5):
        assert_allclose(od.ca(clean(), n_axes).explained[:2], [0.5872, 0.2667], atol=5e-5)
    fit = od.ca(clean())
    assert abs(fit.row_scores.loc["S1", "axis1"]) == pytest.approx(1.157136, abs=1e-6)
    assert abs(fit.scores("standard").rows.loc["S1", "axis1"]) == pytest.approx(1.359354, abs=1e-6)
    with pytest.raises(od.TableError, match="row_principal"):
        fit.scores(2)


def test_only_axes_that_exist_are_returned():
    one = od.ca(np.array([[5, 1], [3, 3], [1, 6]]))
    assert_allclose(one.eigenvalues, [0.326455], atol=1e-6)
    assert "only 1 axis" in repr(one)
    none = od.ca(np.array([[2, 4, 8], [4, 8, 16], [10, 20, 40]]))
    assert none.total_inertia == 0
    assert none.explained.empty
    assert none.row_cos2.shape == none.transform(none.table).shape == (3, 0)
    assert "no axes" in repr(none)


def test_a_disconnected_table_is_reported():
    table = pd.DataFrame([[5, 2, 0, 0], [1, 6, 0, 0], [0, 0, 4, 1], [0, 0, 2, 7]], list("ABCD"))
    with pytest.warns(od.OrdinateWarning, match="A and B"):
        fit = od.ca(table)
    assert fit.eigenvalues.iloc[0] == pytest.approx(1)
    with pytest.raises(od.TableError, match="separate blocks"):
        fit.scores("hill")


def test_a_dominant_row_is_reported_and_can_be_made_supplementary():
    table = clean().assign(Rara=0)
    table.loc["S9"] = 0
    table.loc["S9", ["Poa", "Rara"]] = 1, 9
    (note,) = od.ca(table).notes
    assert all(text in note for text in ["S9", "96.6%", "Rara", "supplementary_rows"])
    fit = od.ca(table, supplementary_rows=["S9"])
    assert_close(fit.eigenvalues, od.ca(clean()).eigenvalues)
    assert_close(fit.supplementary_scores().rows.loc["S9"], fit.column_scores.loc["Poa"])
    assert not od.ca(clean()).notes


@pytest.mark.parametrize("method", [od.pca, od.ca, od.dca])
def test_new_rows_match_by_label_and_fits_survive_pickling(method):
    fit = pickle.loads(pickle.dumps(method(clean())))
    assert_close(fit.transform(clean().iloc[:, ::-1]), fit.row_scores)
    assert_close(fit.transform(clean().iloc[[2]]), fit.row_scores.iloc[[2]])


def test_a_constant_column_is_not_scaled_up():
    fit = od.pca(clean().assign(Flat=0.1), scale=True)
    assert_close(fit.eigenvalues, od.pca(clean(), scale=True).eigenvalues)
    assert "Flat" in repr(fit)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"n_axes": 0}, "n_axes"), ({"transform": "clr"}, "hellinger"),
     ({"supplementary_rows": ["S77"]}, "S77"), ({"supplementary_rows": clean().index}, "all the")],
)  # fmt: skip
def test_bad_arguments_raise(options, message):
    with pytest.raises(od.TableError, match=message):
        od.ca(clean(), **options)


@pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")
def test_many_blocks_give_the_axes_that_the_eigensolver_finds():
    rng = np.random.default_rng(0)
    blocks = [sparse.coo_array(rng.integers(1, 9, (3, 2))) for _ in range(5)] * 2
    table = sparse.block_diag(blocks, "csr")
    actual, expected = od.ca(table, 3), od.ca(table, 12)
    np.testing.assert_allclose(actual.eigenvalues, 1)
    np.testing.assert_allclose(actual.row_scores, expected.row_scores.iloc[:, :3], atol=1e-7)
