"""PCA, CA and DCA: axes from the table alone, by a weighted SVD."""

from ordinate.methods.classical.ca import ca
from ordinate.methods.classical.dca import dca
from ordinate.methods.classical.eigen import SvdFit
from ordinate.methods.classical.pca import pca

__all__ = ["SvdFit", "ca", "dca", "pca"]
