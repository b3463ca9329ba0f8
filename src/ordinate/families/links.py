"""Link functions, which map a mean to the linear predictor eta."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from ordinate._typing import Array

MIN_ETA, MAX_ETA = -200.0, 60.0  # clear of exp's slow path for tiny results, and of overflow


class Link(ABC):
    """A monotone map from the mean to eta."""

    is_linear = False  # eta has the units of the cells, and Newton steps in it need no bound
    is_multiplicative = False  # adding to eta multiplies the mean

    @abstractmethod
    def apply(self, mean: Array) -> Array:
        """Return eta, which is finite at the bounds of the mean."""

    @abstractmethod
    def invert(self, eta: Array) -> Array:
        """Return the mean."""

    @abstractmethod
    def differentiate_inverse(self, mean: Array) -> Array:
        """Return d mean / d eta at `mean`."""

    def convert_unit(self, unit: float) -> float:
        """Return the factor by which eta grows if the cells are multiplied by `unit`."""
        return unit if self.is_linear else 1.0

    def remove_offset(self, values: Array, offset: Array) -> Array:
        """Return observed `values` adjusted to offset 0, or as they are if the link has no way."""
        return values


class IdentityLink(Link):
    is_linear = True

    def apply(self, mean: Array) -> Array:
        return mean

    def invert(self, eta: Array) -> Array:
        return eta

    def differentiate_inverse(self, mean: Array) -> Array:
        return np.ones_like(mean)

    def remove_offset(self, values: Array, offset: Array) -> Array:
        return np.asarray(values - offset)


class LogLink(Link):
    is_multiplicative = True

    def apply(self, mean: Array) -> Array:
        return np.asarray(np.log(np.maximum(mean, 1e-300)))

    def invert(self, eta: Array) -> Array:
        return compute_bounded_exp(eta)

    def differentiate_inverse(self, mean: Array) -> Array:
        return mean

    def remove_offset(self, values: Array, offset: Array) -> Array:
        return np.asarray(values * np.exp(-offset))


class LogitLink(Link):
    def apply(self, mean: Array) -> Array:
        return np.asarray(special.logit(np.clip(mean, 1e-300, 1 - 1e-15)))

    def invert(self, eta: Array) -> Array:
        return np.asarray(special.expit(eta))

    def differentiate_inverse(self, mean: Array) -> Array:
        return np.asarray(mean * (1 - mean))


def compute_bounded_exp(eta: Array) -> Array:
    """Return exp of `eta` clipped to [`MIN_ETA`, `MAX_ETA`]."""
    bounded = np.clip(eta, MIN_ETA, MAX_ETA)
    return np.asarray(np.exp(bounded, out=bounded))


def extend_linearly(cumulant: Array, eta: Array, slope: Array) -> Array:
    """Continue `cumulant` along its tangent past `MAX_ETA`; if flat, y * eta would diverge."""
    if eta.max(initial=0) <= MAX_ETA:
        return cumulant
    return np.asarray(cumulant + slope * np.maximum(eta - MAX_ETA, 0))
