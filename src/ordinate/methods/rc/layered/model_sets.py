"""The named models that `association_table` compares."""

from collections.abc import Mapping, Sequence
from typing import Any

from ordinate._formatting import format_list
from ordinate._validation import check_choice, check_integer
from ordinate.data import TableLike
from ordinate.engines.joint.settings import MAX_ITERATIONS
from ordinate.exceptions import TableError
from ordinate.methods.rc.arguments import parse_penalty, parse_search_options, parse_weights
from ordinate.methods.rc.layered.fitting import fit_layered_model, make_fixed_scores
from ordinate.methods.rc.layered.layout import Layers, build_layer_layout
from ordinate.methods.rc.layered.result import AssociationFit
from ordinate.methods.rc.layered.structure import ModelName, ModelStructure

# Each name's model, and whether it always has a fitted diagonal.
_SQUARE_MODELS: dict[str, tuple[ModelName, bool]] = {
    "independence": ("independence", False),
    "quasi_independence": ("independence", True),
    "symmetry": ("symmetry", False),
    "quasi_symmetry": ("quasi_symmetry", False),
    "uniform_association": ("uniform_association", False),
    "quasi_uniform_association": ("uniform_association", True),
    "rc": ("rc_heterogeneous", False),
    "quasi_rc": ("rc_heterogeneous", True),
}
_LAYERED_MODELS: dict[str, tuple[ModelName, bool]] = {
    "independence": ("independence", False),
    "constant_association": ("constant_association", False),
    "unidiff": ("unidiff", False),
    "rc_homogeneous": ("rc_homogeneous", False),
    "rc_heterogeneous": ("rc_heterogeneous", False),
}
_DEFAULTS: dict[str, Any] = {
    "diagonal": False,
    "weights": "marginal",
    "penalty": "auto",
    "starts": None,
    "max_iterations": MAX_ITERATIONS,
    "seed": 0,
}


def fit_named_models(
    data: TableLike | Layers, models: Sequence[str] | None, n_axes: int, options: Mapping[str, Any]
) -> dict[str, AssociationFit]:
    """Return the fits by name. An RC model has one for each number of axes, as "rc(2)"."""
    check_integer("n_axes", n_axes, 0)
    if unknown := [f"{name}=" for name in options if name not in _DEFAULTS]:
        raise TableError(f"{format_list(unknown)} cannot be used with models= or layers. Omit it.")
    options = _DEFAULTS | dict(options)
    search = parse_search_options(options["starts"], options["max_iterations"], options["seed"])
    layout, fits = build_layer_layout(data, parse_weights(options["weights"])), {}
    available = _SQUARE_MODELS | (_LAYERED_MODELS if layout.is_layered else {})
    if models is None or models == "square":
        models = list(_SQUARE_MODELS if models else _LAYERED_MODELS)
    for label in [models] if isinstance(models, str) else models:
        check_choice("models", label, available)
        name, has_diagonal = available[label]
        scores = make_fixed_scores(layout, None) if name == "uniform_association" else None
        max_axes = min(n_axes, len(layout.rows) - 1, len(layout.columns) - 1)
        for count in range(1, max_axes + 1) if name.startswith("rc") else [0]:
            structure = ModelStructure(
                layout, name, has_diagonal or options["diagonal"], count, scores
            )
            penalty = parse_penalty(options["penalty"]) if count or name == "unidiff" else 0.0
            fits[label + f"({count})" * bool(count)] = fit_layered_model(structure, penalty, search)
    if not fits:
        raise TableError(f"`models` must name at least one model; got {models!r}.")
    return fits
