"""The structure of a table of sites: the simplest latent space that predicts held-out cells."""

from collections.abc import Iterator, Sequence
from math import nan

import numpy as np

from ordinate._formatting import format_count, format_list
from ordinate._typing import Array
from ordinate.data import Table
from ordinate.diagnosis import settings
from ordinate.diagnosis.evidence import MORE_THAN_THREE, DimensionEstimate, GradientEvidence
from ordinate.engines.linalg import compute_ca_axes
from ordinate.engines.quasi import settings as rule
from ordinate.engines.quasi.cross_validation import CrossValidation, Shape
from ordinate.engines.quasi.gain import Gain, GradientTest
from ordinate.engines.quasi.likelihoods import PresenceModel
from ordinate.engines.quasi.preparation import WorkingSample
from ordinate.engines.transforms import apply_transform
from ordinate.notes import Note
from ordinate.parallel.chunks import to_dense

_NULL, _LINE, _PLANE = (Shape("gradients", size) for size in range(3))
_CYCLE = Shape("cycle", 2)


def estimate_structure(validation: CrossValidation) -> DimensionEstimate:
    """Count gradients, and then test whether classes or a cycle predict better than they do."""
    tests = list(validation.test_gradients())
    count = sum(test.is_counted for test in tests)
    gradients = [Shape("gradients", size) for size in range(MORE_THAN_THREE)]
    gradients = [*gradients, Shape("factor", MORE_THAN_THREE)][: len(tests) + 1]
    best = min(gradients[count:], key=lambda shape: validation.compute_deviance(shape).sum())
    classes = _select_classes(validation)
    estimate = classes and _test_classes(validation, classes, best)
    if estimate := estimate or _test_cycle(validation, count):
        return estimate
    steps = [
        _make_step(test, tests[0].gain, validation.compute_replication(index))
        for index, test in enumerate(tests)
    ]
    is_decisive = _is_decisive(validation, tests) and all(test.is_unanimous for test in tests)
    # Another shape that predicts about as well leaves the structure in doubt.
    limit = validation.compute_deviance(gradients[count]).sum() * (1 + rule.MIN_STANDARD_ERROR)
    for shape in [classes] * (count > 0) + [_CYCLE] * (count == 2):
        is_decisive &= shape is None or bool(validation.compute_deviance(shape).sum() > limit)
    estimate = DimensionEstimate(
        steps, validation.get_positions(gradients[count]), is_decisive, "held_out"
    )
    return estimate if count else _test_nesting(validation, estimate)


def find_perfect_seriation(cells: Array) -> DimensionEstimate | None:
    """Return one gradient if in CA's order each column occupies consecutive rows, or else None.

    Prediction cannot detect a chain of rows, since holding out any cell breaks it.
    """
    is_present = cells > 0
    if len(cells) < 8 or is_present.mean() > 0.3:
        return None
    x = compute_ca_axes(is_present.astype(float), 1).rows
    ordered = is_present[x[:, 0].argsort()]
    spans = len(cells) - ordered[::-1].argmax(axis=0) - ordered.argmax(axis=0)
    if spans.sum() > (1 + settings.MAX_SERIATION_GAPS) * is_present.sum():
        return None
    steps = [GradientEvidence(nan, 1.0, True, True), GradientEvidence(nan, 0.0, False, False)]
    return DimensionEstimate(steps, x, is_decisive=False, basis="seriation")


def describe_copies(table: Table, sample: WorkingSample) -> Iterator[Note]:
    """Name repeated rows and columns. `table` holds the cells that `sample` was prepared from."""
    is_present = to_dense(table.values) > 0
    is_informative = is_present.sum(axis=0) >= settings.MIN_COPIED_CELLS
    is_informative &= np.ptp(to_dense(table.values), axis=0) > 0
    if len(copies := sample.copied_columns[is_informative[sample.copied_columns[:, 0]]]):
        pairs = sorted(" = ".join(sorted(map(str, table.columns[pair]))) for pair in copies)
        text = f"Some columns are copies of others, and were counted once: {format_list(pairs)}."
        yield Note(text, "copied_columns", count=len(pairs))
    is_informative = is_present.sum(axis=1) >= settings.MIN_COPIED_CELLS
    codes, sizes = np.unique(sample.replicates[is_informative], return_counts=True)
    if len(codes := codes[sizes > 1]):
        members = (sorted(map(str, table.rows[sample.replicates == code])) for code in codes)
        text = (
            f"The rows of {format_count(len(codes), 'set')} are copies or technical replicates of "
            f"each other: {format_list(sorted(' = '.join(rows) for rows in members), 4)}. "
            "Each set was held out as one, so it adds no gradient."
        )
        yield Note(text, "replicate_rows", count=len(codes))


