"""The formula language: a formula and metadata in, a labelled design matrix out."""

from ordinate.formula.design_matrix import DesignMatrix, build_design_matrix
from ordinate.formula.parser import format_term

__all__ = ["DesignMatrix", "build_design_matrix", "format_term"]
