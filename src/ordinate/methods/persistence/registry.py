"""The types that a saved fit may hold, by the names that they have in files.

Released names and stored fields are permanent. When a class changes, give a new field a default,
or map the stored fields with `renamed`, or with `export` and `rebuild`. The files in
tests/data/saved_fits check this.
"""

import numpy as np

from ordinate._typing import Array
from ordinate.data.cells import CellStatistics
from ordinate.data.distance_matrix import DistanceMatrix, DistanceRecipe
from ordinate.data.survey import SurveyRecords
from ordinate.data.table import Table
from ordinate.engines.calibration.analogues import AnalogueModel, ReferenceRows
from ordinate.engines.calibration.averaging import AveragingModel
from ordinate.engines.calibration.domain import TrainingDomain
from ordinate.engines.calibration.ensemble import Ensemble
from ordinate.engines.calibration.kernel import KernelModel
from ordinate.engines.calibration.unimodal import UnimodalModel
from ordinate.engines.joint.damped_newton import NewtonResult
from ordinate.engines.joint.model import JointParameters
from ordinate.engines.joint.profile import LinkProfile
from ordinate.engines.joint.scores import AssociationAxes
from ordinate.engines.joint.search import SearchResult
from ordinate.engines.linalg.centred import CentredOperator
from ordinate.engines.linalg.regression import Regression
from ordinate.engines.linalg.spaces import Axes, EuclideanSpace, ProfileSpace
from ordinate.engines.marginal.column_prior import ColumnPrior
from ordinate.engines.marginal.estimate import MarginalEstimate
from ordinate.engines.marginal.latent_prior import KnownPositions, StandardNormalPrior
from ordinate.engines.marginal.model import ModelData
from ordinate.engines.marginal.parameters import ParameterLayout, ResponseParameters
from ordinate.engines.marginal.posterior import RowPosterior
from ordinate.engines.marginal.regression_prior import PositionModel, RegressionPrior
from ordinate.engines.quasi.projection import RowProjector
from ordinate.families.ordinal import Ordinal
from ordinate.families.tweedie import Tweedie
from ordinate.formula.bases import PolynomialBasis, SplineBasis
from ordinate.formula.design_matrix import DesignMatrix, FormulaEncoder
from ordinate.formula.parser import Formula
from ordinate.formula.syntax import Node
from ordinate.io.formats.ordination import OrdinationContents
from ordinate.methods.calibration import Calibration
from ordinate.methods.calibration.predictor import Predictor
from ordinate.methods.classical.ca import CAFit
from ordinate.methods.classical.dca import DCAFit
from ordinate.methods.classical.pca import PCAFit
from ordinate.methods.classical.unconstrained import SupplementaryPoints
from ordinate.methods.constrained.dbrda import DBRDAFit, TableDBRDAFit
from ordinate.methods.constrained.design import ConstrainedDesign
from ordinate.methods.constrained.fitting import CCAFit, RDAFit
from ordinate.methods.distance.nmds import NMDSFit, TableNMDSFit
from ordinate.methods.distance.pcoa import PCoAFit, TablePCoAFit
from ordinate.methods.persistence.stored_type import Fields, StoredType
from ordinate.methods.rc.layered.layout import LayerLayout
from ordinate.methods.rc.layered.result import AssociationFit
from ordinate.methods.rc.layered.structure import ModelStructure
from ordinate.methods.rc.layout import RCLayout, RCMargins
from ordinate.methods.rc.result import RCFit
from ordinate.methods.unimodal.concurrent import ConcurrentFit
from ordinate.methods.unimodal.design import EncodedTerms, Groups, StudyDesign
from ordinate.methods.unimodal.inputs import CellArguments, CellScale
from ordinate.methods.unimodal.projection import CellSummary
from ordinate.methods.unimodal.result import UnimodalFit
from ordinate.methods.unimodal.robust import RobustFit
from ordinate.results.external import ExternalOrdination


def _export_responses(parameters: ResponseParameters) -> Fields:
    """Store named blocks, so that files do not depend on their offsets."""
    names = "intercepts", "slopes", "curvatures", "covariate_effects", "nuisance", "row_effect_sd"
    blocks = {name: getattr(parameters, name) for name in names}
    return blocks | {"has_nuisance": parameters.layout.nuisance_count > 0}


def _rebuild_responses(
    *, has_nuisance: bool, row_effect_sd: float | None, intercepts: Array, **blocks: Array
) -> ResponseParameters:
    layout = ParameterLayout(
        blocks["slopes"].shape[1],
        len(blocks["nuisance"]) * has_nuisance,
        blocks["covariate_effects"].shape[1],
    )
    result = ResponseParameters(np.zeros((len(intercepts), layout.size)), layout, row_effect_sd)
    result.intercepts[:] = intercepts
    for name in ("slopes", "curvatures", "covariate_effects", "nuisance"):
        getattr(result, name)[:] = blocks[name]
    return result


_CONSTRAINED = "adjusted_r2", "_axis_coefficients", "_standard_lc_scores"
_DBRDA = *_CONSTRAINED, "total_inertia"
_MEASURES = "log_likelihood", "pearson", "dissimilarity", "p_value"
_UNIMODAL = "deviance", "deviance_explained", "cell_summary"

