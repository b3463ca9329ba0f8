"""The held-out gain of one model over another, and its test."""

from typing import NamedTuple

from scipy import special

from ordinate.engines.quasi import settings

_CRITICAL_VALUE = float(special.ndtri(1 - settings.SIGNIFICANCE))


class Gain(NamedTuple):
    """The fall in held-out deviance, as a proportion of that of the smaller model."""

    estimate: float
    sampling_error: float
    min_error: float = settings.MIN_STANDARD_ERROR

    @property
    def standard_error(self) -> float:
        return max(self.sampling_error, self.min_error)

    @property
    def p_value(self) -> float:
        return float(special.ndtr(-self.estimate / self.standard_error))

    @property
    def interval(self) -> tuple[float, float]:
        """The 90% interval, which lies above 0 exactly if the gain is significant."""
        half_width = _CRITICAL_VALUE * self.standard_error
        return self.estimate - half_width, self.estimate + half_width

    @property
    def margin(self) -> float:
        """The distance above the threshold of significance, in sampling errors."""
        return self.interval[0] / self.sampling_error


class GradientTest(NamedTuple):
    """The evidence for one more gradient. It is counted if any of its `gains` is significant."""

    gains: tuple[Gain, ...]  # of a refit, and of a factor, which understates a gradient
    is_bend: bool = False  # a significant refit was left out, since it only bends the others

    @property
    def gain(self) -> Gain:
        """The gain that decides: the first that is significant, or else the nearest to it."""
        significant = (gain for gain in self.gains if gain.margin > 0)
        return next(significant, min(self.gains, key=lambda gain: gain.p_value))

    @property
    def margin(self) -> float:
        """The distance of the decision from its threshold, in sampling errors."""
        return max(gain.margin for gain in self.gains)

    @property
    def is_unanimous(self) -> bool:
        """Whether the refit alone would decide in the same way."""
        return not self.is_bend and (self.gains[0].margin > 0) == self.is_counted

    @property
    def is_counted(self) -> bool:
        return self.margin > 0
