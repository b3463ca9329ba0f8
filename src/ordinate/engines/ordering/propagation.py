"""Expectation propagation for normal positions that are truncated to an order (Minka 2001).

A normal density is held as (precision, precision * mean), so that densities multiply by addition.
"""

from math import pi, sqrt

import numpy as np
from scipy import special

from ordinate._typing import Array
from ordinate.engines.ordering.graph import OrderGraph

MAX_SWEEPS, TOLERANCE = 100, 1e-4  # on the change in any mean
MAX_VARIANCE_REDUCTION = 1 - 1e-6  # keeps a message finite where the data contradict its edge


def propagate_order(graph: OrderGraph, densities: Array) -> Array:
    """Return each node's marginal density given the order, from its own; both are (2, nodes)."""
    precisions, shifts = densities.tolist()
    edges = [(earlier, later, [0.0] * 4) for earlier, later in graph.edges.tolist()]
    means = densities[1] / densities[0]
    for _ in range(MAX_SWEEPS):
        for earlier, later, messages in edges + edges[::-1]:
            cavity = (
                precisions[earlier] - messages[0],
                shifts[earlier] - messages[1],
                precisions[later] - messages[2],
                shifts[later] - messages[3],
            )
            matched = _match_moments(*cavity)
            messages[:] = [new - old for new, old in zip(matched, cavity, strict=True)]
            precisions[earlier], shifts[earlier], precisions[later], shifts[later] = matched
        previous, means = means, np.divide(shifts, precisions)
        if abs(means - previous).max() < TOLERANCE:
            break
    return np.array([precisions, shifts])


def _match_moments(
    precision_a: float, shift_a: float, precision_b: float, shift_b: float
) -> tuple[float, float, float, float]:
    """Return the normal densities with the moments of independent a and b, given a < b."""
    variance_a, variance_b = 1 / precision_a, 1 / precision_b
    variance = variance_a + variance_b
    z = (shift_b * variance_b - shift_a * variance_a) / sqrt(variance)
    hazard = sqrt(2 / pi) / float(special.erfcx(-z / sqrt(2)))  # pdf(z) / cdf(z)
    step = hazard / sqrt(variance)
    reduction = min(max(hazard * (hazard + z), 0), MAX_VARIANCE_REDUCTION) / variance
    factor_a, factor_b = 1 / (1 - variance_a * reduction), 1 / (1 - variance_b * reduction)
    return (
        precision_a * factor_a,
        (shift_a - step) * factor_a,
        precision_b * factor_b,
        (shift_b + step) * factor_b,
    )
