"""Lynn and McCulloch's simulation study, beside its published values."""

from pathlib import Path

from benchmarks.harness import case, check
from ordinate.reproduce import recompute_tables
from ordinate.reproduce.study import compute_deviations


@case(long=True)
def published(data: Path | None) -> None:
    """The 192 entries of Tables 1 and 2, from 200 draws of each setting."""
    distances = compute_deviations(recompute_tables(200, unimodal_draws=0))
    check("mean distance from the published entries, in points", distances.mean(), at_most=1.8)
    check("largest distance", distances.max(), at_most=14)


@case(long=True)
def optima(data: Path | None) -> None:
    """The unimodal model on the published design, from 10 draws of each setting."""
    means = recompute_tables(10, unimodal_draws=10).groupby("family")[["ca", "unimodal"]].mean()
    for family, target in (("poisson", 85), ("bernoulli", 62)):
        ca, unimodal = means.loc[family]
        check(f"{family}, 100 x mean |r| of the optima (CA: {ca:.1f})", unimodal, at_least=target)
