"""Find the gradients hidden in a table of counts, and learn which axes are real."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names load on first use, so that `ordinate --help` need not wait for pandas.
_SUBMODULES = ("datasets", "plot", "simulate", "theory")
_EXPORTS = {
    "exceptions": ("OrdinateWarning", "TableError"),
    "data": ("Table", "as_table"),
    "io": ("read_layers", "read_metadata", "read_table", "write_table"),
    "methods.classical": ("ca", "dca", "pca"),
    "methods.constrained": (
        "cca",
        "dbrda",
        "pairwise_permanova",
        "partition_variation",
        "permanova",
        "permdisp",
        "rda",
        "select_terms",
    ),
    "methods.posthoc": ("envfit", "procrustes", "weighted_averages"),
    "methods.posthoc.ellipses": ("confidence_ellipses",),
    "methods.rc": ("association_table", "link_table", "loglinear", "rc", "unidiff"),
    "methods.unimodal": ("unimodal",),
    "methods.calibration": ("Calibration", "calibrate"),
    "methods.distance": ("compute_distances", "nmds", "pcoa", "rarefy"),
    "data.distance_matrix": ("DistanceMatrix", "as_distances"),
    "io.distances": ("read_distances",),
    "results.external": ("read_ordination", "write_ordination"),
    "methods.persistence": ("load_fit", "save_fit"),
    "diagnosis": ("Diagnosis", "diagnose"),
    "report": ("write_report",),
    "analysis": ("Analysis", "analyze"),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

if TYPE_CHECKING:
    from ordinate import datasets as datasets
    from ordinate import plot as plot
    from ordinate import simulate as simulate
    from ordinate import theory as theory
    from ordinate.analysis import Analysis as Analysis
    from ordinate.analysis.analyze import analyze as analyze
    from ordinate.data import Table as Table
    from ordinate.data import as_table as as_table
    from ordinate.data.distance_matrix import DistanceMatrix as DistanceMatrix
    from ordinate.data.distance_matrix import as_distances as as_distances
    from ordinate.diagnosis import Diagnosis as Diagnosis
    from ordinate.diagnosis.diagnose import diagnose as diagnose
    from ordinate.exceptions import OrdinateWarning as OrdinateWarning
    from ordinate.exceptions import TableError as TableError
    from ordinate.io import read_layers as read_layers
    from ordinate.io import read_metadata as read_metadata
    from ordinate.io import read_table as read_table
    from ordinate.io import write_table as write_table
    from ordinate.io.distances import read_distances as read_distances
    from ordinate.methods.calibration import Calibration as Calibration
    from ordinate.methods.calibration import calibrate as calibrate
    from ordinate.methods.classical.ca import ca as ca
    from ordinate.methods.classical.dca import dca as dca
    from ordinate.methods.classical.pca import pca as pca
    from ordinate.methods.constrained import cca as cca
    from ordinate.methods.constrained import dbrda as dbrda
    from ordinate.methods.constrained import pairwise_permanova as pairwise_permanova
    from ordinate.methods.constrained import partition_variation as partition_variation
    from ordinate.methods.constrained import permanova as permanova
    from ordinate.methods.constrained import permdisp as permdisp
    from ordinate.methods.constrained import rda as rda
    from ordinate.methods.constrained import select_terms as select_terms
    from ordinate.methods.distance import compute_distances as compute_distances
    from ordinate.methods.distance import nmds as nmds
    from ordinate.methods.distance import pcoa as pcoa
    from ordinate.methods.distance import rarefy as rarefy
    from ordinate.methods.persistence import load_fit as load_fit
    from ordinate.methods.persistence import save_fit as save_fit
    from ordinate.methods.posthoc import weighted_averages as weighted_averages
    from ordinate.methods.posthoc.ellipses import confidence_ellipses as confidence_ellipses
    from ordinate.methods.posthoc.envfit import envfit as envfit
    from ordinate.methods.posthoc.procrustes import procrustes as procrustes
    from ordinate.methods.rc import association_table as association_table
    from ordinate.methods.rc import link_table as link_table
    from ordinate.methods.rc import loglinear as loglinear
    from ordinate.methods.rc import rc as rc
    from ordinate.methods.rc import unidiff as unidiff
    from ordinate.methods.unimodal import unimodal as unimodal
    from ordinate.report import write_report as write_report
    from ordinate.results.external import read_ordination as read_ordination
    from ordinate.results.external import write_ordination as write_ordination
else:
    __all__ = [*_SUBMODULES, *_MODULE_OF]

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return import_module(f"ordinate.{name}")
        if name in _MODULE_OF:
            return getattr(import_module(f"ordinate.{_MODULE_OF[name]}"), name)
        raise AttributeError(f"module 'ordinate' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted([*__all__, "__version__"])
