"""Distances against vegan, SciPy and scikit-bio; their files; and rarefaction."""

import io
import zipfile

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import skbio
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist
from support import bundled, reference

import ordinate as od
from ordinate.data.distance_matrix import as_distances
from ordinate.io.distances import is_distance_file, read_distances
from ordinate.methods.distance import compute_distances, nmds, pcoa, rarefy
from ordinate.notes import find_note

pytestmark = pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")

TREE = "(((a_1:0.1,b:0.7):0.3,(c:0.2,unused:1):0.1):0.4,(d:0.5,e:0.25,f:0):0.2):0.3;"


def make_counts(row_count, column_count, mean=3):
    rng = np.random.default_rng(0)
    counts = rng.poisson(mean, (row_count, column_count))
    counts *= rng.random(counts.shape) < 0.4
    counts[:, 0] += 1
    return counts.astype(float)


def write_artifact(path, name, text):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("1234/metadata.yaml", "uuid: 1234")
        archive.writestr(f"1234/data/{name}", text)
    return path


@pytest.mark.parametrize("name", ["dune", "spider", "munsingen"])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_metrics_match_vegan(name, convert):
    expected, table = reference(name, "distances"), convert(bundled(name).to_numpy(float))
    for key, first_distances in expected["first_distances"].items():
        arguments = ("bray_curtis", key) if key == "wisconsin" else (key,)
        actual = compute_distances(table, *arguments).condensed
        assert_allclose(actual[:60], first_distances, rtol=1e-10, atol=1e-12, err_msg=key)
        assert actual.sum() == pytest.approx(expected["distance_sums"][key], rel=1e-10)


@pytest.mark.parametrize("factor", [1, 20, 1e5, 1e11, 0.37])
def test_bray_curtis_is_exact_in_every_storage_type_and_across_tiles(factor):
    table = make_counts(400, 30) * factor
    assert_allclose(compute_distances(table).condensed, pdist(table, "braycurtis"), atol=1e-14)


@pytest.mark.parametrize("factor", [1, 1e5, 0.37])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("common_count", [0, 12])
def test_bray_curtis_is_exact_for_rare_and_common_columns(factor, convert, common_count):
    rng = np.random.default_rng(0)
    table = rng.integers(1, 9, (330, 700)) * factor
    table[:, common_count:] *= rng.random((330, 700 - common_count)) < 0.08
    table[0, 100:], table[1, :100], table[3, common_count + 1 :] = 0, 0, 0
    table[2], table[3, common_count] = table[0], factor
    actual = compute_distances(convert(table)).condensed
    assert_allclose(actual, pdist(table, "braycurtis"), atol=1e-14)
    assert actual[:2].tolist() == [1, 0]


def test_lazy_table_gives_the_same_distances():
    table = make_counts(50, 12)
    actual = compute_distances(da.from_array(table, (20, 12)), transform="wisconsin")
    assert_allclose(actual.condensed, compute_distances(table, transform="wisconsin").condensed)


def test_euclidean_distances_of_near_duplicates_keep_their_digits():
    table = np.random.default_rng(0).normal(size=(300, 5)) * 1e6
    table[290], table[291] = table[0], table[1] + 1
    assert_allclose(compute_distances(table, "euclidean").condensed, pdist(table), rtol=1e-8)


def test_aitchison_of_proportions_does_not_depend_on_their_unit():
    proportions = (counts := make_counts(12, 8)) / counts.sum(axis=1, keepdims=True)
    actual, expected = (compute_distances(proportions * unit, "aitchison") for unit in (1, 100))
    assert_allclose(actual.condensed, expected.condensed)
    logs = np.log(proportions + 0.01)
    exact = pdist(logs - logs.mean(axis=1, keepdims=True))
    assert_allclose(compute_distances(proportions + 0.01, "aitchison").condensed, exact)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("unweighted_unifrac", {}),
        ("weighted_unifrac", {}),
        ("weighted_normalized_unifrac", {"normalized": True}),
    ],
)
@pytest.mark.parametrize("newick", [TREE, TREE.replace(":0.3;", ";")])
def test_unifrac_matches_skbio(metric, options, newick, tmp_path):
    table = pd.DataFrame(make_counts(9, 6), columns=["e", "a_1", "b", "c", "d", "f"])
    tree = skbio.TreeNode.read([newick], convert_underscores=False)
    expected = skbio.diversity.beta_diversity(
        metric.replace("_normalized", ""), table, taxa=list(table), tree=tree, **options
    )
    artifact = write_artifact(tmp_path / "tree.qza", "tree.nwk", newick)
    for source in (skbio.TreeNode.read([newick]), artifact):
        actual = compute_distances(table / 7, metric, tree=source)
        assert_allclose(actual.condensed, expected.condensed_form(), atol=1e-12)
    fit = pcoa(actual)
    assert_allclose(fit.transform(table), fit.row_scores, atol=1e-9)


