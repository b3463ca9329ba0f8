"""Estimate a table's latent structure, and classify the axes of ordinations against it.

`subset` selects the rows and columns to fit. `structure` decides by held-out prediction, and
`contingency` handles cross-classifications. `axis_classification` then explains each axis.
"""

from ordinate.diagnosis.diagnose import diagnose
from ordinate.diagnosis.result import Diagnosis

__all__ = ["Diagnosis", "diagnose"]
