"""DCA, CCA, RDA, envfit and Procrustes beside vegan, and the level of their tests."""

from pathlib import Path

import numpy as np
import pandas as pd

import ordinate as od
from benchmarks.harness import case, check, compare, measure, r_peer

FORMULA = "x1 + x2 + use + Condition(x3)"


def _simulate_survey(n: int = 1000, m: int = 300) -> tuple[np.ndarray, pd.DataFrame]:
    """Counts that follow two of three measured variables, and a factor with no effect."""
    rng = np.random.default_rng(4)
    env = pd.DataFrame(rng.uniform(-1, 1, (n, 3)) * [2.5, 1.5, 1], columns=["x1", "x2", "x3"])
    optima = rng.uniform(-1, 1, (m, 2)) * [2.5, 1.5]
    distances = ((env.to_numpy()[:, None, :2] - optima) ** 2).sum(axis=2)
    counts = rng.poisson(np.exp(rng.normal(1.5, 0.7, m) - distances / 2)).astype(float)
    return counts, env.assign(use=rng.choice(list("abcd"), n))


@case
def fits(data: Path | None) -> None:
    """DCA, CCA and RDA at 1,000 x 300."""
    counts, env = _simulate_survey()
    actual = measure(lambda: od.dca(counts).axis_lengths[:2])
    vegan = r_peer("vegan", "decorana(Y)", answer="apply(fit$rproj, 2, max)[1:2]", Y=counts)
    compare("DCA", actual, [vegan], target=2, tolerance=2e-3)
    for method in (od.cca, od.rda):
        actual = measure(lambda method=method: method(counts, env, FORMULA).eigenvalues)
        call = f"{method.__name__}(Y ~ {FORMULA}, env)"
        vegan = r_peer("vegan", call, answer="fit$CCA$eig", Y=counts, env=env)
        compare(method.__name__.upper(), actual, [vegan], target=2, tolerance=1e-8)


def _benchmark_anova(by: str | None, r_by: str, test_count: int) -> None:
    counts, env = _simulate_survey()
    for method in (od.cca, od.rda):
        fit = method(counts, env, FORMULA)
        actual = measure(lambda fit=fit: fit.anova(by)["F"][:test_count])
        vegan = r_peer(
            "vegan",
            f"anova(model, by = {r_by}, permutations = 999)",
            setup=f"model <- {method.__name__}(Y ~ {FORMULA}, env)",
            answer=f"fit$F[1:{test_count}]",
            Y=counts,
            env=env,
        )
        compare(f"{fit.method.upper()} test, by={by}", actual, [vegan], target=5, tolerance=1e-8)


@case
def tests(data: Path | None) -> None:
    """Tests with 999 permutations at 1,000 x 300."""
    _benchmark_anova(None, "NULL", 1)


@case
def posthoc(data: Path | None) -> None:
    """envfit and the Procrustes test, with 999 permutations of 1,000 rows."""
    counts, env = _simulate_survey()
    first, second = (method(counts, 2).row_scores for method in (od.ca, od.pca))
    actual = measure(lambda: od.envfit(second, env).vectors["r2"])
    answer = "fit$vectors$r"
    vegan = r_peer("vegan", "envfit(X, env)", answer=answer, X=second.to_numpy(), env=env)
    compare("envfit", actual, [vegan], target=5, tolerance=1e-8)
    actual = measure(lambda: od.procrustes(first, second).correlation)
    vegan = r_peer("vegan", "protest(X, Y)", answer="fit$t0", X=first.values, Y=second.values)
    compare("Procrustes test", actual, [vegan], target=5, tolerance=1e-8)


@case(long=True)
def tests_by_part(data: Path | None) -> None:
    """Tests by term, margin and axis, which take vegan minutes."""
    _benchmark_anova("term", '"terms"', 3)
    _benchmark_anova("margin", '"margin"', 3)
    _benchmark_anova("axis", '"axis"', 1)


def _simulate_null_p_values(rng: np.random.Generator, n: int = 40, m: int = 15) -> dict[str, float]:
    """Over-dispersed counts with very uneven totals. x follows z, but only z has an effect."""
    z, row_effects = rng.normal(size=n), np.exp(rng.normal(0, 1, (n, 1)))
    means = 8 * (1 + 0.25 * np.outer(z.clip(-3, 3), rng.uniform(-1, 1, m)))
    means = means * rng.gamma(2, 0.5, (n, m))
    env = pd.DataFrame({"z": z.clip(-3, 3), "x": z + rng.normal(size=n)})
    env = env.assign(noise=rng.normal(size=n), use=rng.choice(list("abc"), n))
    uneven = rng.poisson(row_effects * means)
    partial = od.cca(uneven, env, "x + use + Condition(z)")
    ca = od.ca(uneven)
    fitted = od.envfit(ca, env, ["noise", "use"], permutations=199)
    tables = {
        "CCA": od.cca(uneven, env, "noise + use").anova(None, 199),
        "RDA": od.rda(uneven, env, "noise + use").anova(None, 199),
        "partial RDA": od.rda(uneven, env, "x + Condition(z)").anova(None, 199),
        **{
            f"partial CCA, by={by}": partial.anova(by, 199)
            for by in (None, "term", "margin", "axis")
        },
        "partial CCA in blocks": partial.anova(None, 199, blocks=env["z"] > 0),
        "envfit, vector": fitted.vectors,
        "envfit, factor": fitted.factors,
    }
    protest = od.procrustes(ca, env[["noise"]], permutations=199).p_value
    return {name: table["p_value"].iloc[0] for name, table in tables.items()} | {"protest": protest}


@case
def null_p_values(data: Path | None, repeats: int = 1000) -> None:
    """Under a true null, p-values are uniform."""
    rng = np.random.default_rng(6)
    check_uniform(pd.DataFrame([_simulate_null_p_values(rng) for _ in range(repeats)]))


def check_uniform(results: pd.DataFrame) -> None:
    """Check each column of p-values against the uniform distribution."""
    levels = np.arange(1, 201) / 200
    for name, p_values in results.items():
        distance = abs((p_values.to_numpy()[:, None] <= levels).mean(axis=0) - levels).max()
        title = f"{name}: rejects {(p_values <= 0.05).mean():.1%} at 5%; distance from uniform"
        check(title, distance, at_most=1.63 / len(results) ** 0.5)  # Kolmogorov's 1% point
