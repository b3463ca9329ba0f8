"""Cycles, clusters, branches, copies and designs, on simulated truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import INPUTS

import ordinate as od
from benchmarks.structures import draw_irregular_gradient, draw_structure, draw_study
from benchmarks.verdict import count_gradients, make_calibration_design

pytestmark = pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")


def read_case(name):
    return pd.read_csv(INPUTS / "structure" / f"{name}.csv", index_col=0)


@pytest.mark.parametrize("seed", [1, 4])
def test_a_cycle_has_angles(seed):
    cells, angles = draw_structure("cycle", seed)
    diagnosis = count_gradients(cells)
    assert (diagnosis.structure, diagnosis.n_gradients, diagnosis.clusters) == ("cycle", 2, None)
    actual = np.radians(diagnosis.angles.to_numpy())
    assert max(abs(np.exp(1j * (actual + sign * angles)).mean()) for sign in (1, -1)) > 0.95


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_clusters_have_their_members(seed):
    cells, labels = draw_structure("clusters", seed)
    diagnosis = count_gradients(cells)
    assert (diagnosis.structure, diagnosis.n_gradients) == ("clusters", labels.max())
    assert np.count_nonzero(pd.crosstab(diagnosis.clusters.to_numpy(), labels)) == labels.max() + 1


@pytest.mark.parametrize(
    ("name", "structure", "count", "note"),
    [
        ("branch", "gradients", 2, None),
        ("cycle", "cycle", 2, None),
        ("three_clusters", "clusters", 2, None),
        ("rows_twice", "gradients", 1, "replicate_rows"),
        ("three_replicates", "gradients", 1, "replicate_rows"),
        ("noise_copied_column", "none", 0, "copied_columns"),
        ("noise_three_columns", "none", 0, None),
        ("chain", "gradients", 1, None),
        ("dominant_type", "gradients", 1, None),
    ],
)
def test_sample_files(name, structure, count, note):
    analysis = od.analyze(read_case(name))
    assert (analysis.structure, analysis.n_gradients) == (structure, count)
    assert [n.code for n in analysis.notes if hasattr(n, "code")] == [note] * bool(note)
    if name == "branch":
        assert analysis.diagnosis.axes.query("method == 'ca'").verdict.iloc[1] == "gradient"
    if name == "chain":
        assert (
            analysis.order.index.is_monotonic_increasing
            or analysis.order.index.is_monotonic_decreasing
        )


def test_tiny_overdispersed_noise_has_no_gradient():
    rng = np.random.default_rng(0)
    tables = (
        rng.negative_binomial(5, 5 / (5 + rng.lognormal(4.5, 0.5, 6)), (6, 6)) for _ in range(30)
    )
    assert sum(count_gradients(table).n_gradients > 0 for table in tables) <= 2


def test_a_rare_subgroup_is_named_although_the_sample_lacks_it():
    rng = np.random.default_rng(0)
    cells = np.pad(od.simulate.coenocline(6000, 30).table.values, ((0, 0), (0, 10)))
    cells[:9, 30:] = rng.poisson(30, (9, 10))
    table = sparse.csr_array(cells[cells.any(axis=1)])
    diagnosis = od.diagnose(table, od.ca(table))
    assert diagnosis.n_gradients == 1
    assert diagnosis.axes.pattern[0] == "subgroup"
    assert "9 rows" in diagnosis.axes.description[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("kind", "option"), [("batch", "covariates"), ("visits", "groups")])
def test_designs_add_no_gradient(kind, option, seed):
    cells, metadata, count = draw_study(kind, seed)
    arguments = {"metadata": pd.DataFrame(metadata), option: kind}
    assert count_gradients(cells, **arguments).n_gradients == count
    if count == 0:
        assert count_gradients(cells).n_gradients > 0


def test_analyze_says_what_was_removed():
    cells, metadata, _ = draw_study("batch", 1)
    analysis = od.analyze(cells, pd.DataFrame(metadata), covariates="batch")
    assert "The effects of batch were removed" in analysis.summary()
    assert analysis.associations.strength.max() < 0.3
    assert "covariates" in analysis.diagnosis.axes.pattern.tolist()


def test_a_part_of_the_calibration_study():
    designs = [make_calibration_design(seed) for seed in range(40)]
    designs = [d for d in designs if d["n_rows"] == 100 and d["family"] != "bernoulli"]
    assert len(designs) >= 5
    for design in designs:
        diagnosis = count_gradients(od.simulate.coenocline(**design).table)
        steps = diagnosis.steps
        assert (diagnosis.n_gradients, diagnosis.clusters, diagnosis.angles) == (
            design["n_axes"],
            None,
            None,
        )
        assert steps.counted.tolist() == (steps.p_value < 0.05).tolist()
        assert steps.detectable.tolist() == (steps.gain_lower > 0).tolist()
        assert (steps.replication[steps.counted] > 0).all()


def test_irregular_responses_rarely_add_a_gradient():
    counts = [count_gradients(draw_irregular_gradient(seed)).n_gradients for seed in range(8)]
    assert counts.count(1) >= 6