@pytest.mark.parametrize(
    ("newick", "message"),
    [
        ("(a:1,b:1,c:1);", "rooted"),
        ("((a:1,b):1,c:1);", "1 branch with a missing"),
        ("((a:1,x:1):1,c:1);", "1 column: b"),
        ("((a:1,b", "Newick"),
    ],
)
def test_invalid_tree_is_refused(newick, message, tmp_path):
    (tmp_path / "tree.nwk").write_text(newick)
    table = pd.DataFrame(make_counts(9, 3), columns=list("abc"))
    with pytest.raises(od.TableError, match=message):
        compute_distances(table, "weighted_unifrac", tree=tmp_path / "tree.nwk")


def test_uneven_depth_is_reported_and_its_remedies_work():
    rng = np.random.default_rng(0)
    table = rng.poisson(np.geomspace(1, 30, 40)[:, None] * rng.lognormal(0, 1, 50))
    with pytest.warns(od.OrdinateWarning, match="Row totals range"):
        assert find_note(pcoa(table).notes, "row_totals").values["r_squared"] > 0.8
    for distances in (
        compute_distances(table, transform="proportions"),
        compute_distances(rarefy(table, 50)),
        compute_distances(bundled("dune")),
    ):
        assert not find_note(distances.notes, "row_totals")


@pytest.mark.parametrize(("method", "size"), [(pcoa, "80.0 GB"), (nmds, "1,000.0 GB")])
def test_too_many_rows_are_refused_with_the_memory_and_an_alternative(method, size):
    with pytest.raises(od.TableError, match=f"100,000 rows.*{size}.*unimodal"):
        method(sparse.csr_array((100_000, 10)))


def test_take_selects_and_reorders_rows():
    distances = compute_distances(make_counts(150, 9))
    indices = np.random.default_rng(0).permutation(150)[:140]
    expected = distances.to_frame().iloc[indices, indices]
    pd.testing.assert_frame_equal(distances.take(indices).to_frame(), expected)


def test_distances_round_trip_through_files_and_skbio(tmp_path):
    expected = compute_distances(bundled("dune").rename(index="10317.{}0".format))
    frame = expected.to_frame()
    expected.to_skbio().write(tmp_path / "skbio.tsv")
    frame.where(np.tri(20, k=-1, dtype=bool)).to_csv(tmp_path / "triangle.csv")
    frame.to_csv(tmp_path / "r.tsv", sep="\t", index_label=False)
    write_artifact(tmp_path / "d.qza", "distance-matrix.tsv", (tmp_path / "skbio.tsv").read_text())
    assert all(map(is_distance_file, tmp_path.iterdir()))
    in_memory = expected.to_skbio(), frame.iloc[:, ::-1]
    for actual in [*map(read_distances, tmp_path.iterdir()), *map(as_distances, in_memory)]:
        assert list(actual.rows) == list(expected.rows)
        assert_allclose(actual.condensed, expected.condensed, rtol=1e-14)
    assert not is_distance_file(od.datasets.path("occupational_status"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,a,b\na,0,1\nb,2,0", "from a to b it has 1, and in reverse 2"),
        ("id,a,b\na,1,0.5\nb,0.5,1", "similarities"),
        ("id,a,b\na,0,-1\nb,-1,0", "between a and b is -1"),
        ("id,a,b\na,0,NA\nb,NA,0", "at a, b"),
        ("id,a,b\na,0,\nb,,0", "at a, b"),
        ("id,a,c\na,0,1\nb,1,0", "no column is named b"),
        ("id,a,b,c\na,0,1,2\nb,1,0,3", "square"),
    ],
)
def test_invalid_distances_are_refused(text, message):
    with pytest.raises(od.TableError, match=message):
        read_distances(io.StringIO(text))


def test_metric_is_refused_for_existing_distances():
    with pytest.raises(od.TableError, match="distances already"):
        pcoa(compute_distances(bundled("dune")), metric="jaccard")


@pytest.mark.parametrize("method", [od.pca, od.ca, od.dca])
def test_wisconsin_projects_new_rows_with_the_fitted_maxima(method):
    fit = method(table := bundled("dune"), transform="wisconsin")
    assert_allclose(fit.transform(table.iloc[:3]), fit.row_scores.iloc[:3], atol=1e-9)


def test_rarefaction_is_hypergeometric():
    counts = np.array([30, 10, 0, 5, 5])
    table = od.as_table(np.tile(counts, (2000, 1)), as_is=True)
    actual, proportions = rarefy(table, 20).values, counts / 50
    assert (actual.sum(axis=1) == 20).all()
    assert_allclose(actual.mean(axis=0), 20 * proportions, atol=0.2)
    assert_allclose(actual.var(axis=0), 20 * proportions * (1 - proportions) * 30 / 49, rtol=0.15)


def test_rarefaction_depends_on_the_seed_but_not_on_order_or_storage():
    table = bundled("dune")
    with pytest.warns(od.OrdinateWarning, match="2 rows with a total below 20"):
        expected = rarefy(table, 20).to_frame()
    reordered = rarefy(table.iloc[::-1, ::-1].astype(pd.SparseDtype(float, 0)), 20)
    assert reordered.values.data.all()
    assert_array_equal(reordered.to_frame().iloc[::-1, ::-1], expected)
    assert not rarefy(table, 20, seed=1).to_frame().equals(expected)
    with pytest.raises(od.TableError, match="integer counts"):
        rarefy(table / 2, 5)
