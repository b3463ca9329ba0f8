"""The unimodal model: each column's response along a gradient is a bell with its own optimum."""

from ordinate.methods.unimodal.concurrent import ConcurrentFit
from ordinate.methods.unimodal.interface import unimodal
from ordinate.methods.unimodal.result import UnimodalFit

__all__ = ["ConcurrentFit", "UnimodalFit", "unimodal"]
