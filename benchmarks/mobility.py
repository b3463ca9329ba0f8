"""Layered and square-table models beside R's gnm, and the calibration of survey inference."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import ordinate as od
from benchmarks.harness import case, check, compare, measure, r_peer
from benchmarks.rc import is_deviance_no_higher, simulate_one_gradient

_MARGINS = "layer * origin + layer * destination"
_SCORES = np.linspace(-1, 1, 5) / np.linspace(-1, 1, 5).std()


def _compare_with_gnm(title: str, fit: Callable, formula: str, cells: pd.DataFrame) -> None:
    """All our starts against one of gnm's."""
    call = f"{{ set.seed(1); gnm(count ~ {formula}, family = poisson, data = cells, verbose = F) }}"
    gnm = r_peer("gnm", call, answer="deviance(fit)", cells=cells)
    compare(title, measure(lambda: fit().deviance), [gnm], target=1, agree=is_deviance_no_higher)


@case
def erikson(data: Path | None) -> None:
    """The layered models of three countries, and the square models of their sum, beside gnm."""
    cells, layers = pd.read_csv(od.datasets.path("erikson")), od.datasets.load_layers()
    for title, fit, term in (
        ("conditional independence", lambda: od.loglinear(layers), "1"),
        (
            "constant association",
            lambda: od.loglinear(layers, "constant_association"),
            "origin:destination",
        ),
        ("UNIDIFF", lambda: od.unidiff(layers), "Mult(Exp(layer), origin:destination)"),
        ("RC(1), common scores", lambda: od.rc(layers), "Mult(layer, origin, destination)"),
        (
            "RC(1), scores by layer",
            lambda: od.rc(layers, layer_effect="heterogeneous"),
            "Mult(layer:origin, layer:destination)",
        ),
    ):
        _compare_with_gnm(title, fit, f"{_MARGINS} + {term}", cells)
    pooled = cells.groupby(["origin", "destination"], as_index=False)["count"].sum()
    table = od.as_table(pooled.set_index(["origin", "destination"])["count"].unstack())
    for model, formula in (
        ("quasi_independence", "origin + destination + Diag(origin, destination)"),
        ("symmetry", "Symm(origin, destination)"),
        ("quasi_symmetry", "origin + destination + Symm(origin, destination)"),
    ):
        _compare_with_gnm(model, lambda model=model: od.loglinear(table, model), formula, pooled)


@case
def standard_errors(data: Path | None) -> None:
    """The default standard errors of RC(1) on 2,000 x 50."""
    fit = od.rc(simulate_one_gradient(2000, 50))
    compare("Standard errors, 2,000 x 50", measure(fit.standard_errors, memory=False), [])


def simulate_survey(rng: np.random.Generator, design: str, size: int, phi: float) -> pd.DataFrame:
    """Return records of a 5 x 5 RC(1) population whose association is `phi` under equal weights.

    `design` is "moderate" or "extreme" (log-normal weights of log SD 0.5 or 1), "by origin"
    (sampling rates that differ tenfold), or "clustered" (100 clusters in 10 strata).
    """
    probabilities = np.exp(phi * np.outer(_SCORES, _SCORES)).ravel()
    factors = np.repeat(np.geomspace(1, 10 if design == "by origin" else 1, 5), 5)
    probabilities = probabilities / factors / (probabilities / factors).sum()
    clusters, columns = np.arange(size) % 100, {}
    if design == "clustered":
        cells = rng.multinomial(1, rng.dirichlet(20 * probabilities, 100)[clusters]).argmax(axis=1)
        columns = {"psu": clusters, "stratum": clusters % 10}
    else:
        cells = rng.choice(25, size, p=probabilities)
    weights = factors[cells] * rng.lognormal(0, 1 if design == "extreme" else 0.5, size)
    return pd.DataFrame(
        {"origin": cells // 5, "destination": cells % 5, "weight": weights} | columns
    )


def _read_survey(*layers: pd.DataFrame) -> dict[str, od.Table]:
    return od.read_layers(
        pd.concat(layers, keys=range(len(layers)), names=["wave"]).reset_index(0), "wave"
    )


@case(long=True)
def surveys(data: Path | None) -> None:
    """The size of the test of independence, and the coverage of intervals, in 2,000 records."""
    for design in ("moderate", "extreme", "by origin", "clustered"):
        check_design(design, replicates=1000)


def check_design(design: str, replicates: int) -> None:
    rng = np.random.default_rng(1)
    is_rejected, is_covered = [], []
    for _ in range(replicates):
        layers = _read_survey(*(simulate_survey(rng, design, 2000, phi) for phi in (0, 0.5, 0.3)))
        is_rejected.append(od.rc(layers.pop("0"), 0).p_value < 0.05)
        single = od.rc(layers["1"], weights="uniform", starts=1)
        error = single.standard_errors().association.item()
        _, _, lower, upper = (
            od.unidiff(layers, weights="uniform", starts=1).association_intervals().iloc[1]
        )
        is_covered.append(
            [abs(single.association.item() - 0.5) < 1.96 * error, lower < 0.3 < upper]
        )
    check(f"{design}: rejection at 5%", np.mean(is_rejected), at_least=0.03, at_most=0.07)
    for model, coverage in zip(("RC", "UNIDIFF"), np.mean(is_covered, axis=0), strict=True):
        check(f"{design}: coverage of phi, {model}", coverage, at_least=0.92, at_most=0.98)
