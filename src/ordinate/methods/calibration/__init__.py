"""Calibration: a variable in its own units, estimated from the composition of each row."""

from ordinate.methods.calibration.fitting import calibrate
from ordinate.methods.calibration.result import Calibration

__all__ = ["Calibration", "calibrate"]
