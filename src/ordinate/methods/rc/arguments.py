"""Types and parsing of the arguments of `rc`."""

from numbers import Real
from typing import Literal, get_args

from ordinate._validation import check_choice, check_integer, check_number
from ordinate.engines.joint.search import SearchOptions
from ordinate.exceptions import TableError

type RCLink = Literal["log", "linear", "auto"] | float
type LayerEffect = Literal["homogeneous", "heterogeneous"]
type RCPenalty = Literal["auto"] | float
type RCWeights = Literal["marginal", "uniform", "none"]

_POWERS = {"log": 0.0, "linear": 1.0, "auto": 0.0}
_MAX_POWER = 5


def parse_link(link: object, symmetric: bool) -> float:
    """Return the power of `link`. The search of "auto" starts from 0."""
    if isinstance(link, str) and link in _POWERS:
        power = _POWERS[link]
    elif isinstance(link, Real) and abs(float(link)) <= _MAX_POWER:
        power = float(link) if abs(float(link)) > 1e-8 else 0.0
    else:
        expected = f"'log', 'linear', 'auto' or a power from -{_MAX_POWER} to {_MAX_POWER}"
        raise TableError(f"`link` must be {expected}; got {link!r}.")
    if symmetric and (power or link == "auto"):
        raise TableError(f"symmetric=True needs link='log'; got link={link!r}.")
    return power


def parse_weights(weights: RCWeights | None) -> RCWeights:
    check_choice("weights", "none" if weights is None else weights, get_args(RCWeights.__value__))
    return weights or "none"


def parse_search_options(starts: int | None, max_iterations: int, seed: int) -> SearchOptions:
    check_integer("starts", 1 if starts is None else starts)
    check_integer("max_iterations", max_iterations)
    check_integer("seed", seed, 0)
    return SearchOptions(starts, max_iterations, seed)


def parse_penalty(penalty: RCPenalty) -> float | None:
    """Return the fixed penalty, or None for "auto"."""
    if isinstance(penalty, str) and penalty == "auto":
        return None
    check_number("penalty", penalty)
    return float(penalty)
