"""Lynn and McCulloch's advice on when CA and PCA find a gradient, applied to one table."""

from collections.abc import Mapping

from ordinate.analysis.comparison import Candidate, compute_agreement
from ordinate.diagnosis.estimate import StructureEstimate
from ordinate.methods.unimodal import UnimodalFit
from ordinate.parallel.chunks import to_dense

MIN_OPTIMA_SD = 0.5  # in tolerances; the paper's designs have 0.3 and 0.9
MIN_AGREEMENT = 0.8


def format_advice(
    estimate: StructureEstimate, candidates: Mapping[str, Candidate], method: str
) -> str:
    dimensions = estimate.dimensions
    if has_only_uneven_totals(estimate):
        return (
            "Uneven totals may be uneven sampling depth, or a gradient along which most columns "
            "rise together, or whose optima are clustered at one place. Neither CA nor PCA can be "
            "trusted to find such a gradient."
        )
    if dimensions.basis == "nested":
        return (
            "The table is nested: poor rows hold a subset of what richer ones hold. The gradient "
            "is one of richness, and very uneven sampling depth would look the same."
        )
    if estimate.model is None or method != "unimodal" or dimensions.structure != "gradients":
        return ""
    if _compute_optima_sd(estimate.model) < MIN_OPTIMA_SD and dimensions.n_gradients == 1:
        return (
            "The optima are clustered: most columns peak at about the same place. Neither CA nor "
            "PCA can be trusted then, since both tend to fold the two ends together."
        )
    agreement = max(compute_agreement(candidates[k], candidates[method]) for k in ("ca", "pca"))
    return "Neither CA nor PCA can be trusted here: both put the rows out of order." * (
        agreement < MIN_AGREEMENT and dimensions.n_gradients == 1
    )


def has_only_uneven_totals(estimate: StructureEstimate) -> bool:
    """Whether there is no gradient, but row totals vary more than independent columns explain."""
    if estimate.model is None or estimate.dimensions.n_gradients or estimate.options.covariates:
        return False
    cells = to_dense(estimate.subset.table.values)
    return bool(cells.sum(axis=1).var() > 2 * cells.var(axis=0).sum())


def _compute_optima_sd(model: UnimodalFit) -> float:
    """In tolerances, along the first gradient."""
    low, high = model.optima["axis1"].quantile([0.16, 0.84])
    return float((high - low) / 2 / model.tolerances["axis1"].median())
