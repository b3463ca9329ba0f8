"""The public call, and the validation of its options."""

from typing import Literal

from ordinate._typing import ProgressCallback
from ordinate._validation import check_choice, check_integer
from ordinate.data import TableLike
from ordinate.exceptions import TableError
from ordinate.families import FAMILIES, FamilyName
from ordinate.methods.order_constraints import Constraints
from ordinate.methods.unimodal import inputs
from ordinate.methods.unimodal.design import Metadata
from ordinate.methods.unimodal.fitting import FitOptions, Start
from ordinate.methods.unimodal.result import UnimodalFit
from ordinate.methods.unimodal.robust import fit_robustly
from ordinate.results.calls import record_call


@record_call
def unimodal(
    table: TableLike,
    n_axes: int = 1,
    family: FamilyName | Literal["auto"] = "auto",
    positions: Literal["random", "fixed"] = "random",
    tolerances: Literal["varying", "equal"] = "varying",
    row_effects: bool | Literal["auto"] = "auto",
    *,
    metadata: Metadata = None,
    covariates: str | None = None,
    predictors: str | None = None,
    groups: str | None = None,
    offset: inputs.CellArgument = None,
    trials: inputs.CellArgument = None,
    mask: inputs.CellArgument = None,
    start: Start = None,
    constraints: Constraints | None = None,
    max_iterations: int = 500,
    progress: ProgressCallback | bool | None = None,
) -> UnimodalFit:
    """Fit bell-shaped responses to latent gradients.

    This is the model of Lynn and McCulloch, and of gllvm's `quadratic=TRUE`. It has no arch, and
    unlike CA it is consistent.

        link(mean) = peak + row effect - sum over gradients of (position - optimum)^2 / (2 tol^2)

    Parameters
    ----------
    table
        Of shape (n_rows, n_columns).
    n_axes : default 1
        The number of gradients, 0 to 3.
    family : default "auto"
        "poisson" or "negative_binomial" for counts and cover, "bernoulli" for presence, "binomial"
        for successes in `trials`, "ordinal" for cover classes, "tweedie" for biomass,
        "zero_inflated_negative_binomial", or "gaussian". "auto" selects one, and a note says why.
    positions : default "random"
        "random" integrates over standard normal positions. "fixed" is joint maximum likelihood,
        which is biased when columns are few.
    tolerances : default "varying"
        "varying" or "equal" among the columns.
    row_effects : default "auto"
        Whether rows differ in overall abundance, as from uneven sampling effort. "auto" decides by
        log evidence.
    metadata : optional
        Variables by row id, for the next three. By default `table.row_metadata`.
    covariates : optional
        A formula, such as "batch + depth". Each column gets its own coefficients, shrunk towards
        their means, and the gradients are those that remain.
    predictors : optional
        A formula for the mean of the positions (concurrent ordination).
    groups : optional
        The metadata column whose levels are the independent units, such as plots that are visited
        repeatedly. Positions are correlated within them, and tests of coefficients respect them.
    offset : optional
        A known term on the link scale, such as log effort. "totals" takes the log of the row
        totals, which gives optima of relative abundance.
    trials : optional
        The number of trials, for the binomial family.
    mask : optional
        True in the cells to leave out. `offset`, `trials` and `mask` are each a scalar, or of shape
        (n_rows,) or (n_rows, n_columns). A Series or DataFrame is matched by label.
    start : optional
        Another fit, or positions by row id, in place of the default starts. A unimodal fit with
        fewer gradients is extended.
    constraints : optional
        Rows of known order, which axis 1 then obeys, from early to late: pairs of row ids (earlier,
        later), a file of such pairs, or the name of a column of `metadata` that increases with time
        ("-depth" if it decreases). Pairs that the cells contradict are listed in
        `contradicted_constraints`.
    max_iterations : default 500
        The maximum number of iterations in one run of EM.
    progress : optional
        By default a fit that takes over two seconds shows a progress bar in a terminal or notebook.
        False hides it. A function gets messages instead.

    Returns
    -------
    UnimodalFit
        With `predictors`, a `ConcurrentFit`. Its `notes` give what was selected. If it did not
        converge, an axis has no support, or a term is aliased or confounded with `groups`, an
        `OrdinateWarning` is issued too.

    Raises
    ------
    TableError
        If an argument is invalid, a cell is outside the family's range, or fewer than 2 rows or
        columns are not empty.
    """
    check_integer("n_axes", n_axes, 0, 3)
    check_choice("family", family, ("auto", *FAMILIES))
    check_choice("positions", positions, ("random", "fixed"))
    check_choice("tolerances", tolerances, ("varying", "equal"))
    check_choice("row_effects", row_effects, ("auto", True, False))
    check_integer("max_iterations", max_iterations)
    if positions == "fixed" and predictors is not None:
        raise TableError("predictors= needs positions='random'; got positions='fixed'.")
    if n_axes == 0 and predictors is not None:
        raise TableError("predictors= acts through the gradients, so it needs n_axes >= 1; got 0.")
    options = FitOptions(
        n_axes=n_axes,
        family=family,
        positions=positions,
        tolerances=tolerances,
        row_effects=row_effects,
        metadata=metadata,
        covariates=covariates,
        predictors=predictors,
        groups=groups,
        offset=offset,
        trials=trials,
        mask=mask,
        start=start,
        constraints=constraints,
        max_iterations=max_iterations,
        progress=progress,
    )
    return fit_robustly(table, options)
