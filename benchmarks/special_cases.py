"""Each part of the verdict's rule beyond a plain held-out gain, with it and without it."""

from unittest.mock import patch

import numpy as np

import ordinate as od
from benchmarks.harness import case, check
from benchmarks.structures import draw_irregular_gradient, draw_structure
from benchmarks.verdict import REPORTED_SEEDS, count_gradients, draw_reads
from ordinate.diagnosis import estimate, structure
from ordinate.engines.quasi import cross_validation, preparation, settings


def draw_copied_column(seed):
    cells = np.random.default_rng(seed).negative_binomial(0.5, 0.05, (100, 10))
    return np.hstack([cells, cells[:, :1]])


def draw_closed_noise(seed):
    return draw_reads(np.ones((80, 20)), np.random.default_rng(seed))


def draw_nested_presences(seed):
    rng = np.random.default_rng(seed)
    return rng.logistic(size=(60, 30)) < 6 * (rng.random((60, 1)) - rng.random(30))


def draw_chain(seed):
    n = 10 + seed % 20
    return (np.eye(n, n + 1) + np.eye(n, n + 1, 1))[np.random.default_rng(seed).permutation(n)]


def draw_small_plane(seed):
    return od.simulate.coenocline(30, 15, 2, "negative_binomial", seed=seed).table


def draw_replicates(seed):
    return draw_structure("replicates", seed)[0]


def _number_rows(values):
    return np.arange(len(values))


# The tables that need a part, their number of gradients, and the attribute that removes it
PARTS = {
    "bends": (draw_irregular_gradient, 1, (settings, "MIN_NEW_VARIANCE", -np.inf)),
    "smoothed responses": (
        draw_irregular_gradient,
        1,
        (cross_validation, "smooth_responses", lambda model: model.predict_cells()),
    ),
    "the factor's error floor": (
        draw_irregular_gradient,
        1,
        (settings, "MIN_FACTOR_ERRORS", (0, 0)),
    ),
    "the refit's error floor": (draw_irregular_gradient, 1, (settings, "MIN_REFIT_ERRORS", (0, 0))),
    "shrinkage": (draw_small_plane, 2, (settings, "MAX_SHRINKAGE", 0)),
    "replicates": (draw_replicates, 1, (preparation, "_find_replicates", _number_rows)),
    "copied columns": (draw_copied_column, 0, (preparation, "_find_first_copies", _number_rows)),
    "a fixed total": (draw_closed_noise, 0, (preparation, "_is_closed", lambda *_: False)),
    "nesting": (draw_nested_presences, 1, (structure, "_test_nesting", lambda _, flat: flat)),
    "a perfect seriation": (draw_chain, 1, (estimate, "find_perfect_seriation", lambda _: None)),
}


@case(long=True)
def removal(data):
    """How many of 30 tables are counted right with each part, and without it."""

    def count_right(draw_cells, expected):
        counts = [count_gradients(draw_cells(seed)).n_gradients for seed in REPORTED_SEEDS[:30]]
        return counts.count(expected)

    baselines = {}
    for name, (draw_cells, expected, replacement) in PARTS.items():
        if draw_cells not in baselines:
            baselines[draw_cells] = count_right(draw_cells, expected)
        with patch.object(*replacement):
            without = count_right(draw_cells, expected)
        check(f"{name}: right ({without} without)", baselines[draw_cells], at_least=without + 1)
