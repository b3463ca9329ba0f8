"""The main job: fit the methods, judge their axes, compare them and recommend one."""

from ordinate.analysis.analyze import analyze
from ordinate.analysis.result import Analysis

__all__ = ["Analysis", "analyze"]
