"""Inputs that could silently invalidate an ordination, tested on every method that they affect."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from support import INPUTS, METHODS, clean

import ordinate as od

COUNTS = clean()
MOISTURE = od.read_metadata(INPUTS / "metadata_shuffled.tsv")
CALLS = {
    **METHODS,
    "analyze": od.analyze,
    "diagnose": od.diagnose,
    "averages": lambda table: od.weighted_averages(table, MOISTURE),
}
KEEP_EMPTY_ROWS = ("pca", "rda", "unimodal")
WITH_METADATA = {
    "cca": lambda table, metadata: od.cca(table, metadata, "moisture"),
    "rda": lambda table, metadata: od.rda(table, metadata, "moisture"),
    "envfit": lambda table, metadata: od.envfit(od.ca(table), metadata),
    "averages": od.weighted_averages,
    "analyze": od.analyze,
}
for_each_method = pytest.mark.parametrize("name", METHODS)
for_each_call = pytest.mark.parametrize("name", CALLS)


def assert_frames_close(actual, expected):
    pd.testing.assert_frame_equal(
        actual.loc[expected.index], expected, atol=1e-5, check_names=False
    )


@for_each_method
def test_empty_rows_and_columns_are_named_and_change_nothing(name):
    fit = METHODS[name](od.read_table(INPUTS / "ask" / "empty_site_and_species.csv"))
    notes = " ".join(fit.notes)
    assert "Ghost" in notes
    assert fit.column_scores.index.equals(COUNTS.columns)
    if name in KEEP_EMPTY_ROWS and "S9" in fit.table.rows:
        assert np.isfinite(fit.row_scores.loc["S9"]).all()
    else:
        assert name not in ("pca", "rda")
        assert "S9" in notes
        assert_frames_close(fit.row_scores, METHODS[name](COUNTS).row_scores)


@pytest.mark.parametrize("name", sorted(set(METHODS) - set(KEEP_EMPTY_ROWS)))
def test_a_row_that_a_filter_empties_is_left_out(name):
    table = COUNTS.assign(Rara=0)
    table.loc["S9"] = [0] * 6 + [4]
    fit = METHODS[name](od.as_table(table).filter(min_prevalence=2))
    assert fit.table.shape == (8, 6)
    assert all(label in " ".join(fit.notes) for label in ("Rara", "S9"))


@pytest.mark.parametrize("name", sorted(set(CALLS) - {"pca", "rda", "unimodal"}))
@pytest.mark.parametrize(
    "table", [COUNTS.replace(18, -3), COUNTS - COUNTS.mean()], ids=["one cell", "centred"]
)
def test_count_methods_refuse_negative_cells_and_point_to_pca(name, table):
    with pytest.raises(od.TableError, match=r"row S\d, column \w+ is -.*PCA"):
        CALLS[name](table)


def test_only_methods_for_measurements_take_negative_cells():
    table = COUNTS.replace(18, -3)
    assert od.pca(table).table.shape == METHODS["rda"](table).table.shape == (8, 6)
    for family in ("poisson", "negative_binomial", "bernoulli"):
        with pytest.raises(od.TableError, match="S3, column Juncus is -3"):
            od.unimodal(table, family=family)


@for_each_call
@pytest.mark.parametrize(
    ("table", "location"),
    [
        (COUNTS.replace(17, "ca. 17"), "S5, column Festuca.*ca. 17"),
        (COUNTS.replace(18, np.nan), "S3, column Juncus is missing"),
        (COUNTS.reset_index(), "Column site"),
    ],
    ids=["text", "missing", "ids as a column"],
)
def test_text_and_missing_cells_are_named(name, table, location):
    with pytest.raises(od.TableError, match=location):
        CALLS[name](table)


@for_each_method
def test_ids_that_look_like_numbers_stay_as_spelled(name, tmp_path):
    table = od.read_table(INPUTS / "same" / "numeric_ids.csv")
    od.write_table(METHODS[name](table).row_scores, tmp_path / "scores.csv")
    ids = od.read_metadata(tmp_path / "scores.csv").index.tolist()
    assert ids == ["001", "01", "1", "1.0", "1.10", "1.1", "2e3", "NA"]


@pytest.mark.parametrize("name", WITH_METADATA)
def test_metadata_that_match_the_columns_show_a_transposed_table(name):
    with pytest.raises(od.TableError, match="looks transposed"):
        WITH_METADATA[name](COUNTS.T, MOISTURE)


@for_each_call
@pytest.mark.parametrize("side", ["row", "column"])
def test_totals_are_found_whatever_their_name(name, side):
    table = (
        COUNTS.assign(Rosa=COUNTS.sum(axis=1))
        if side == "column"
        else COUNTS.T.assign(Rosa=COUNTS.sum()).T
    )
    with pytest.raises(od.TableError, match=f"{side} Rosa.*drop_totals"):
        CALLS[name](table)


@pytest.mark.parametrize("name", ["Mean", "No. of species", "Wet Total", "total_reads", "Total"])
@pytest.mark.parametrize("side", ["row", "column"])
def test_other_summaries_are_known_by_name(name, side):
    table = COUNTS.assign(**{name: 3}) if side == "column" else COUNTS.T.assign(**{name: 3}).T
    with pytest.warns(od.OrdinateWarning, match=f"{side} {name}.*drop_totals"):
        od.ca(table)
    assert np.array_equal(od.as_table(table, drop_totals=True).values, COUNTS)


@for_each_method
def test_a_total_that_could_be_coincidental_only_warns(name):
    table = pd.DataFrame(
        [[1, 2, 3], [3, 1, 4], [2, 0, 2], [1, 4, 5]], COUNTS.index[:4], list("abc")
    )
    with pytest.warns(od.OrdinateWarning) as caught:
        METHODS[name](table)
    assert any("totals, in column c" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("name", sorted(set(CALLS) - {"pcoa", "nmds", "dbrda"}))
def test_distances_are_not_mistaken_for_counts(name):
    with pytest.raises(od.TableError, match="distances"):
        CALLS[name](pd.DataFrame(cdist(COUNTS, COUNTS, "braycurtis"), COUNTS.index, COUNTS.index))


@pytest.mark.parametrize("name", WITH_METADATA)
def test_metadata_join_by_id(name):
    shuffled, ordered = (
        WITH_METADATA[name](COUNTS, m) for m in (MOISTURE, MOISTURE.loc[COUNTS.index])
    )
    part = {"envfit": "vectors", "analyze": "associations"}.get(name, "row_scores")
    if name != "averages":
        assert "S9" in " ".join(shuffled.notes)
        shuffled, ordered = getattr(shuffled, part), getattr(ordered, part)
    assert_frames_close(shuffled, ordered)


def test_joined_moisture_follows_the_first_axis():
    r2 = od.envfit(od.ca(COUNTS).row_scores[["axis1"]], MOISTURE).vectors.loc["moisture", "r2"]
    assert r2**0.5 == pytest.approx(0.996, abs=1e-3)


@pytest.mark.parametrize("name", [*METHODS, "analyze", "diagnose"])
def test_a_disconnected_table_warns_and_names_its_blocks(name):
    cells = [[5, 2, 0, 0], [1, 6, 0, 0], [0, 0, 4, 1], [0, 0, 2, 7]]
    table = od.as_table(pd.DataFrame(cells, COUNTS.index[:4], list("abcd")))
    with pytest.warns(od.OrdinateWarning) as caught:
        result = CALLS[name](table)
    for messages in (result.notes, [str(warning.message) for warning in caught]):
        assert sum("S3 and S4 with columns c and d" in note for note in messages) == 1
    assert [block.values.tolist() for block in table.split()] == [
        [[5, 2], [1, 6]],
        [[4, 1], [2, 7]],
    ]


@pytest.mark.parametrize("method", [od.ca, od.dca, od.rc, od.unimodal])
def test_only_the_axes_that_exist_are_returned(method):
    fit = method([[5, 1], [3, 3], [1, 6]], n_axes=3)
    assert fit.row_scores.shape == (3, 1)
    assert any("axes" in note or "axis" in note or "gradient" in note for note in fit.notes)
    assert od.plot.biplot(fit).axes


@pytest.mark.parametrize("method", [od.ca, od.dca, od.rc])
def test_a_table_with_no_pattern_has_no_axis(method):
    fit = method([[2, 4, 8], [4, 8, 16], [10, 20, 40]])
    assert fit.row_scores.shape == (3, 0)
    assert fit.notes
    assert "nan" not in repr(fit).lower()


@for_each_method
@pytest.mark.parametrize(
    "permuted", [COUNTS.iloc[::-1], COUNTS.iloc[:, ::-1]], ids=["rows", "columns"]
)
def test_signs_do_not_depend_on_order(name, permuted):
    actual, expected = METHODS[name](permuted), METHODS[name](COUNTS)
    assert_frames_close(actual.row_scores, expected.row_scores)
    assert_frames_close(actual.column_scores, expected.column_scores)


@for_each_method
def test_an_axis_can_be_aligned_with_a_variable(name):
    fit, moisture = METHODS[name](COUNTS), MOISTURE["moisture"]
    for sign in (1, -1):
        assert sign * fit.aligned(sign * moisture).row_scores["axis1"].corr(moisture) > 0.5


@for_each_method
def test_scalings_have_names(name):
    fit = METHODS[name](COUNTS)
    assert [fit.scores(scaling).scaling for scaling in fit.scalings] == list(fit.scalings)
    with pytest.raises(od.TableError, match=fit.scalings[0]):
        fit.scores(1)


def test_principal_and_standard_coordinates_differ():
    first = [abs(od.ca(COUNTS).scores(name).rows.iloc[0, 0]) for name in ("principal", "standard")]
    assert first == pytest.approx([1.157136, 1.359354], abs=1e-6)


@pytest.mark.parametrize("method", [od.pca, od.ca, od.dca])
def test_proportions_are_of_the_total_however_many_axes_are_kept(method):
    few, many = method(COUNTS, n_axes=2), method(COUNTS, n_axes=5)
    assert np.allclose(few.explained, many.explained[:2])
    inertia = few.additive_eigenvalues if method is od.dca else few.eigenvalues
    assert np.allclose(few.explained, inertia / few.total_inertia)
    assert "of total inertia" in repr(few)
    if method is od.ca:
        assert few.explained.tolist() == pytest.approx([0.5872, 0.2667], abs=1e-4)


@pytest.mark.parametrize("method", [od.rc, od.unimodal])
def test_models_report_deviance_explained(method):
    assert "deviance explained" in repr(method(COUNTS))


@for_each_method
def test_new_rows_match_by_label_and_reuse_the_fit(name):
    fit = METHODS[name](COUNTS)
    for rows in (COUNTS.iloc[:, ::-1], COUNTS.iloc[[2]]):
        expected = fit.row_scores.loc[rows.index]
        pd.testing.assert_frame_equal(fit.transform(rows), expected, atol=1e-3)
    with pytest.raises(od.TableError, match="Sedum"):
        fit.transform(COUNTS.drop(columns="Sedum"))
    with pytest.warns(od.OrdinateWarning, match="Rosa"):
        assert_frames_close(fit.transform(COUNTS.assign(Rosa=3)), fit.transform(COUNTS))


@for_each_method
def test_an_empty_new_row_is_named_or_has_a_true_position(name):
    fit, empty = METHODS[name](COUNTS), pd.DataFrame(0, ["S9"], COUNTS.columns)
    if name in KEEP_EMPTY_ROWS:
        assert np.isfinite(fit.transform(empty)).all(axis=None)
    else:
        with pytest.raises(od.TableError, match="S9"):
            fit.transform(empty)
