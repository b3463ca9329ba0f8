"""The distributions of Baccini, Caussinus and de Falguerolles (1994), by name and parameters."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate._validation import check_choice
from ordinate.exceptions import TableError
from ordinate.simulate.arguments import make_argument_error, parse_array
from ordinate.simulate.lancaster import Lancaster
from ordinate.simulate.meixner import MEIXNER_CLASSES, Meixner

type DistributionName = Literal[
    "normal", "poisson", "gamma", "negative_binomial", "binomial", "hyperbolic_secant",
    "fgm", "legendre", "cosine",
]  # fmt: skip

DEFAULTS: dict[str, dict[str, ArrayLike]] = {
    "normal": {"rho": 0.5},
    "poisson": {"t": 2},
    "gamma": {"t": 2},
    "negative_binomial": {"t": 2, "p": 0.5},
    "binomial": {"t": 4, "p": 0.5},
    "hyperbolic_secant": {"t": 2},
    "fgm": {"alpha": 0.9},
    "legendre": {"alpha": (0.3, 0.15)},
    "cosine": {"alpha": (0.3, 0.15)},
}
_ROUNDING = 1e-12  # parameters on the boundary of their domain are allowed


def build_coordinate_pairs(
    name: str, parameters: dict[str, ArrayLike]
) -> list[Meixner | Lancaster]:
    """Return the distribution of each pair (X_h, Y_h). Only the normal and FGM can have several."""
    check_choice("distribution", name, DEFAULTS)
    defaults = DEFAULTS["gamma" if name == "normal" and set(parameters) == {"t"} else name]
    if unknown := sorted(set(parameters) - set(defaults)):
        accepted = "either rho or t" if name == "normal" else format_list(defaults)
        raise TableError(f"distribution={name!r} takes {accepted}; got {format_list(unknown)}.")
    values = {key: parse_array(key, value) for key, value in (defaults | parameters).items()}
    for key, value in values.items():
        if value.ndim > 1 or not value.size:
            raise make_argument_error(key, value.tolist(), "a number or a flat list of numbers")
    if "rho" in values:
        return [_build_normal(rho) for rho in values["rho"].ravel().tolist()]
    if name in MEIXNER_CLASSES:
        return [_build_meixner(name, values["t"], values.get("p", np.array(0.5)))]
    alpha = values["alpha"]
    if name != "fgm":
        return [_build_lancaster(name, alpha)]
    if abs(alpha).sum() > 1 + _ROUNDING:
        raise _make_density_error("alpha", alpha, "absolute values that sum to at most 1")
    return [Lancaster("legendre", (value / 3, 0)) for value in alpha.ravel().tolist()]


def _build_normal(rho: float) -> Meixner:
    if abs(rho) >= 1:
        raise _make_density_error("rho", np.array(rho), "correlations between -1 and 1")
    return Meixner("normal", (1 - abs(rho), abs(rho), 1 - abs(rho)), sign=-1 if rho < 0 else 1)


def _build_meixner(name: str, t: Array, p: Array) -> Meixner:
    if t.size not in (1, 3):
        raise make_argument_error("t", t.tolist(), "one number, or three: (t1, t2, t3)")
    t1, t2, t3 = np.broadcast_to(t, 3).tolist()
    if min(t1, t3) <= 0 or t2 < 0:
        raise _make_density_error("t", t, "numbers above 0 (t2 = 0 makes X and Y independent)")
    if name == "binomial" and (t % 1).any():
        raise _make_density_error("t", t, "integer numbers of trials")
    if p.ndim or not 0 < p < 1:
        raise _make_density_error("p", p, "one probability above 0 and below 1")
    return Meixner(name, (t1, t2, t3), float(p))


def _build_lancaster(name: str, alpha: Array) -> Lancaster:
    if alpha.size != 2:
        raise make_argument_error("alpha", alpha.tolist(), "two coefficients, (a1, a2)")
    a1, a2 = alpha.tolist()
    pair = Lancaster(name, (a1, a2))
    limit = pair.compute_max_a1()
    if limit < -_ROUNDING:
        span = "-0.5 to 0.5" if name == "cosine" else "-0.2 to 0.4"
        raise _make_density_error("alpha", alpha, f"a second coefficient from {span}")
    if abs(a1) > limit + _ROUNDING:
        raise _make_density_error("alpha", alpha, f"|a1| <= {abs(limit):.4g}")
    return pair


def _make_density_error(name: str, value: Array, expected: str) -> TableError:
    return TableError(f"{name}={value.tolist()} gives no density; expected {expected}.")
