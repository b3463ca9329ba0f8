"""The strength of association by layer."""

from typing import NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.exceptions import TableError
from ordinate.methods.rc import AssociationErrors, AssociationFit
from ordinate.plot.data.scores import check_result_type
from ordinate.plot.data.text import truncate_label


class LayerStrengths(NamedTuple):
    labels: list[str]
    estimates: Array
    intervals: Array | None  # (n_layers, 2)
    axis_title: str
    remarks: list[str]


def compute_layer_strengths(
    fit: AssociationFit, level: float, errors: AssociationErrors | None, sort: bool
) -> LayerStrengths:
    """Return the data of `plot.layer_association`."""
    check_result_type(fit, AssociationFit, "od.unidiff(layers) or od.rc(layers)")
    if (association := fit.association) is None:
        raise TableError(f"The model {fit.model} has no measure of association. Use unidiff.")
    estimates, intervals = association.to_numpy(), None
    order = np.argsort(-estimates, kind="stable") if sort else np.arange(len(estimates))
    remarks = [f"{fit.structure.title}."]
    if fit.sample_size and fit.converged:
        intervals = fit.association_intervals(level, errors)[["lower", "upper"]].to_numpy()[order]
        remarks.append(f"Lines: {100 * level:g}% confidence intervals.")
    else:
        remarks.append("Intervals need a known sample size and a converged fit.")
    remarks += ["The fit is penalized, which shrinks the association."] * bool(fit.penalty)
    is_uniform = fit.model == "uniform_association"
    title = "Log odds ratio per unit of both scores" if is_uniform else "Association (phi)"
    labels = [truncate_label(label) for label in association.index[order]]
    return LayerStrengths(labels, estimates[order], intervals, title, remarks)
