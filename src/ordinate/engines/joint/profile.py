"""The profile of the deviance over the power of the link."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ordinate._typing import Array
from ordinate.engines.joint import settings
from ordinate.engines.joint.initialization import make_feasible
from ordinate.engines.joint.model import JointModel, JointParameters
from ordinate.engines.joint.search import SearchOptions, compute_default_penalty, fit_joint_model
from ordinate.progress import show_progress

_CRITICAL_VALUE = float(ndtri(0.975)) ** 2  # the 95% quantile of chi-square on 1 df


class LinkProfile(NamedTuple):
    """The powers at which a fit converged, in order."""

    powers: Array
    deviances: Array
    best: float
    interval: tuple[float, float]
    params: JointParameters  # the fit at `best`


@show_progress("Profiling the link")
def compute_profile(
    model: JointModel, log_fit: JointParameters, penalty: float, df: int, options: SearchOptions
) -> LinkProfile:
    """Step outwards from the log link, then refine the minimum and the ends of its 95% interval."""
    max_iterations = min(options.max_iterations, settings.PROFILE_ITERATIONS)
    options = replace(options, starts=options.starts or 1, max_iterations=max_iterations)
    deviances = {0.0: model.compute_deviance(log_fit)}
    fits = _ProfileFits(model, penalty, df, options, {0.0: log_fit}, deviances)
    stride, max_power = settings.PROFILE_STEP, settings.MAX_PROFILE_POWER
    for sign in (-1, 1):
        for power in (sign * np.arange(stride, max_power + stride, stride)).tolist():
            if not fits.add_power(power):
                fits.add_power(power - sign * stride / 2)
                break
            if fits.is_excluded(power):
                break
    for _ in range(settings.PROFILE_REFINEMENTS):
        if not fits.add_power(_find_vertex(*fits.arrays), float(np.ptp(fits.interval)) / 500):
            break
    for _ in range(settings.PROFILE_REFINEMENTS // 3):
        for end in fits.interval:
            if abs(end) < max_power:
                fits.add_power(end, float(np.ptp(fits.interval)) / 50)
    best = min(fits.solutions, key=fits.deviances.__getitem__)
    return LinkProfile(*fits.arrays, best, fits.interval, fits.solutions[best])


def make_flat_profile(model: JointModel, params: JointParameters) -> LinkProfile:
    """Return the profile of a table that excludes no power."""
    interval = -settings.MAX_PROFILE_POWER, settings.MAX_PROFILE_POWER
    return LinkProfile(np.zeros(1), np.full(1, model.compute_deviance(params)), 0, interval, params)


class _ProfileFits(NamedTuple):
    """The fits so far, by power."""

    model: JointModel
    penalty: float
    df: int
    options: SearchOptions
    solutions: dict[float, JointParameters]
    deviances: dict[float, float]

    def add_power(self, power: float, resolution: float = 0.0) -> bool:
        """Fit `power` unless a fitted one is within `resolution`. Return whether it was added."""
        nearest = min(self.solutions, key=lambda known: abs(known - power))
        if abs(nearest - power) < max(resolution, settings.PROFILE_TOLERANCE):
            return False
        model, penalty = replace(self.model, power=power), self.penalty
        if not penalty and power > 0 and model.data.n_zeros:
            # Zeros are then fitted on the link's boundary, which a small penalty approaches.
            penalty = compute_default_penalty(model.data) / 10
        start = _convert_start(self.solutions[nearest], nearest, model)
        options = replace(self.options, warm_starts=[start])
        run = fit_joint_model(model, start.n_axes, penalty, options).run
        if run.status == "converged":
            self.solutions[power] = run.params
            self.deviances[power] = model.compute_deviance(run.params)
        return run.status == "converged"

    @property
    def arrays(self) -> tuple[Array, Array]:
        powers, deviances = np.array(sorted(self.deviances.items())).T
        return powers, deviances

    @property
    def threshold(self) -> float:
        """The critical rise in deviance, scaled up for overdispersion."""
        return _CRITICAL_VALUE * max(1.0, min(self.deviances.values()) / self.df)

    def is_excluded(self, power: float) -> bool:
        excess = self.deviances[power] - min(self.deviances.values())
        is_large = self.model.data.counts.size > settings.FULL_PROFILE_SIZE
        return is_large and excess > 4 * self.threshold

    @property
    def interval(self) -> tuple[float, float]:
        return _find_interval(*self.arrays, self.threshold)


def _convert_start(params: JointParameters, power: float, model: JointModel) -> JointParameters:
    """Convert the fit at `power` to a start for `model`, keeping either t or power * t."""
    starts = [make_feasible(params, model.power)]
    if (ratio := power / model.power) > 0:
        scale = np.append(ratio, np.full(params.n_axes, np.sqrt(ratio)))
        starts.append(JointParameters(params.rows * scale, params.columns * scale))
    return min(starts, key=model.compute_deviance)


def _find_vertex(powers: Array, deviances: Array) -> float:
    """Return the minimum of the parabola through the best power and its neighbours."""
    best = int(deviances.argmin())
    if len(powers) < 3:
        return float(powers[best])
    middle = min(max(best, 1), len(powers) - 2)
    x, y = powers[middle - 1 : middle + 2], deviances[middle - 1 : middle + 2]
    slopes = np.diff(y) / np.diff(x)
    curvature = (slopes[1] - slopes[0]) / (x[2] - x[0])
    if curvature <= 0:
        return float(powers[best])
    return float(np.clip((x[0] + x[1] - slopes[0] / curvature) / 2, x[0], x[2]))


def _find_interval(powers: Array, deviances: Array, threshold: float) -> tuple[float, float]:
    """Return the outermost crossings of `threshold`; sqrt(excess) is nearly linear in the power."""
    excess = np.sqrt((deviances - deviances.min()) / threshold)
    inside = np.flatnonzero(excess <= 1).tolist()

    def find_crossing(last: int, outside: int) -> float:
        if not 0 <= outside < len(powers):
            return float(np.sign(outside - last) * settings.MAX_PROFILE_POWER)
        return float(np.interp(1, excess[[last, outside]], powers[[last, outside]]))

    return find_crossing(inside[0], inside[0] - 1), find_crossing(inside[-1], inside[-1] + 1)
