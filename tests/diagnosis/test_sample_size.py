"""The verdict on a cross-classification uses its sample size, never the unit of its cells."""

import pytest
from support import INPUTS, bundled

import ordinate as od
from ordinate.notes import find_note


def test_survey_weights_are_not_taken_for_people():
    table = od.read_table(INPUTS / "field" / "survey_weights.csv", sum_repeats=True)
    diagnosis = od.diagnose(table)
    assert diagnosis.n_gradients == 0
    assert diagnosis.steps["p_value"].iloc[0] > 0.3


@pytest.mark.parametrize("factor", [1, 1e-3, 1e3 / 7])
def test_weighted_sums_of_unknown_size_have_no_p_value(factor):
    sums = od.read_table(INPUTS / "field" / "survey_weights.csv", sum_repeats=True).to_frame()
    diagnosis = od.diagnose(factor * sums)
    assert diagnosis.n_gradients == 0
    assert diagnosis.steps["p_value"].isna().all()
    assert "sample_size=" in find_note(diagnosis.notes, "unknown_sample_size")


def test_proportions_with_their_sample_size_are_judged_as_counts():
    counts = bundled("mental_health")
    total = counts.sum(axis=None)
    actual, expected = map(od.diagnose, (od.as_table(counts / total, sample_size=total), counts))
    assert actual.steps["p_value"].tolist() == pytest.approx(expected.steps["p_value"].tolist())


@pytest.mark.parametrize("total", [1, 1e6])
def test_weak_association_in_exact_probabilities_is_counted(total):
    cells = od.simulate.bivariate("normal", rho=0.1, classes=4, total=total).to_frame()
    assert od.diagnose(cells).n_gradients == 1
