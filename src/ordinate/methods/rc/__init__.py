"""Goodman's RC(M) model, its family of links, and models of square and layered tables."""

from ordinate.methods.rc.comparisons import association_table, link_table
from ordinate.methods.rc.fitting import rc
from ordinate.methods.rc.layered.fitting import loglinear, unidiff
from ordinate.methods.rc.layered.result import AssociationErrors, AssociationFit
from ordinate.methods.rc.result import RCFit
from ordinate.methods.rc.standard_errors import RCStandardErrors

__all__ = [
    "AssociationErrors",
    "AssociationFit",
    "RCFit",
    "RCStandardErrors",
    "association_table",
    "link_table",
    "loglinear",
    "rc",
    "unidiff",
]