def _select_classes(validation: CrossValidation) -> Shape | None:
    """Return the number of classes that predicts best. The search ends two beyond it."""
    deviances: dict[Shape, float] = {}
    for size in range(2, min(rule.MAX_CLASS_COUNT, (validation.units.max() + 1) // 3) + 1):
        shape = Shape("classes", size)
        deviances[shape] = validation.compute_deviance(shape).sum()
        if size >= min(deviances, key=deviances.__getitem__).size + 2:
            break
    return min(deviances, key=deviances.__getitem__, default=None)


def _test_classes(
    validation: CrossValidation, shape: Shape, best: Shape
) -> DimensionEstimate | None:
    """Classes must beat the `best` gradients, and have clear members."""
    if validation.compute_deviance(shape).sum() > validation.compute_deviance(best).sum():
        return None
    while shape.size > 2 and _test_last_class(validation, shape.size).margin <= 0:
        shape = Shape("classes", shape.size - 1)
    model = validation.get_full_model(shape)
    memberships = model.posterior[0].reshape(len(model.values), -1, shape.size).sum(axis=1)
    if memberships.max(axis=1).mean() < settings.MIN_MEMBERSHIP:
        return None
    used, labels = np.unique(memberships.argmax(axis=1), return_inverse=True)
    if len(used) < shape.size or _compute_lead(lead := validation.compute_gain(best, shape)) <= 0:
        return None
    gains = [_test_last_class(validation, size) for size in range(3, shape.size + 1)]
    if (estimate := _summarize_shape(validation, shape, gains[:3], lead)) is None:
        return None
    return estimate._replace(positions=np.eye(shape.size)[labels, 1:5], clusters=labels)


def _test_last_class(validation: CrossValidation, size: int) -> Gain:
    return validation.compute_gain(Shape("classes", size - 1), Shape("classes", size))


def _test_cycle(validation: CrossValidation, count: int) -> DimensionEstimate | None:
    """A cycle must beat a line, which has two ends, and a plane, which is filled."""
    if count not in (1, 2):
        return None
    if validation.compute_deviance(_CYCLE).sum() > validation.compute_deviance(_LINE).sum():
        return None
    if not _is_closed_loop(validation):
        return None
    if (over_line := validation.compute_gain(_LINE, _CYCLE)).margin <= 0:
        return None
    if _compute_lead(over_plane := validation.compute_gain(_PLANE, _CYCLE)) <= 0:
        return None
    estimate = _summarize_shape(validation, _CYCLE, [over_line], over_plane)
    return estimate and estimate._replace(angles=np.arctan2(*estimate.positions.T))


def _is_closed_loop(validation: CrossValidation) -> bool:
    """A line also fits on a circle, but leaves a seam across which the rows are unlike."""
    order = np.arctan2(*validation.get_positions(_CYCLE).T).argsort()
    profiles = to_dense(apply_transform(validation.values[order].astype(float), "chord"))
    profiles -= profiles.mean(axis=0)
    width = max(len(order) // 10, 2)
    windows = sum(np.roll(profiles, -shift, axis=0) for shift in range(width))
    windows /= np.linalg.norm(windows, axis=1, keepdims=True) + 1e-12
    similarities = (windows * np.roll(windows, width, axis=0)).sum(axis=1)
    return bool(similarities.min() > settings.MIN_SEAM_SIMILARITY * np.median(similarities))


def _compute_lead(gain: Gain) -> float:
    """Return the margin of a shape that gradients can imitate, so that it gains only parsimony."""
    return gain.estimate / gain.sampling_error - settings.MIN_SHAPE_LEAD


def _summarize_shape(
    validation: CrossValidation, shape: Shape, later: list[Gain], lead: Gain
) -> DimensionEstimate | None:
    """`later` is the evidence for each dimension after the first; `lead`, the gain on gradients."""
    if (first := validation.compute_gain(_NULL, shape)).margin <= 0:
        return None
    gains = [first, *later]
    replication = validation.compute_replication(0, shape.size - (shape.kind == "classes"))
    steps = [_make_step(gain, first, replication)._replace(counted=True) for gain in gains]
    last = _make_step(lead._replace(estimate=-lead.estimate), first, nan)
    steps = [*steps, last._replace(close=_compute_lead(lead) < rule.CLOSE_MARGIN)][:MORE_THAN_THREE]
    is_decisive = _is_decisive(validation, gains) and _compute_lead(lead) > rule.STRONG_MARGIN
    return DimensionEstimate(steps, validation.get_positions(shape), is_decisive, "held_out")


def _test_nesting(validation: CrossValidation, flat: DimensionEstimate) -> DimensionEstimate:
    """Row effects absorb a gradient of richness. Only presences bound what effort can explain."""
    null = validation.null_model
    if not isinstance(null, PresenceModel):
        return flat
    sd, row_count = float(null.row_effect_variance.mean()) ** 0.5, len(null.values)
    margin = (sd - settings.NESTED_ROW_EFFECT_SD) / (sd / np.sqrt(2 * row_count))
    if margin < rule.STRONG_MARGIN:
        return flat._replace(is_decisive=flat.is_decisive and margin < -rule.STRONG_MARGIN)
    means = null.training_values.sum(axis=1, keepdims=True) / (null.masks.sum(1)[:, None] + 1e-9)
    before = (null.compute_deviance(means) * (1 - null.masks)).sum(axis=0)
    gain = validation.summarize_gain(before, validation.compute_deviance(_NULL))
    steps = [_make_step(gain, gain, nan), flat.steps[0]._replace(size=0.0)]
    richness = null.values.sum(axis=1, keepdims=True, dtype=float)
    return DimensionEstimate(steps, richness, False, "nested") if steps[0].counted else flat


def _make_step(test: Gain | GradientTest, first: Gain, replication: float) -> GradientEvidence:
    gain = test if isinstance(test, Gain) else test.gain
    size = max(gain.estimate, 0) / max(first.estimate, rule.MIN_STANDARD_ERROR)
    is_significant, is_close = test.margin > 0, abs(test.margin) < rule.CLOSE_MARGIN
    flags = is_significant, is_significant, is_close
    return GradientEvidence(gain.p_value, size, *flags, gain.estimate, *gain.interval, replication)


def _is_decisive(validation: CrossValidation, tests: Sequence[Gain | GradientTest]) -> bool:
    is_large = validation.values.size >= settings.SMALL_TABLE_CELLS
    return is_large and all(abs(test.margin) > rule.STRONG_MARGIN for test in tests)
