import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import bundled, reference

import ordinate as od
from ordinate.engines.linalg import settings
from ordinate.engines.linalg.detrending import prepare_space
from ordinate.engines.linalg.spaces import build_ca_space


@pytest.mark.parametrize("name", ["dune", "spider", "munsingen"])
@pytest.mark.parametrize("downweight", [False, True])
def test_dca_matches_vegan(name, downweight):
    expected = reference(name, "dca_downweighted" if downweight else "dca")
    fit = od.dca(bundled(name), downweight)
    assert_allclose(fit.row_scores.iloc[:, :2], np.array(expected["sites"])[:, :2], atol=0.005)
    assert_allclose(fit.column_scores.iloc[:, :2], np.array(expected["species"])[:, :2], atol=0.02)
    for key in ["eigenvalues", "decorana_values", "additive_eigenvalues", "axis_lengths", "origin"]:
        assert_allclose(getattr(fit, key)[:2], expected[key][:2], atol=0.003, err_msg=key)
    assert fit.total_inertia == pytest.approx(expected["total_inertia"])
    assert_allclose(fit.downweights, expected.get("downweights", 1), atol=1e-7)
    assert_allclose(fit.transform(bundled(name)), fit.row_scores, atol=1e-10)


@pytest.mark.parametrize("name", ["dune", "munsingen"])
def test_all_axes_are_the_same_for_a_shuffled_sparse_table(name):
    table = bundled(name)
    shuffled = table.sample(frac=1, random_state=1).sample(frac=1, random_state=2, axis=1)
    other = od.dca(od.Table(sparse.csr_array(shuffled.to_numpy(float)), *shuffled.axes), True)
    assert_allclose(other.row_scores.loc[table.index], od.dca(table, True).row_scores, atol=1e-7)


def test_gram_matrix_gives_the_same_axes_as_products_with_the_table(monkeypatch):
    counts, fits = np.random.default_rng(0).poisson(2, (400, 60)), []
    for step_count in (0, 10**6):
        monkeypatch.setattr(settings, "LANCZOS_STEPS_PER_AXIS", step_count)
        space = prepare_space(build_ca_space(counts.astype(float)), 4)
        assert (space.q.gram is not None) == bool(step_count)
        fits.append(od.dca(counts).row_scores)
    assert_allclose(*fits, atol=1e-7)


def test_the_first_axis_is_in_units_of_the_species_tolerance():
    sites, optima = np.linspace(0, 8, 80), np.linspace(-3, 11, 100)
    fit = od.dca(50 * np.exp(-((sites[:, None] - optima) ** 2) / 2))
    assert fit.axis_lengths.iloc[0] == pytest.approx(8, rel=0.06)


def test_a_reversed_axis_still_starts_at_zero():
    fit = od.dca(bundled("dune"))
    flipped = fit.aligned(-fit.row_scores)
    assert_allclose(flipped.row_scores, fit.axis_lengths - fit.row_scores, atol=1e-12)
    assert_allclose(fit.row_weights @ fit.scores("centred").rows, 0, atol=1e-12)


@pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")
def test_tiny_and_disconnected_tables_give_finite_scores():
    assert od.dca(np.outer([1, 2, 5], [2, 4, 8])).row_scores.shape == (3, 0)
    assert od.dca(np.array([[5, 1], [3, 3], [1, 6]])).row_scores.shape == (3, 1)
    fit = od.dca(np.array([[5, 2, 0, 0], [1, 6, 0, 0], [0, 0, 4, 1], [0, 0, 2, 7]]))
    assert np.isfinite(fit.row_scores.to_numpy()).all()
    assert "not in SD units" in repr(fit)


@pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")
@pytest.mark.parametrize("blocks", [5, 12])
def test_later_axes_that_only_separate_blocks_are_not_rescaled(blocks):
    fit = od.dca(np.eye(blocks))
    assert np.isfinite(fit.row_scores.to_numpy()).all()
    assert sum("not in SD units" in note for note in fit.notes) == len(fit.eigenvalues) >= 2
