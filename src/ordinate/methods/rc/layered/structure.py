"""Each model as blocks of parameters, and the cells that it covers."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Literal, NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.joint.product_model import ProductModel, ProductTerm
from ordinate.engines.statistics.cell_sampling import factor_information
from ordinate.exceptions import TableError
from ordinate.methods.rc.layered.layout import LayerLayout

type ModelName = Literal[
    "independence",
    "symmetry",
    "quasi_symmetry",
    "uniform_association",
    "constant_association",
    "unidiff",
    "rc_homogeneous",
    "rc_heterogeneous",
]

_TITLES = {
    "unidiff": "UNIDIFF",
    "rc_homogeneous": "common scores",
    "rc_heterogeneous": "scores by layer",
}
_MAX_PARAMETERS = 6000  # the Hessian is dense


class ParameterBlocks(NamedTuple):
    """Indices into the parameters. Each block broadcasts to (layers, rows, columns[, axes])."""

    margins: tuple[Array, ...]
    strength: Array | None = None
    pattern: Array | None = None
    row_scores: Array | None = None
    column_scores: Array | None = None

    @property
    def size(self) -> int:
        return 1 + max(
            int(block.max()) for block in (*self.margins, *self[1:]) if block is not None
        )


@dataclass(frozen=True, eq=False)
class ModelStructure:
    """A model of `layout`. Masks have the shape of its counts."""

    layout: LayerLayout
    name: ModelName
    has_diagonal: bool = False
    n_axes: int = 0
    fixed_scores: tuple[Array, Array] | None = None  # of uniform association

    @property
    def title(self) -> str:
        title = _TITLES.get(
            self.name, self.name.replace("quasi_", "quasi-").replace("_", " ").capitalize()
        )
        if self.n_axes:
            title = f"RC({self.n_axes})" + f" with {title}" * self.layout.is_layered
        return title + " (fitted diagonal)" * self.has_diagonal

    @cached_property
    def blocks(self) -> ParameterBlocks:
        (layers, rows, columns), size = self.layout.counts.shape, 0

        def allocate(*shape: int) -> Array:
            nonlocal size
            if (size := size + prod(shape)) > _MAX_PARAMETERS:
                raise TableError(
                    f"The model {self.name} has over {_MAX_PARAMETERS:,} parameters. "
                    "Merge classes, or use fewer layers."
                )
            return np.arange(size - prod(shape), size).reshape(shape)

        def allocate_pairs(count: int) -> Array:
            classes = np.argsort(self.layout.find_partners(f"model={self.name!r}", is_square=True))
            low, high = (f.outer(np.arange(rows), classes) for f in (np.minimum, np.maximum))
            return allocate(count, rows * (rows + 1) // 2)[:, high * (high + 1) // 2 + low]

        if self.name == "symmetry":
            return ParameterBlocks((allocate_pairs(layers),))
        margins = allocate(layers, rows, 1), allocate(layers, 1, columns)
        match self.name:
            case "independence":
                return ParameterBlocks(margins)
            case "quasi_symmetry":
                return ParameterBlocks(margins, pattern=allocate_pairs(1))
            case "uniform_association":
                return ParameterBlocks(margins, allocate(layers, 1, 1))
            case "constant_association":
                return ParameterBlocks(margins, pattern=allocate(1, rows, columns))
            case "unidiff":
                return ParameterBlocks(margins, allocate(layers, 1, 1), allocate(1, rows, columns))
        sets = 1 if self.name == "rc_homogeneous" else layers
        return ParameterBlocks(
            margins,
            allocate(layers, 1, 1, self.n_axes) if self.name == "rc_homogeneous" else None,
            row_scores=allocate(sets, rows, 1, self.n_axes),
            column_scores=allocate(sets, 1, columns, self.n_axes),
        )

    @cached_property
    def modelled(self) -> Array:
        """The cells that count towards the df: not those of a class that their layer lacks."""
        return (self.layout.expected > 0) | (self.name == "symmetry")

    @cached_property
    def diagonal(self) -> Array:
        """The cells with a parameter of their own."""
        if not self.has_diagonal:
            return np.zeros_like(self.modelled)
        partners = self.layout.find_partners("A fitted diagonal")
        return np.asarray(
            self.modelled & (partners[:, None] == np.arange(len(self.layout.columns)))
        )

    @cached_property
    def observed(self) -> Array:
        """The cells in the likelihood. A parameter with no counts fits its cells as exactly 0."""
        if not (cells := self.find_observed_cells(self.layout.counts)).any(axis=(1, 2)).all():
            raise TableError(
                "Every count of a table is on the diagonal, so nothing is left to fit."
            )
        return cells

    def find_observed_cells(self, counts: Array) -> Array:
        cells = self.modelled & ~self.diagonal
        counts = (counts * cells).ravel()
        for block in (*self.blocks.margins, self.blocks.pattern):
            if block is not None:
                indices = np.broadcast_to(block, cells.shape)
                cells = cells & (np.bincount(indices.ravel(), counts)[indices] > 0)
        return np.asarray(cells)

    @cached_property
    def predicted(self) -> Array:
        """The cells of the engine's model: `observed`, and the diagonal where it extends there."""
        if self.blocks.pattern is not None or self.name == "symmetry":
            return self.observed
        has_margins = self.observed.any(2, keepdims=True) & self.observed.any(1, keepdims=True)
        return np.asarray(self.observed | (self.diagonal & has_margins))

    @cached_property
    def n_parameters(self) -> int:
        """The rank of the model at a generic point, with no allowance for zeros."""
        params = np.random.default_rng(0).standard_normal(self.blocks.size)
        model = self._build_model(self.modelled & ~self.diagonal)
        jacobian = model.compute_jacobian(params)
        rank = len(factor_information((jacobian.T @ jacobian).toarray()).pivots)
        return rank + int(self.diagonal.sum())

    @cached_property
    def model(self) -> ProductModel:
        """The unpenalized model of the `predicted` cells."""
        return self._build_model(self.predicted)

    def _build_model(self, cells: Array) -> ProductModel:
        def make_term(*factors: Array | None, scale: Array | None = None) -> ProductTerm:
            indices = [np.broadcast_to(f, cells.shape)[cells] for f in factors if f is not None]
            return ProductTerm(np.array(indices), scale)

        terms = [make_term(margin) for margin in self.blocks.margins]
        if self.n_axes:
            terms += [
                make_term(*(block[..., axis] for block in self.blocks[1:] if block is not None))
                for axis in range(self.n_axes)
            ]
        elif self.fixed_scores is not None:
            products = np.outer(*(scores - scores.mean() for scores in self.fixed_scores))
            scale = np.broadcast_to(products, cells.shape)[cells]
            terms.append(make_term(self.blocks.strength, scale=scale))
        elif self.blocks.pattern is not None:
            terms.append(make_term(self.blocks.strength, self.blocks.pattern))
        observed = self.observed[cells]
        return ProductModel(
            self.layout.counts[cells] * observed, observed, tuple(terms), np.zeros(self.blocks.size)
        )
