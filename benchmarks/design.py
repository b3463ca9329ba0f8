"""The unimodal model for designed studies: speed beside gllvm, coverage, and error rates."""

from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import ordinate as od
from benchmarks.harness import case, check
from benchmarks.unimodal import BASELINE, compute_recovery, measure_cpu_seconds, measure_yardstick

COVARIATES = {"covariates": "moisture + treatment"}
RECORDED_RUNS = {  # the arguments of the fit, and its target speed
    "poisson_covariates": ({"family": "poisson", **COVARIATES}, 100),
    "negbin_covariates": ({"family": "negative_binomial", **COVARIATES}, 50),
    "poisson_predictors": ({"family": "poisson", "predictors": "x1 + x2 + x3"}, 100),
    "ordinal": ({"family": "ordinal"}, 100),
}
GROUPED = {"n_groups": 12, "group_sd": 0.5}
DESIGNS = {  # the arguments of the simulator
    "Poisson": {},
    "negative binomial": {"family": "negative_binomial"},
    "row effects": {"effort": 0.5},
    "presence": {"family": "bernoulli"},
    "Gaussian": {"family": "gaussian"},
    "12 groups": GROUPED,
    "12 groups, negative binomial": {"family": "negative_binomial", **GROUPED},
}
ROW_COUNT, COLUMN_COUNT, TABLE_COUNT = 132, 40, 30


def _read_table(name: str) -> pd.DataFrame:
    return pd.read_csv(BASELINE / "design" / f"{name}.csv", index_col=0)


@case
def gllvm(data: Path | None) -> None:
    """Against recorded gllvm runs with covariates, predictors and classes, on one thread."""
    yardstick = measure_yardstick()
    for run in pd.read_csv(BASELINE / "design" / "gllvm.csv").itertuples():
        table, (arguments, target) = _read_table(run.table), RECORDED_RUNS[run.table]
        metadata = _read_table(f"{run.table}_env") if len(arguments) > 1 else None

        def fit_table(table=table, metadata=metadata, arguments=arguments):
            return od.unimodal(table, row_effects=False, metadata=metadata, **arguments)

        with threadpool_limits(1):
            fit, seconds = fit_table(), measure_cpu_seconds(fit_table, 5)
        print(f"{run.table}: {seconds * 1000:.0f} ms, and gllvm {run.yardsticks * yardstick:.1f} s")
        check("times faster", run.yardsticks * yardstick / seconds, at_least=target)
        recovery = compute_recovery(fit.row_scores, _read_table(f"{run.table}_truth"))
        check("recovery", recovery, at_least=run.recovery - 0.003)
        if "covariates" in arguments:
            errors = (
                fit.covariate_coefficients - _read_table(f"{run.table}_coefficients").to_numpy()
            )
            error = (errors**2).mean(axis=None) ** 0.5
            check("coefficient error", error, at_most=run.coefficient_rmse)


def _fit_design(design: dict, seed: int, formulas: dict, **truth_arguments):
    truth = od.simulate.coenocline(
        ROW_COUNT, COLUMN_COUNT, seed=seed, **design, **formulas, **truth_arguments
    )
    fit = od.unimodal(
        truth.table,
        family="gaussian" if truth.family == "gaussian" else "auto",
        metadata=truth.metadata,
        groups="group" if "n_groups" in design else None,
        progress=False,
        **formulas,
    )
    return truth, fit


def _run_tests(design: dict, seed: int, responding_count: int) -> pd.DataFrame:
    """Test x1, which varies within any groups, and treatment, which is constant in them."""
    effects = np.zeros((COLUMN_COUNT, 2))
    effects[:responding_count] = np.random.default_rng(seed).normal(0, 0.7, (responding_count, 2))
    formulas = {"covariates": "x1 + treatment"}
    truth, fit = _fit_design(design, seed, formulas, covariate_coefficients=effects)
    tests = {}
    for term, expected in zip(
        ("x1", "treatment"), truth.covariate_coefficients.items(), strict=True
    ):
        tests[term] = fit.test_columns(term).assign(expected=expected[1])
    return pd.concat(tests, names=["term", "column"])


@case(long=True)
def error_rates(data: Path | None) -> None:
    """The level of test_columns if no column responds; coverage and false discoveries if 12 do."""
    for name, design in DESIGNS.items():
        null, mixed = (
            pd.concat({s: _run_tests(design, s, count) for s in range(TABLE_COUNT)}, names=["seed"])
            for count in (0, 12)
        )
        for term in ("x1", "treatment"):
            p_values, tests = null.xs(term, level="term").p_value, mixed.xs(term, level="term")
            check(
                f"{name}, {term}, % rejected", 100 * (p_values < 0.05).mean(), at_least=3, at_most=7
            )
            coverage = 100 * tests.expected.between(tests.lower, tests.upper).mean()
            check(f"{name}, {term}, % covered", coverage, at_least=92, at_most=98)
            is_false = tests.expected[tests.q_value <= 0.05] == 0
            rates = 100 * is_false.groupby("seed").mean().reindex(range(TABLE_COUNT), fill_value=0)
            limit = round(5 + 2 * rates.sem(), 1)  # allows for the error of the simulation
            check(f"{name}, {term}, % false discoveries", rates.mean(), at_most=limit)


@case(long=True)
def predictor_coverage(data: Path | None) -> None:
    """How often the 95% intervals of the predictors' coefficients hold the truth."""
    for name, design in DESIGNS.items():
        is_covered = []
        for seed in range(2 * TABLE_COUNT):
            truth, fit = _fit_design(design, seed, {"predictors": "x1 + x2 + treatment"})
            x = truth.positions.axis1[fit.table.rows]
            expected = truth.predictor_coefficients.axis1.to_numpy() / x.std(ddof=0)
            intervals = fit.aligned(x).predictor_intervals()
            is_covered += list((intervals.lower <= expected) & (expected <= intervals.upper))
        check(f"{name}, % covered", 100 * np.mean(is_covered), at_least=92, at_most=98)
