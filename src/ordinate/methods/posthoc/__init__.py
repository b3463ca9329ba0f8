"""Relate any fit to measured variables, or to another fit."""

from ordinate.methods.posthoc.averages import weighted_averages
from ordinate.methods.posthoc.envfit import EnvFit, envfit
from ordinate.methods.posthoc.procrustes import Procrustes, procrustes

__all__ = ["EnvFit", "Procrustes", "envfit", "procrustes", "weighted_averages"]
