"""CCA, RDA and dbRDA: axes that are linear in measured predictors, and tests of predictors."""

from ordinate.methods.constrained.dbrda import DBRDAFit, dbrda
from ordinate.methods.constrained.fitting import CCAFit, RDAFit, cca, rda
from ordinate.methods.constrained.partition import VariationPartition, partition_variation
from ordinate.methods.constrained.permanova import pairwise_permanova, permanova
from ordinate.methods.constrained.permdisp import permdisp
from ordinate.methods.constrained.result import ConstrainedFit
from ordinate.methods.constrained.selection import TermSelection, select_terms

__all__ = [
    "CCAFit",
    "ConstrainedFit",
    "DBRDAFit",
    "RDAFit",
    "TermSelection",
    "VariationPartition",
    "cca",
    "dbrda",
    "pairwise_permanova",
    "partition_variation",
    "permanova",
    "permdisp",
    "rda",
    "select_terms",
]
