"""Held-out prediction of cells, which decides between latent spaces."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np

from ordinate._typing import Array
from ordinate.engines.quasi import fitting, settings
from ordinate.engines.quasi.gain import Gain, GradientTest
from ordinate.engines.quasi.likelihoods import WorkingModel
from ordinate.engines.quasi.residuals import compute_replication, fit_factor, smooth_responses
from ordinate.engines.statistics.regression import make_smooth_basis, regress_columns


class Shape(NamedTuple):
    """A latent space. `size` is the number of gradients or of classes.

    "smoothed" gradients have responses of any shape, and "shrunk" ones are those, averaged with
    one gradient less. A "factor" has its last gradient in the residuals of the others.
    """

    kind: Literal["gradients", "smoothed", "shrunk", "factor", "cycle", "classes"]
    size: int


class _Repeat:
    """One batch of masks, and the models that have been fitted to it."""

    def __init__(self, values: Array, masks: Array, covariates: Array) -> None:
        is_binary = not covariates.size and bool(np.isin(values, (0, 1)).all())
        is_binary &= bool(values.mean() > settings.SPARSE_DENSITY)
        self.null = fitting.fit_null_model(values, masks, covariates, is_binary)
        self.models = {Shape("gradients", 0): self.null}
        self.deviances: dict[Shape, Array] = {}
        self._smoothed: dict[int, Array] = {}

    def get_model(self, shape: Shape) -> WorkingModel:
        if shape not in self.models:
            smaller = shape.size - 1 if shape.kind == "gradients" else 1
            start = self.get_model(Shape("gradients", smaller))
            if shape.kind == "gradients":
                self.models[shape] = fitting.add_gradient(start, self.null)
            elif shape.kind == "cycle":
                self.models[shape] = fitting.fit_cycle(start, self.null)
            else:
                self.models[shape] = fitting.fit_classes(start, self._ca_axes, shape.size)
        return self.models[shape]

    def get_deviance(self, shape: Shape) -> Array:
        """Return each cell's deviance under the mask that holds it out, or 0; of shape (n, m)."""
        if shape not in self.deviances:
            cells = self.null.compute_deviance(self._predict_cells(shape)) * (1 - self.null.masks)
            self.deviances[shape] = cells.sum(axis=0, dtype=float)
        return self.deviances[shape]

    def _predict_cells(self, shape: Shape) -> Array:
        if shape.kind == "factor":
            return fit_factor(self.get_model(Shape("gradients", shape.size - 1)))[1]
        if shape.kind == "smoothed":
            return self._get_smoothed(shape.size)
        if shape.kind == "shrunk":  # in a small table the errors of a new gradient hide its gain
            weight = min(settings.SHRINKAGE_CELLS / self.null.values.size, settings.MAX_SHRINKAGE)
            fewer, more = map(self._get_smoothed, (shape.size - 1, shape.size))
            return np.asarray(weight * fewer + (1 - weight) * more)
        return self.get_model(shape).predict_cells()

    def _get_smoothed(self, dimension: int) -> Array:
        if dimension not in self._smoothed:
            model = self.get_model(Shape("gradients", dimension))
            self._smoothed[dimension] = smooth_responses(model)
        return self._smoothed[dimension]

    @cached_property
    def _ca_axes(self) -> Array:
        line = self.get_model(Shape("gradients", 1))
        return fitting.compute_ca_starts(line, self.null, settings.MAX_CLASS_COUNT - 1)


