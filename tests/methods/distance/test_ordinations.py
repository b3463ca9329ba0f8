"""PCoA and NMDS against vegan, LAPACK and known configurations; and their exchange."""

import numpy as np
import pandas as pd
import pytest
import skbio
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, isotonic_regression
from scipy.spatial.distance import pdist, squareform
from support import METHODS, bundled, clean, reference, signs

import ordinate as od
from ordinate.data.distance_matrix import as_distances
from ordinate.engines.distance.stress import Stress, compute_dense_ranks
from ordinate.methods.distance import compute_distances, nmds, pcoa
from ordinate.notes import find_note
from ordinate.plot.distances import shepard
from ordinate.results.external import read_ordination, write_ordination

pytestmark = pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")

TABLES = ["dune", "spider", "munsingen"]


def compute_spectrum(condensed):
    centring = np.eye(n := len(squares := squareform(condensed**2))) - 1 / n
    return np.linalg.eigvalsh(-centring @ squares @ centring / 2)[::-1]


def compute_stress(dissimilarities, points):
    distances = pdist(points)
    distances = distances[np.lexsort([distances, dissimilarities.round(12)])]
    return np.linalg.norm(distances - isotonic_regression(distances).x) / np.linalg.norm(distances)


@pytest.mark.parametrize("name", TABLES)
def test_pcoa_matches_vegan(name):
    expected, fit = reference(name, "distances"), pcoa(bundled(name))
    flips = signs(fit.row_scores, expected["row_scores"])
    assert_allclose(fit.row_scores * flips, expected["row_scores"], atol=1e-9)
    for scaling in fit.scalings:
        assert_allclose(fit.scores(scaling).columns * flips, expected[scaling], atol=1e-9)
    spectrum = np.sort(expected["pcoa"]["none"]["eigenvalues"])
    assert_allclose(fit.negative_eigenvalues, spectrum[spectrum < -1e-9], rtol=1e-8)
    assert fit.smallest_eigenvalue == pytest.approx(spectrum[0], rel=1e-8)
    assert f"most negative eigenvalue is {spectrum[0]:.4g}" in fit.summary()
    for correction, answers in expected["pcoa"].items():
        fit = pcoa(bundled(name), correction=None if correction == "none" else correction)
        assert_allclose(fit.eigenvalues, answers["eigenvalues"][:4], rtol=1e-8)
        assert fit.correction_constant == pytest.approx(answers["constant"], rel=1e-8)
        assert fit.total_inertia == pytest.approx(sum(answers["eigenvalues"]), rel=1e-8)


def test_iterative_solvers_match_lapack():
    distances = compute_distances(np.random.default_rng(0).poisson(1, (260, 30)))
    fit, spectrum = pcoa(distances), compute_spectrum(distances.condensed)
    assert_allclose(fit.eigenvalues, spectrum[:4], rtol=1e-10)
    assert fit.smallest_eigenvalue == pytest.approx(spectrum[-1], rel=1e-10)
    constant = pcoa(distances, correction="cailliez").correction_constant
    assert compute_spectrum(distances.condensed + constant)[-1] > -1e-9
    assert compute_spectrum(distances.condensed + constant * (1 - 1e-8))[-1] < -1e-9


@pytest.mark.parametrize("row_count", [12, 200])
def test_pcoa_of_a_circle_has_two_tied_axes_and_no_negative_ones(row_count):
    angles = np.arange(row_count) * 2 * np.pi / row_count
    distances = as_distances(squareform(pdist(np.c_[np.cos(angles), np.sin(angles)])))
    fit = pcoa(distances, correction="cailliez")
    assert_allclose(fit.eigenvalues, [row_count / 2] * 2)
    assert_allclose(pdist(fit.row_scores), distances.condensed, atol=1e-9)
    assert fit.smallest_eigenvalue == fit.correction_constant == 0
    assert not hasattr(fit, "column_scores")


def test_euclidean_pcoa_projects_new_rows_as_pca_does():
    table = bundled("spider") - 3
    fit, expected = pcoa(table[:20], metric="euclidean"), od.pca(table[:20])
    actual = fit.aligned(expected).transform(table[20:])
    assert_allclose(actual, expected.transform(table[20:]), atol=1e-8)


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "chi_square"},
        {"metric": "aitchison"},
        {"metric": "robust_aitchison"},
        {"transform": "wisconsin", "correction": "lingoes"},
        {"metric": "jaccard", "correction": "cailliez"},
    ],
)
def test_fitted_rows_project_onto_their_scores(options):
    fit = pcoa(table := bundled("dune"), **options)
    assert_allclose(fit.transform(table[:3]), fit.row_scores[:3], atol=1e-9)
    assert_allclose(fit.project(fit.distances.to_frame().iloc[:, ::-1]), fit.row_scores, atol=1e-9)


def test_stress_and_its_gradient_with_ties():
    rng = np.random.default_rng(0)
    dissimilarities, points = rng.integers(1, 40, 66) / 10, rng.normal(size=(12, 2))
    stress = Stress(compute_dense_ranks(dissimilarities))
    value, gradient = stress.evaluate(points)
    assert value == pytest.approx(compute_stress(dissimilarities, points), rel=1e-12)
    expected = approx_fprime(points.ravel(), lambda x: stress.evaluate(x.reshape(12, 2))[0])
    assert_allclose(gradient.ravel(), expected, atol=1e-6)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("n_axes", [2, 3])
