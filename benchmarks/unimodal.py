"""The unimodal model: speed beside gllvm and glmmTMB, coverage, and consistency."""

import time
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special
from threadpoolctl import threadpool_limits

import ordinate as od
from benchmarks.harness import case, check, compare, measure, r_peer
from ordinate.plot.style import METHOD_COLOURS, apply_style, create_figure, save_figure

BASELINE = Path(__file__).parent / "baseline"


def compute_recovery(positions, truth) -> float:
    """The root of the mean R2 of the true coordinates on the estimated ones."""
    x, design = np.asarray(truth), np.column_stack([np.ones(len(positions)), positions])
    return float(np.sqrt(np.mean(1 - np.linalg.lstsq(design, x)[1] / len(x) / x.var(axis=0))))


def measure_cpu_seconds(call, repeat: int) -> float:
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=repeat))


def measure_yardstick() -> float:
    """Return the seconds of the task in whose units the gllvm runs were recorded."""
    points = np.linspace(1, 100, 10**7)
    return measure_cpu_seconds(lambda: special.gammaln(points), 5)


def _time_fit(table, n_axes: int, family: str):
    def fit():
        return od.unimodal(table, n_axes, family, row_effects=False)

    return fit(), measure_cpu_seconds(fit, 5)


@case
def gllvm(data: Path | None) -> None:
    """Against recorded gllvm runs, on one thread; and on ten fresh tables of each design."""
    reference_seconds = measure_yardstick()
    with threadpool_limits(1):
        for run in pd.read_csv(BASELINE / "gllvm.csv").itertuples():
            table, truth = (
                pd.read_csv(BASELINE / f"{run.table}{end}.csv", index_col=0)
                for end in ("", "_truth")
            )
            n_axes, peer_seconds = truth.shape[1], run.yardsticks * reference_seconds
            fit, seconds = _time_fit(table, n_axes, run.family)
            fresh = [
                _time_fit(
                    od.simulate.coenocline(
                        *table.shape, n_axes, run.family, seed=seed
                    ).table.to_frame(),
                    n_axes,
                    run.family,
                )[1]
                for seed in range(10)
            ]
            print(f"{run.table}: {seconds * 1000:.0f} ms, and gllvm {peer_seconds:.1f} s")
            check("times faster", peer_seconds / seconds, at_least=300)
            check("on the slowest fresh table", peer_seconds / max(fresh), at_least=100)
            default = measure_cpu_seconds(partial(od.unimodal, table, n_axes), 5)
            check("with every default", peer_seconds / default, at_least=100)
            check(
                "recovery", compute_recovery(fit.row_scores, truth), at_least=run.recovery - 0.003
            )


@case
def glmmtmb(data: Path | None) -> None:
    """Two gradients in 200 x 50 Poisson counts, beside two factors of glmmTMB's rr()."""
    table, truth = (
        pd.read_csv(BASELINE / f"poisson_200x50_2d{end}.csv", index_col=0) for end in ("", "_truth")
    )
    actual = measure(lambda: od.unimodal(table, 2).row_scores)
    peer = r_peer(
        "glmmTMB",
        "glmmTMB(y ~ 0 + species + rr(0 + species | site, d = 2), long, family = poisson)",
        setup="long <- data.frame(y = c(Y), site = factor(row(Y)), species = factor(col(Y)))",
        answer="matrix(fit$fit$parfull[names(fit$fit$parfull) == 'b'], 200, byrow = TRUE)[, 1:2]",
        Y=table.to_numpy(),
    )
    # Its factors are linear, so the answers cannot be equal: ours must be no worse.
    compare(
        "two gradients, every default",
        actual,
        [peer],
        target=10,
        agree=lambda first, second: (
            compute_recovery(first, truth) >= compute_recovery(second, truth)
        ),
    )


def _align_truth(fit, truth) -> tuple[pd.Series, pd.Series]:
    """The true positions and optima in the fit's location, scale and sign."""
    x, u = truth.positions.axis1[fit.table.rows], truth.optima.axis1[fit.table.columns]
    factor = np.sign(x.corr(fit.row_scores.axis1)) / x.std(ddof=0)
    return (x - x.mean()) * factor, (u - x.mean()) * factor