STORED_TYPES = {
    # Fits
    "pca": StoredType(PCAFit, cached=("_row_inertia",)),
    "ca": StoredType(CAFit, cached=("_row_inertia",)),
    "dca": StoredType(DCAFit),
    "cca": StoredType(CCAFit, ("metadata",), cached=(*_CONSTRAINED, "_condition_slopes")),
    "rda": StoredType(RDAFit, ("metadata",), cached=(*_CONSTRAINED, "_condition_slopes")),
    "dbrda": StoredType(DBRDAFit, ("metadata",), cached=_DBRDA),
    "table_dbrda": StoredType(TableDBRDAFit, ("metadata",), cached=(*_DBRDA, "_column_points")),
    "pcoa": StoredType(PCoAFit),
    "table_pcoa": StoredType(TablePCoAFit, cached=("_column_points",)),
    "nmds": StoredType(NMDSFit),
    "table_nmds": StoredType(TableNMDSFit, cached=("_column_points",)),
    "rc": StoredType(RCFit, cached=(*_MEASURES, "null_deviance", "sample_size")),
    "association": StoredType(AssociationFit, cached=(*_MEASURES, "_quantities")),
    "unimodal": StoredType(UnimodalFit, cached=_UNIMODAL),
    "robust": StoredType(RobustFit, cached=_UNIMODAL),
    "concurrent": StoredType(ConcurrentFit, cached=(*_UNIMODAL, "_lc_scores")),
    "external": StoredType(ExternalOrdination),
    "calibration": StoredType(Calibration),
    # Inputs
    "table": StoredType(
        Table,
        private=("values", "row_metadata", "column_metadata", "records"),
        transient=("source",),
        cached=("statistics",),
    ),
    "cell_statistics": StoredType(CellStatistics),
    "survey_records": StoredType(SurveyRecords),
    "ordination_contents": StoredType(OrdinationContents),
    "distances": StoredType(DistanceMatrix, private=("condensed",), transient=("source",)),
    "distance_recipe": StoredType(DistanceRecipe),
    # Formulas
    "formula": StoredType(Formula),
    "formula_node": StoredType(Node),
    "formula_encoder": StoredType(FormulaEncoder),
    "polynomial_basis": StoredType(PolynomialBasis),
    "spline_basis": StoredType(SplineBasis),
    "design_matrix": StoredType(DesignMatrix, private=("values",)),
    # Eigenanalysis
    "axes": StoredType(Axes),
    "profile_space": StoredType(ProfileSpace),
    "euclidean_space": StoredType(EuclideanSpace),
    "centred_matrix": StoredType(CentredOperator, private=("matrix",)),
    "supplementary_points": StoredType(SupplementaryPoints),
    "constrained_design": StoredType(ConstrainedDesign, cached=("regression",)),
    "regression": StoredType(Regression, private=("basis",)),
    # RC models
    "rc_layout": StoredType(RCLayout, cached=("margins",)),
    "rc_margins": StoredType(RCMargins),
    "rc_axes": StoredType(AssociationAxes),
    "rc_parameters": StoredType(JointParameters),
    "rc_estimate": StoredType(SearchResult),
    "rc_run": StoredType(NewtonResult),
    "layer_layout": StoredType(LayerLayout, cached=("sample_size",)),
    "layer_model": StoredType(ModelStructure, cached=("modelled", "n_parameters")),
    "link_profile": StoredType(LinkProfile),
    # The unimodal model
    "model_data": StoredType(ModelData, ("values", "covariates"), cached=("nonzero_count",)),
    "cell_summary": StoredType(CellSummary),
    "cell_scale": StoredType(CellScale),
    "cell_arguments": StoredType(CellArguments),
    "ordinal_family": StoredType(Ordinal),
    "tweedie_family": StoredType(Tweedie),
    "marginal_estimate": StoredType(MarginalEstimate),
    "responses": StoredType(
        ResponseParameters, export=_export_responses, rebuild=_rebuild_responses
    ),
    "column_prior": StoredType(ColumnPrior),
    "row_posterior": StoredType(RowPosterior),
    "standard_normal_prior": StoredType(StandardNormalPrior),
    "regression_prior": StoredType(RegressionPrior, private=("design", "groups")),
    "known_positions": StoredType(KnownPositions),
    "row_projector": StoredType(RowProjector),
    "position_model": StoredType(PositionModel),
    "study_design": StoredType(StudyDesign, private=("metadata",)),
    "encoded_terms": StoredType(EncodedTerms, private=("values",)),
    "groups": StoredType(Groups, private=("indices",)),
    # Calibration
    "predictor": StoredType(Predictor),
    "ensemble": StoredType(Ensemble),
    "training_domain": StoredType(TrainingDomain),
    "reference_rows": StoredType(ReferenceRows),
    "averaging_model": StoredType(AveragingModel),
    "analogue_model": StoredType(AnalogueModel),
    "kernel_model": StoredType(KernelModel),
    "unimodal_model": StoredType(UnimodalModel),
}
