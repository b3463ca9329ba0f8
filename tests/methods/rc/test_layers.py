"""Layered and square-table models, against gnm and logmult, closed forms and simulated truth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import bundled, reference

import ordinate as od

pytestmark = pytest.mark.filterwarnings("error::ordinate.OrdinateWarning")

STORED = reference("erikson", "layers")
LAYERS = od.datasets.load_layers("erikson")
FRAMES = {name: table.to_frame() for name, table in LAYERS.items()}
POOLED = sum(FRAMES.values())
MODELS = {
    "conditional_independence": lambda: od.loglinear(LAYERS),
    "constant_association": lambda: od.loglinear(LAYERS, "constant_association"),
    "unidiff": lambda: od.unidiff(LAYERS),
    "unidiff_diagonal_excluded": lambda: od.unidiff(LAYERS, diagonal=True),
    "rcl_homogeneous_scores": lambda: od.rc(LAYERS),
    "rcl_heterogeneous": lambda: od.rc(LAYERS, layer_effect="heterogeneous"),
    "quasi_independence": lambda: od.loglinear(POOLED, "quasi_independence"),
    "quasi_symmetry": lambda: od.loglinear(POOLED, "quasi_symmetry"),
    "symmetry": lambda: od.loglinear(POOLED, "symmetry"),
}


@pytest.mark.parametrize("name", MODELS)
def test_fits_match_gnm(name):
    fit, expected = MODELS[name](), (STORED | STORED["summed"])[name]
    assert fit.deviance == pytest.approx(expected["deviance"], abs=1e-6)
    assert fit.df_residual == expected["df"]
    errors = fit.standard_errors()
    sign = np.sign(np.vdot(fit.row_scores, expected["rows"])) if "rows" in expected else np.nan
    actual = {
        "log_fitted": np.log(fit.fitted()),
        "phi": fit.association,
        "layer_coefficients": fit.layer_coefficients,
        "interaction": fit.interaction,
        "se": errors.log_layer_coefficients,
        "quasi_se": errors.quasi,
        "rows": sign * np.asarray(fit.row_scores, float),
        "cols": sign * np.asarray(fit.column_scores, float),
    }
    for key, values in actual.items():
        if expected.get(key) is not None:
            assert_allclose(np.ravel(values), np.ravel(expected[key]), atol=1e-5, err_msg=key)


def test_diagonal_parameters_match_gnm():
    stored = STORED["summed"]["quasi_independence"]["coefficients"]
    expected = [stored[f"Diag(origin, destination){label}"] for label in POOLED.index]
    assert_allclose(MODELS["quasi_independence"]().diagonal_parameters["table"], expected, 1e-6)


def test_uniform_association_of_four_cells_is_the_log_odds_ratio():
    counts = pd.DataFrame([[30, 10], [15, 45]], ["a", "b"], ["a", "b"])
    fit = od.loglinear(counts, "uniform_association")
    assert fit.association.item() == pytest.approx(np.log(9))
    woolf_error = np.sqrt((1 / counts).to_numpy().sum())
    assert fit.standard_errors().association.item() == pytest.approx(woolf_error, 1e-5)
    rescaled = od.loglinear(counts, "uniform_association", scores={"b": 3, "a": 1})
    assert rescaled.association.item() == pytest.approx(np.log(9) / 4)


def test_labels_are_matched_in_any_order():
    shuffled = FRAMES | {"F": FRAMES["F"].iloc[::-1, [3, 1, 2, 0, 8, 7, 6, 5, 4]]}
    assert_allclose(od.unidiff(shuffled).association, STORED["unidiff"]["phi"], 1e-6)
    for model in ("symmetry", "quasi_symmetry", "uniform_association"):
        actual, expected = (od.loglinear(table, model) for table in (POOLED.iloc[:, ::-1], POOLED))
        assert actual.deviance == pytest.approx(expected.deviance)


def test_a_reversed_layer_has_a_negative_coefficient():
    pattern = np.outer([-1, 0, 2, -1], [1, -1, 0.5, 0]) + np.eye(4)
    layers = {beta: 100 * np.exp(beta * pattern) for beta in (0.4, 0.6, -0.2)}
    assert_allclose(od.unidiff(layers).layer_coefficients, [1, 1.5, -0.5], atol=1e-6)


def test_two_common_axes_are_recovered():
    rng = np.random.default_rng(0)
    rows, columns = (side - side.mean(axis=0) for side in rng.normal(size=(2, 6, 2)))
    rows, columns = rows / rows.std(axis=0), columns / columns.std(axis=0)
    phi = np.array([[0.6, 0.1], [0.4, 0.3], [0.5, -0.2]])
    layers = {k: 50 * np.exp(rows * each @ columns.T) for k, each in enumerate(phi)}
    fit = od.rc(layers, 2, weights="uniform")
    assert_allclose(fit.axis_association, phi, atol=1e-5)
    assert_allclose(abs(fit.row_scores), abs(rows), atol=1e-5)


@pytest.mark.parametrize("layer_effect", ["homogeneous", "heterogeneous"])
def test_the_jackknife_agrees_with_the_delta_method(layer_effect):
    pattern = np.outer([-1, 0, 1, 0.5], [1, -1, 0.5, 0])  # the methods agree if the model holds
    layers = {phi: np.round(200 * np.exp(phi * pattern)) for phi in (0.9, 0.5)}
    fit = od.rc(layers, layer_effect=layer_effect, weights="uniform")
    asymptotic, jackknife = fit.standard_errors(), fit.standard_errors("jackknife")
    for name in ("association", "log_layer_coefficients", "rows"):
        assert_allclose(getattr(jackknife, name), getattr(asymptotic, name), rtol=0.03)


def test_errors_of_diagonal_parameters_agree_with_the_bootstrap():
    fit = od.loglinear(POOLED, "uniform_association", diagonal=True)
    bootstrap = fit.standard_errors("bootstrap").diagonal_parameters
    assert_allclose(bootstrap, fit.standard_errors().diagonal_parameters, rtol=0.2)


def test_a_class_that_one_layer_lacks_is_left_out_there():
    layers = FRAMES | {"S": FRAMES["S"].drop(index="IVa")}
    fit = od.rc(layers, layer_effect="heterogeneous")
    separate = [od.rc(frame) for frame in layers.values()]
    assert fit.deviance == pytest.approx(sum(each.deviance for each in separate))
    assert fit.df_residual == sum(each.df_residual for each in separate)
    assert fit.row_scores.loc["S", "axis1"].isna().tolist() == list(POOLED.index == "IVa")
    assert "Layer S: There are no counts in row IVa." in fit.notes


def test_a_cell_that_is_empty_in_every_layer_is_fitted_as_zero():
    layers = {name: frame.copy() for name, frame in FRAMES.items()}
    for frame in layers.values():
        frame.loc["I", "VIIb"] = 0
    fit = od.unidiff(layers)
    assert (fit.converged, fit.penalty, fit.df_residual) == (True, 0, 126)
    assert np.isfinite(fit.association_intervals()).all(axis=None)
    assert fit.fitted().loc[("F", "I"), "VIIb"] == 0


@pytest.mark.parametrize("fit_layers", [od.rc, od.unidiff])
def test_an_estimate_that_does_not_exist_is_penalized_and_reported(fit_layers):
    layers = {"mixed": [[20, 10], [12, 25]], "separated": [[30, 0], [5, 30]]}
    fit = fit_layers(layers)
    assert fit.penalty > 0
    assert np.isnan(fit.p_value)
    assert fit.runaway_cells == [("separated", 0, 1)]
    assert "No finite maximum-likelihood estimate" in fit.notes[-1]
    with pytest.warns(od.OrdinateWarning, match="No finite"):
        assert not fit_layers(layers, penalty=0).converged


def test_association_table_compares_named_models():
    frame = od.association_table(LAYERS)
    assert frame["df_residual"].tolist() == [192, 128, 126, 175, 147]
    assert_allclose(frame["deviance_bic"], frame["deviance"] - frame["df_residual"] * np.log(16297))
    mobility = bundled("occupational_status")
    square = od.association_table(mobility, models="square")
    assert square.loc["quasi_rc(1)", "deviance"] == pytest.approx(
        od.rc(mobility, diagonal=True).deviance
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: od.unidiff(POOLED), "read_layers"),
        (lambda: od.unidiff({"a": POOLED}), "at least 2"),
        (lambda: od.unidiff({"a": POOLED, "b": -POOLED}), "Layer b: .*negative"),
        (lambda: od.unidiff({"a": POOLED, "b": POOLED.to_numpy()}), "Label them alike"),
        (lambda: od.rc(LAYERS, link="linear"), "link='log'"),
        (lambda: od.rc(LAYERS, 9), "at most 8"),
        (lambda: od.loglinear(POOLED.iloc[1:], "symmetry"), "same labels"),
        (lambda: od.association_table(POOLED, models=["unidiff"]), "must be one of"),
        (lambda: od.loglinear(LAYERS).association_intervals(), "no measure"),
    ],
)
def test_invalid_input_is_refused(call, message):
    with pytest.raises(od.TableError, match=message):
        call()