class CrossValidation:
    """Fits of one table under masks, each made when it is first needed.

    Parameters
    ----------
    values : array of shape (n, m)
        From `make_working_values`, in canonical order.
    units : array of shape (n,)
        Integer codes from 0. Rows of one unit hold out the same columns, and count as one.
    covariates : array of shape (n, q)
    """

    def __init__(self, values: Array, units: Array, covariates: Array) -> None:
        self.values, self.units, self.covariates = values, units, covariates.astype(np.float32)
        self._rng = np.random.default_rng(0)
        self.is_first_half = self._rng.permutation(values.shape[1]) % 2 == 0
        self._masks = self._generate_masks()
        self._repeats = [_Repeat(values, next(self._masks), self.covariates)]
        self._full_models: dict[Shape, WorkingModel] = {}

    @property
    def null_model(self) -> WorkingModel:
        """The fits without a gradient, under the first masks."""
        return self._repeats[0].null

    def get_full_model(self, shape: Shape) -> WorkingModel:
        """Return the fit to all cells, as a batch of one."""
        if shape not in self._full_models:
            self._full_models[shape] = fitting.fit_all_cells(self._repeats[0].get_model(shape))
        return self._full_models[shape]

    def get_positions(self, shape: Shape) -> Array:
        if shape.kind != "factor":
            return np.asarray(self.get_full_model(shape).positions[0], float)
        model = self.get_full_model(Shape("gradients", shape.size - 1))
        return np.hstack([model.positions[0], fit_factor(model)[0][0]], dtype=float)

    def compute_gain(self, smaller: Shape, larger: Shape) -> Gain:
        return self._repeat_until_clear(partial(self._compare_shapes, smaller, larger))

    def compute_deviance(self, shape: Shape, repeat_count: int = 1) -> Array:
        """Return the held-out deviance of each cell, averaged over the first repeats."""
        repeats = self._repeats[:repeat_count]
        return np.asarray(np.mean([repeat.get_deviance(shape) for repeat in repeats], axis=0))

    def summarize_gain(self, before: Array, after: Array) -> Gain:
        """Weight columns by precision. The variance is the mean of those over units and columns."""
        weights = self.null_model.precisions.mean(axis=0)
        differences = (before - after) * weights / ((before * weights).sum() + 1e-9)
        sums = differences.sum(axis=0), np.bincount(self.units, differences.sum(axis=1))
        variance = sum(len(part) ** 2 * part.var() / max(len(part) - 1, 1) for part in sums) / 2
        # In a tiny table, refitting alone shifts every prediction a little, and all in one way.
        floor = settings.MIN_CELL_ERROR**2 / differences.size**2
        return Gain(float(differences.sum()), float(max(variance, floor) ** 0.5))

    def test_gradients(self, max_dimension: int = settings.MAX_DIMENSION) -> Iterator[GradientTest]:
        """Yield the evidence for 1, 2, ... gradients, up to the first that is not counted."""
        for dimension in range(1, max_dimension + 1):
            yield (test := self._repeat_until_clear(partial(self._test_gradient, dimension)))
            if not test.is_counted:
                return

    def compute_replication(self, earlier_count: int, axis_count: int = 1) -> float:
        """Return how well `axis_count` axes beyond the earlier gradients replicate, from 0 to 1."""
        model = self.get_full_model(Shape("gradients", earlier_count))
        return compute_replication(model, self.is_first_half, axis_count)

    def fit_halves(self, dimension: int) -> Array:
        """Return positions (2, n, `dimension`) from each half of the columns alone."""
        halves = np.array([self.is_first_half, ~self.is_first_half], np.float32)
        masks = halves[:, None].repeat(len(self.values), axis=1)
        model = _Repeat(self.values, masks, self.covariates).get_model(
            Shape("gradients", dimension)
        )
        return np.asarray(model.positions, float)

    def _repeat_until_clear[T: (Gain, GradientTest)](self, decide: Callable[[int], T]) -> T:
        """Return `decide(repeat_count)`, with more masks while the decision is close."""
        limit = np.clip(settings.REPEAT_CELLS // self.values.size, *settings.REPEAT_RANGE)
        for count in range(1, limit + 1):
            if count > len(self._repeats):
                self._repeats.append(_Repeat(self.values, next(self._masks), self.covariates))
            is_clear = abs((result := decide(count)).margin) * count**0.5 > settings.CLEAR_MARGIN
            if is_clear and (count > 1 or self.values.size >= settings.SINGLE_REPEAT_CELLS):
                break
        return result

    def _compare_shapes(self, smaller: Shape, larger: Shape, repeat_count: int) -> Gain:
        before, after = (self.compute_deviance(shape, repeat_count) for shape in (smaller, larger))
        return self.summarize_gain(before, after)

    def _test_gradient(self, dimension: int, repeat_count: int) -> GradientTest:
        smaller = Shape("gradients", dimension - 1)
        remaining = 1 - self._compare_shapes(Shape("gradients", 0), smaller, repeat_count).estimate
        deviances = np.array([1, 1 / max(remaining, 1e-9) - 1])  # left and explained

        def compare(before: Shape, after: Shape, min_errors: tuple[float, float]) -> Gain:
            gain = self._compare_shapes(before, after, repeat_count)
            return gain._replace(min_error=float(max(deviances * min_errors)))

        factor = compare(smaller, Shape("factor", dimension), settings.MIN_FACTOR_ERRORS)
        if dimension == settings.MAX_DIMENSION:
            return GradientTest((factor,))
        shapes = Shape("smoothed", dimension - 1), Shape("shrunk", dimension)
        refit = compare(*shapes, settings.MIN_REFIT_ERRORS)
        if dimension > 1 and refit.margin > 0 and self._is_bend(dimension):
            return GradientTest((factor,), is_bend=True)
        return GradientTest((refit, factor))

    def _is_bend(self, dimension: int) -> bool:
        """A larger space can fit the shape of the responses by bending a gradient into a curve."""
        models = (self._repeats[0].get_model(Shape("gradients", dimension - k)) for k in (1, 0))
        fewer, more = (model.positions.astype(float) for model in models)
        variances = list(map(_compute_new_variance, fewer, more, strict=True))
        return bool(np.mean(variances) < settings.MIN_NEW_VARIANCE)

    def _generate_masks(self) -> Iterator[Array]:
        """Yield batches of masks (B, n, m) from partitions that split each row evenly."""
        unit_count, column_count = self.units.max() + 1, self.values.shape[1]
        is_large = self.values.size >= settings.LARGE_TABLE_CELLS
        fold_count, batch_size = settings.LARGE_FOLDS if is_large else settings.SMALL_FOLDS
        while True:
            ranks = self._rng.permuted(np.tile(np.arange(column_count), (unit_count, 1)), axis=1)
            folds = (ranks + np.arange(unit_count)[:, None])[self.units] % fold_count
            for batch in np.arange(fold_count).reshape(-1, batch_size, 1, 1):
                yield np.asarray(folds != batch, np.float32)


def _compute_new_variance(fewer: Array, more: Array) -> float:
    """Return the variance of `more` beyond curves of `fewer`, in units of one gradient's.

    The worst-fitted row is left out, since one outlier is no gradient.
    """
    basis, centred = make_smooth_basis(fewer), more - more.mean(axis=0)
    residuals = centred - basis @ (basis.T @ centred) / len(basis)
    is_kept = np.arange(len(more)) != (residuals**2).sum(axis=1).argmax()
    fit, variances = regress_columns(more[is_kept], basis[is_kept]), more[is_kept].var(axis=0)
    return float((1 - fit.adjusted) @ variances / (variances.mean() + 1e-12))
