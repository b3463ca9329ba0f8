"""Conversion of a table and its per-cell arguments to the engine's `ModelData`."""

from collections.abc import Sized
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ordinate._typing import Array, Chunk, SparseLike
from ordinate._validation import check_choice
from ordinate.data import Table
from ordinate.data.cells import is_integer_valued
from ordinate.data.labels import align_argument
from ordinate.data.sample_size import get_individual_weight
from ordinate.data.validity import locate_cells
from ordinate.engines.marginal.model import ModelData
from ordinate.exceptions import TableError
from ordinate.families import FAMILIES, Family
from ordinate.parallel import chunks

MAX_COUNT = 1e10  # the log-likelihood of a larger count is lost in rounding
MAX_OFFSET = 25  # from the mean offset, on a log or logit scale

type CellArgument = ArrayLike | SparseLike | None


class CellArguments(NamedTuple):
    """Arguments aligned to a table: a scalar, (n, 1) or (n, m)."""

    offset: Array | float | None
    trials: Array | float | None
    mask: Array | float | None
    uses_totals: bool  # offset="totals"


class CellScale(NamedTuple):
    """The engine sees cells divided by `unit`, and offsets less `offset_centre`."""

    unit: float
    offset_centre: float | None = None


def align_arguments(
    table: Table, input_table: Table, offset: CellArgument, trials: CellArgument, mask: CellArgument
) -> CellArguments:
    """Align the arguments to `table`, which is `input_table` less any dropped rows and columns."""

    def align_values(name: str, argument: CellArgument) -> Array | float | None:
        if argument is None:
            return None
        values = align_argument(name, argument, table, input_table)
        return values if getattr(argument, "ndim", isinstance(argument, Sized)) else values.item(0)

    if uses_totals := isinstance(offset, str):
        check_choice("offset", offset, ("totals",))
    aligned = align_values("offset", None if uses_totals else offset)
    return CellArguments(
        aligned, align_values("trials", trials), align_values("mask", mask), uses_totals
    )


def infer_family(table: Table, has_trials: bool) -> tuple[Family, str | None]:
    """Return the family that the cells imply, and the reason. For counts a fit gives the reason."""
    if table.statistics.minimum < 0:
        return FAMILIES["gaussian"], "the table has negative values"
    if has_trials:
        return FAMILIES["binomial"], "trials were given"
    if table.statistics.maximum == 1 and is_integer_valued(table.values):
        return FAMILIES["bernoulli"], "every cell is 0 or 1 (absent or present)"
    return FAMILIES["negative_binomial"], None


def estimate_unit(table: Table, family: Family, sample_rows: Array, is_explicit: bool) -> float:
    """Return a divisor of the cells that makes the fit independent of the units of measurement.

    For amounts that are not counts, such as cover, a small value represents one individual.
    Integers are counts if the family `is_explicit`, and otherwise may be multiples of counts.
    A table with a `sample_size` has that many individuals in all.
    """
    if family.is_bounded or family.is_ordinal:
        return 1.0
    sample, maximum = chunks.take_rows(table.values, sample_rows), table.statistics.maximum
    if family.is_signed:
        sds = chunks.to_dense(sample).std(axis=0)
        sds = sds[sds > 1e-9 * sds.max()]
        return float(np.median(sds)) if len(sds) else 1.0
    amounts = (stored := chunks.get_stored_values(sample))[stored > 0]
    if family.has_density:
        return float(np.median(amounts)) if len(amounts) else maximum
    if table.sample_size is not None:
        return max(get_individual_weight(table), maximum / MAX_COUNT)
    if maximum > MAX_COUNT:
        return maximum / MAX_COUNT
    if is_integer_valued(table.values) or not len(amounts):
        return 1.0 if is_explicit else float(np.gcd.reduce(amounts.astype(int)) or 1)
    unit = float(max(np.quantile(amounts, 0.1, method="lower"), 1e-6 * maximum))
    return unit if len(amounts) < np.prod(sample.shape) else min(unit, 1)  # only zeros fix a scale


def make_model_data(
    table: Table, family: Family, scale: CellScale, arguments: CellArguments
) -> tuple[ModelData, CellScale]:
    """Validate the cells for `family`. Return the engine's data, and the completed `scale`."""
    values, n, (unit, centre) = table.values, len(table.rows), scale
    offset, trials, mask = (
        np.full((n, 1), x) if isinstance(x, float) else x for x in arguments[:3]
    )
    family.check_trials(trials)
    if family.is_bounded:
        _check_successes(table, family, trials)
    if unit != 1:
        values = chunks.map_matrix(
            lambda chunk: chunks.map_cells(chunk, lambda y: y / unit), values
        )
    if mask is not None:
        if not np.isin(mask, (0, 1)).all() or mask.all():
            raise TableError("`mask` must be True in the cells to leave out, and False elsewhere.")
        values = chunks.to_dense(values) * (1 - mask)
        trials = (1 - mask) * (1 if trials is None else trials)

    if arguments.uses_totals:
        if not family.link.is_multiplicative:
            raise TableError(f"offset='totals' needs a family for counts; got {family.name!r}.")
        offset = np.log(table.margins[0])[:, None]
    if offset is not None:
        centre = float(offset.mean()) if centre is None else centre
        offset = (offset - centre) / family.link.convert_unit(unit)
        if not family.link.is_linear and (extreme := abs(offset).max()) > MAX_OFFSET:
            raise TableError(
                f"`offset` must lie within {MAX_OFFSET} of its mean; got {extreme:,.0f}. It is on "
                "the link scale, so pass the logarithm of the sampling effort."
            )
    return ModelData(values, family, trials, offset), CellScale(unit, centre)


def _check_successes(table: Table, family: Family, trials: Array | None) -> None:
    if trials is None:
        if table.statistics.maximum > 1:
            _, location, value = locate_cells(table, lambda cells: cells > 1)
            raise TableError(
                f"The cell at {location} is {value:g}, but family={family.name!r} here allows only "
                f"0 to 1. {family.range_remedy}, or choose a family for counts."
            )
        return

    def find_excess_columns(chunk: Chunk, trials: Array) -> Array:
        exceeds = chunks.to_dense(chunk) > trials
        return np.where(exceeds.any(axis=1), exceeds.argmax(axis=1), -1)

    columns = chunks.stack_chunks(find_excess_columns, table.values, trials)
    if (columns >= 0).any():
        row = int((columns >= 0).argmax())
        raise TableError(
            f"The cell at row {table.rows[row]}, column {table.columns[columns[row]]} has more "
            "successes than trials. Correct the cell or trials=."
        )