@case(long=True)
def coverage(data: Path | None) -> None:
    """How often 95% intervals hold the truth, in 50 tables of 150 x 30 for each design."""
    designs = {
        "small counts": {"peaks": (-1.0, 1.0)},
        "usual counts": {},
        "counts in the thousands": {"peaks": (6.0, 9.0)},
        "row effects": {"effort": 0.6},
        "row effects, counts in the thousands": {"effort": 0.6, "peaks": (6.0, 9.0)},
        "row effects, negative binomial": {"effort": 0.6, "family": "negative_binomial"},
        "presence": {"family": "bernoulli"},
        "Gaussian": {"family": "gaussian"},
    }
    for name, design in designs.items():
        rows, columns = [], []
        for seed in range(100, 150):
            truth = od.simulate.coenocline(150, 30, seed=seed, **design)
            fit = od.unimodal(truth.table)
            x, u = _align_truth(fit, truth)
            rows += list(x.between(*(bounds for _, bounds in fit.row_intervals().items())))
            columns += list(u.between(*(bounds for _, bounds in fit.column_intervals().items())))
        check(f"{name}, % of positions", 100 * np.mean(rows), at_least=90, at_most=98)
        check(f"{name}, % of optima", 100 * np.mean(columns), at_least=90, at_most=98)


ESTIMATORS = {
    "PCA, better axis": lambda table: od.pca(table, 2),
    "CA": lambda table: od.ca(table, 1),
    "fixed positions": lambda table: od.unimodal(
        table, 1, "poisson", "fixed", row_effects=False, progress=False
    ),
    "random positions": lambda table: od.unimodal(
        table, 1, "poisson", row_effects=False, progress=False
    ),
}


def _compute_optimum_errors(n_rows: int, n_columns: int, draws: int = 8) -> pd.Series:
    """The RMS error of the optima, once aligned by least squares, in the papers' Poisson design."""
    optima, errors = np.linspace(-2, 2, n_columns), []
    for seed in range(draws):
        truth = od.simulate.coenocline(
            n_rows,
            optima=optima,
            peaks=np.linspace(0.5, 2, n_columns),
            tolerances=(2 * np.linspace(1, 2.5, n_columns)) ** -0.5,
            seed=seed,
        )
        by_method = {}
        for name, fit in ESTIMATORS.items():
            r = fit(truth.table).column_scores.corrwith(truth.optima.axis1).abs().max()
            by_method[name] = optima.std() * np.sqrt(1 - r * r)
        errors.append(by_method)
    return pd.DataFrame(errors).mean()


@case(long=True)
@apply_style()
def consistency(data: Path | None) -> None:
    """The error of the optima as tables grow. It draws docs/consistency.png."""
    sizes = {
        "31 species": [(100, 31), (1000, 31), (10_000, 31)],
        "10, 100 and 1,000 species": [(100, 10), (1000, 100), (10_000, 1000)],
    }
    colours = [METHOD_COLOURS[method] for method in ("pca", "ca", "rc", "unimodal")]
    figure = create_figure(7, 3.2)
    axes = figure.subplots(1, 2, sharey=True)
    for ax, (title, shapes) in zip(axes, sizes.items(), strict=True):
        with warnings.catch_warnings(action="ignore", category=od.OrdinateWarning):
            errors = pd.DataFrame(
                {n: _compute_optimum_errors(n, m, 8 if n * m < 1e6 else 2) for n, m in shapes}
            )
        print(f"{title}\n{errors.round(3)}")
        for (name, series), colour, marker in zip(errors.iterrows(), colours, "s^Do", strict=True):
            ax.loglog(series, color=colour, marker=marker, label=name)
        ax.set(title=title, xlabel="sites")
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.yaxis.set_major_formatter("{x:g}")
        unimodal, ca = errors.loc["random positions"], errors.loc["CA"]
        check("our error falls, times", unimodal.iloc[0] / unimodal.iloc[-1], at_least=7)
        check("CA's error at 10,000 sites, times ours", ca.iloc[-1] / unimodal.iloc[-1], at_least=5)
    axes[0].set_ylabel("error of the optima (SD of the gradient)")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    save_figure(figure, Path(__file__).parents[1] / "docs" / "consistency.png")
