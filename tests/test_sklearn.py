import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import bundled

import ordinate as od

pytest.importorskip("sklearn")

from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from ordinate.sklearn import CA, DCA, PCA, RC, Unimodal

pytestmark = pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")
SPIDER, WATER = bundled("spider"), bundled("spider_env")["WaterCon"]
PAIRS = [(PCA, od.pca), (CA, od.ca), (DCA, od.dca), (RC, od.rc), (Unimodal, od.unimodal)]


@parametrize_with_checks([PCA(), CA(), DCA(), RC(), Unimodal()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("estimator", "function"), PAIRS)
def test_estimators_give_the_labelled_scores_of_their_functions(estimator, function):
    scores = estimator().set_output(transform="pandas").fit_transform(SPIDER)
    expected = function(SPIDER).row_scores
    assert scores.index.equals(expected.index)
    assert scores.columns.equals(expected.columns)
    assert_allclose(scores, expected, atol=1e-3)


@pytest.mark.parametrize("estimator", [CA, RC, Unimodal])
def test_a_pipeline_predicts_soil_water_for_held_out_sites(estimator):
    pipeline = make_pipeline(estimator(), LinearRegression())
    grid = {f"{estimator.__name__.lower()}__n_axes": [1, 2]}
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(pipeline, grid, cv=folds, error_score="raise")
    assert search.fit(sparse.csr_array(SPIDER), WATER).best_score_ > 0.6


def test_empty_rows_and_repeated_ids_preserve_row_alignment():
    table = SPIDER.iloc[[0, *range(len(SPIDER))]].assign(Ghost=0)
    table.iloc[5] = 0
    with pytest.warns(od.OrdinateWarning, match="centre"):
        scores = CA(2).fit_transform(table)
    assert_allclose(scores[5], 0, atol=1e-12)
    assert_allclose(np.delete(scores, 5, axis=0), od.ca(table.to_numpy(), 2).row_scores)