def test_nmds_is_as_good_as_metamds(name, n_axes):
    fit = nmds(bundled(name), n_axes)
    assert fit.stress <= reference(name, "distances")["stress"][n_axes - 2] + 0.0005
    assert fit.stress == pytest.approx(compute_stress(fit.distances.condensed, fit.row_scores))
    covariance = np.cov(fit.row_scores.T)
    assert_allclose(covariance, np.diag(np.sort(covariance.diagonal())[::-1]), atol=1e-12)
    assert not find_note(fit.notes, "degenerate")


def test_nmds_does_not_depend_on_order():
    table = bundled("munsingen")
    expected = nmds(table, starts=6).row_scores
    actual = nmds(table.sample(frac=1, random_state=0).iloc[:, ::-1], starts=6).row_scores
    assert_allclose(actual.loc[expected.index], expected, atol=1e-12)


def test_nmds_recovers_a_plane_and_new_rows_from_saturated_distances():
    truth = pd.DataFrame(np.random.default_rng(0).random((70, 2)))
    square = pd.DataFrame(squareform(np.minimum(pdist(truth), 0.7) ** 0.3))
    fit = nmds(square.iloc[:60, :60], starts=6)
    points = pd.concat([fit.row_scores, fit.project(square[60:])])
    assert np.corrcoef(pdist(points), pdist(truth))[0, 1] > 0.998
    assert not find_note(fit.notes, "degenerate")


def test_separated_groups_give_a_degeneracy_warning():
    points = np.random.default_rng(0).normal(size=(30, 8))
    points[:15, 0] += 12
    with pytest.warns(od.OrdinateWarning, match="degenerate"):
        nmds(points, metric="euclidean", starts=3)


def test_too_few_rows_give_a_degeneracy_warning():
    with pytest.warns(od.OrdinateWarning, match="degenerate"):
        nmds(bundled("dune")[:4], starts=3)


@pytest.mark.parametrize("correction", [None, "lingoes", "cailliez"])
def test_identical_rows_have_no_axes(correction):
    assert pcoa(np.ones((200, 3)), correction=correction).row_scores.shape == (200, 0)


def test_shepard_plot_shows_every_pair_and_a_monotone_line():
    points, line = shepard(nmds(bundled("dune"), starts=1)).axes[0].lines
    assert len(points.get_xdata()) == 190
    assert (np.diff(line.get_xydata(), axis=0) >= 0).all()


@pytest.mark.parametrize("method", [pcoa, nmds])
@pytest.mark.parametrize("is_imported", [False, True])
def test_envfit_procrustes_and_biplot_accept_the_fit(method, is_imported):
    distances, metadata = compute_distances(bundled("dune")), bundled("dune_env")
    fit = method(distances.to_skbio() if is_imported else distances)
    actual, expected = (od.envfit(each, metadata, n_axes=2) for each in (fit, fit.row_scores))
    assert_allclose(actual.vectors["r2"], expected.vectors["r2"])
    assert od.procrustes(fit, od.ca(bundled("dune"))).correlation > 0.8
    assert od.plot.biplot(fit, "Management", metadata, envfit=actual).axes


@pytest.mark.parametrize("method", [pcoa, nmds, *map(METHODS.get, ["ca", "rc", "unimodal"])])
def test_ordination_file_is_what_skbio_reads_and_writes(method, tmp_path):
    fit = method(clean())
    write_ordination(fit, tmp_path / "actual.txt")
    expected = fit.to_skbio()
    expected.write(tmp_path / "expected.txt")
    assert (tmp_path / "actual.txt").read_text() == (tmp_path / "expected.txt").read_text()
    assert len(expected.proportion_explained) == fit.row_scores.shape[1]  # Emperor requires them
    for source in (expected, tmp_path / "actual.txt"):
        assert_allclose(read_ordination(source).row_scores, fit.row_scores)
        assert_allclose(read_ordination(source).explained, expected.proportion_explained)
    with pytest.raises(od.TableError, match="exists"):
        write_ordination(fit, tmp_path / "actual.txt")


def test_skbio_pcoa_is_read_without_its_null_axes(tmp_path):
    fit = pcoa(bundled("dune"), 19)
    with pytest.warns(RuntimeWarning, match="negative|all dimensions"):
        expected = skbio.stats.ordination.pcoa(fit.distances.to_skbio())
    actual = read_ordination(expected).aligned(fit).row_scores
    assert_allclose(actual.iloc[:, :14], fit.row_scores, atol=1e-9)
    assert actual.shape[1] < 20
    assert od.procrustes(fit, expected, n_axes=2).correlation == pytest.approx(1)
    expected.write(path := tmp_path / "ordination.txt")
    path.write_text(path.read_text()[:2000])
    with pytest.raises(od.TableError, match="'Site' must have 20 rows"):
        read_ordination(path)
