"""Tables whose truth is known: species along gradients, and binned bivariate distributions."""

from ordinate.simulate.binning import bivariate
from ordinate.simulate.community import coenocline
from ordinate.simulate.result import Coenocline

__all__ = ["Coenocline", "bivariate", "coenocline"]
