"""`ordinate fit unimodal`."""

from typing import TYPE_CHECKING, Annotated

import ordinate as od
from ordinate.cli.console import console
from ordinate.cli.fit import FitOptions, MaskFile, MaxIterations
from ordinate.cli.inputs import TableFile
from ordinate.cli.options import AxisCount, as_choice, option, parse_number_or_choice
from ordinate.cli.output import Output
from ordinate.exceptions import TableError

if TYPE_CHECKING:
    import pandas as pd

    from ordinate.data import Table
    from ordinate.methods.unimodal import UnimodalFit

_FALSE_DISCOVERY_RATE = 0.05


def fit_unimodal(
    source: TableFile,
    options: FitOptions,
    n_axes: AxisCount = 1,
    family: Annotated[
        str,
        option(
            "auto, poisson, negative_binomial, zero_inflated_negative_binomial, tweedie, ordinal, "
            "bernoulli, binomial or gaussian."
        ),
    ] = "auto",
    positions: Annotated[str, option("random or fixed.")] = "random",
    tolerances: Annotated[str, option("varying or equal.")] = "varying",
    row_effects: Annotated[
        bool | None, option("Allow for uneven effort. By default the data decide.")
    ] = None,
    covariates: Annotated[
        str | None, option('Metadata to remove, as in "batch + depth".', metavar="FORMULA")
    ] = None,
    predictors: Annotated[
        str | None, option("Metadata that explain the positions.", metavar="FORMULA")
    ] = None,
    test_columns: Annotated[
        list[str] | None,
        option("Test each column's response to this covariate, or to axis1.", metavar="TERM"),
    ] = None,
    constraints: Annotated[
        str | None,
        option(
            "A file of pairs (earlier, later), or a metadata column that orders the rows; "
            "-depth reverses it.",
            metavar="FILE|NAME",
        ),
    ] = None,
    offset: Annotated[
        str | None, option("totals, or a metadata column such as log effort.", metavar="NAME")
    ] = None,
    trials: Annotated[
        str | None, option("For the binomial: a number, or a metadata column.", metavar="N")
    ] = None,
    mask: MaskFile = None,
    max_iterations: MaxIterations = 500,
) -> None:
    """Bell-shaped responses to hidden gradients. It draws no arch.

    Example: ordinate fit unimodal --example spider --n-axes 2 --out results
    """
    options.run_fit(
        source,
        lambda table, metadata: od.unimodal(
            table,
            n_axes,
            as_choice(family),
            as_choice(positions),
            as_choice(tolerances),
            "auto" if row_effects is None else row_effects,
            metadata=metadata,
            covariates=covariates,
            predictors=predictors,
            groups=options.groups,
            constraints=constraints,
            offset="totals" if offset == "totals" else _resolve_row_values(offset, table, metadata),
            trials=_resolve_row_values(trials, table, metadata),
            mask=source.read_mask(mask),
            max_iterations=max_iterations,
            progress=console.progress,
        ),
        lambda output, fit: _add_effects(output, fit, test_columns or []),
    )


def _add_effects(output: Output, fit: UnimodalFit, tested_terms: list[str]) -> None:
    """Add the tables that the family, the design and --test-columns give."""
    import pandas as pd

    from ordinate.methods.unimodal import ConcurrentFit

    for name in ("family_parameters", "covariate_coefficients", "predictor_coefficients"):
        if not (frame := getattr(fit, name)).empty:
            output.tables[name] = frame
    if fit.contradicted_constraints is not None:
        output.tables["contradicted_constraints"] = fit.contradicted_constraints
    if fit.design.covariates or fit.design.groups:
        output.tables["column_partition"] = fit.partition_columns()
    if isinstance(fit, ConcurrentFit):
        intervals = fit.predictor_intervals().reset_index("axis")
        output.add_table("predictor_intervals", intervals, "Predictors, with 95% intervals")
        output.tables["predictor_r2"] = fit.predictor_r2
    tests = {term: fit.test_columns(term) for term in tested_terms}
    output.results += tests.values()
    for term, frame in tests.items():
        responding = frame[frame["q_value"] <= _FALSE_DISCOVERY_RATE].sort_values("p_value")
        title = f"{len(responding):,} of {len(frame):,} columns respond to {term}"
        lines = [f"{title}, at a false discovery rate of {_FALSE_DISCOVERY_RATE:.0%}"]
        if len(responding):
            lines.append(responding.head(10).to_string(float_format="{:.3g}".format))
        output.add_text("\n".join([*lines, *(f"Note: {note}" for note in frame.attrs["notes"])]))
    if tests:
        output.tables["column_tests"] = pd.concat(tests, names=["term"]).reset_index("term")
        notes = (note for frame in tests.values() for note in frame.attrs["notes"])
        output.values["column_tests_notes"] = list(dict.fromkeys(notes))


def _resolve_row_values(
    text: str | None, table: Table, metadata: pd.DataFrame | None
) -> float | pd.Series | None:
    """Return `text` as a number, or else the metadata column of that name."""
    from ordinate.data import join_metadata

    if text is None:
        return None
    if isinstance(number := parse_number_or_choice(text), float):
        return number
    if text not in (frame := join_metadata(table, metadata)[0]):
        raise TableError(f"{text} is neither a number nor a column of the metadata.")
    return frame[text]
