"""`ordinate simulate`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import ordinate as od
from ordinate.cli.console import console
from ordinate.cli.inputs import Names
from ordinate.cli.options import Seed, as_choice, option
from ordinate.cli.output import open_staging_directory, print_output_path
from ordinate.exceptions import TableError

_community_option = partial(option, panel="Species along gradients")
_study_option = partial(option, panel="A study design, in x1, x2, x3, batch, treatment and visit")
_binned_option = partial(option, panel="A binned bivariate distribution, in place of that")
_RANGE_METAVAR = "LOW,HIGH"
_TRUE_PARAMETERS = ("positions", "optima", "tolerances", "peaks", "row_effects")
_DESIGN_PARAMETERS = ("covariate_coefficients", "predictor_coefficients", "group_effects")
_FILE_SUFFIXES = (".csv", ".tsv", ".gz", ".h5ad", ".txt", ".xlsx", ".xls", ".ods")


def run_simulate(
    out: Annotated[
        Path | None,
        option("A directory for the table and its truth, or a .csv or .h5ad file for the table."),
    ] = None,
    seed: Seed = 0,
    n_rows: Annotated[int, _community_option("How many sites.")] = 100,
    n_columns: Annotated[int, _community_option("How many species.")] = 40,
    n_axes: Annotated[int, _community_option("How many gradients; 0 for none.")] = 1,
    family: Annotated[
        str,
        _community_option(
            "poisson, negative_binomial, zero_inflated_negative_binomial, tweedie, ordinal, "
            "bernoulli, binomial or gaussian."
        ),
    ] = "poisson",
    positions: Annotated[str, _community_option("normal, uniform or clustered.")] = "normal",
    optima: Annotated[
        str | None, _community_option("Where species peak.", metavar=_RANGE_METAVAR)
    ] = None,
    tolerances: Annotated[
        str | None, _community_option("Their widths.", metavar=_RANGE_METAVAR)
    ] = None,
    peaks: Annotated[
        str | None, _community_option("Their heights, as logs.", metavar=_RANGE_METAVAR)
    ] = None,
    dispersion: Annotated[
        float, _community_option("Of the negative binomial or the Tweedie.")
    ] = 2.0,
    trials: Annotated[int, _community_option("Of the binomial.")] = 10,
    noise: Annotated[float, _community_option("The SD of Gaussian errors.")] = 1.0,
    cut_points: Annotated[str, _community_option("Between ordinal classes.")] = "0,1,2,3",
    power: Annotated[float, _community_option("Of the Tweedie, between 1 and 2.")] = 1.5,
    zero_inflation: Annotated[float, _community_option("The probability of an added 0.")] = 0.25,
    effort: Annotated[float, _community_option("The SD of log sampling effort.")] = 0.0,
    skew: Annotated[float, _community_option("The skewness of the responses.")] = 0.0,
    sparse: Annotated[bool, _community_option("Keep the table sparse.", "--sparse")] = False,
    covariates: Annotated[
        str | None, _study_option("Terms that act on each species.", metavar="FORMULA")
    ] = None,
    covariate_sd: Annotated[float, _study_option("The SD of their effects.")] = 0.7,
    predictors: Annotated[
        str | None, _study_option("Terms that set the positions.", metavar="FORMULA")
    ] = None,
    predictor_r2: Annotated[float, _study_option("The variance that they explain.")] = 0.6,
    n_groups: Annotated[int | None, _study_option("How many units are visited repeatedly.")] = None,
    group_correlation: Annotated[float, _study_option("Of positions within a group.")] = 0.5,
    group_sd: Annotated[float, _study_option("The SD of group effects on each species.")] = 0.3,
    distribution: Annotated[
        str | None, _binned_option("normal, poisson, gamma, binomial, fgm, legendre, cosine, ...")
    ] = None,
    parameter: Annotated[
        Names,
        _binned_option("Such as rho=0.7 or alpha=0.3,0.15. Repeatable.", metavar="NAME=VALUE"),
    ] = None,
    classes: Annotated[int | None, _binned_option("How many rows and columns.")] = None,
    total: Annotated[float, _binned_option("The table's total.")] = 1_000_000,
    sample: Annotated[bool, _binned_option("Draw a sample of that size.", "--sample")] = False,
) -> None:
    """Simulate a table whose gradients are known. Without --out it is printed as CSV.

    \b
    Examples:
      ordinate simulate --n-axes 2 --family negative_binomial --out simulated
      ordinate simulate --n-groups 10 --covariates treatment --out experiment
      ordinate simulate --distribution normal --parameter rho=0.7 | ordinate fit rc -
    """
    from ordinate.io import write_csv
    from ordinate.io.writers import write_text

    if not distribution and (parameter or classes or sample):
        raise TableError("--parameter, --classes and --sample need a --distribution.")
    truth = {}
    if distribution:
        pairs = (text.partition("=") for text in parameter or ())
        settings = {name: _parse_numbers(f"--parameter {name}", value) for name, _, value in pairs}
        arguments: dict[str, Any] = {
            "classes": classes,
            "total": total,
            "sample": sample,
            "seed": seed,
        }
        if misplaced := settings.keys() & {*arguments, "distribution"}:
            raise TableError(f"Give {(name := min(misplaced))} as --{name}, not as a parameter.")
        table = od.simulate.bivariate(as_choice(distribution), **arguments, **settings)
    else:
        ranges = {"optima": optima, "tolerances": tolerances, "peaks": peaks}
        community = od.simulate.coenocline(
            n_rows,
            n_columns,
            n_axes,
            as_choice(family),
            positions=as_choice(positions),
            dispersion=dispersion,
            trials=trials,
            noise=noise,
            cut_points=_parse_numbers("--cut-points", cut_points),
            power=power,
            zero_inflation=zero_inflation,
            covariates=covariates,
            covariate_sd=covariate_sd,
            predictors=predictors,
            predictor_r2=predictor_r2,
            n_groups=n_groups,
            group_correlation=group_correlation,
            group_sd=group_sd,
            effort=effort,
            skew=skew,
            sparse=sparse,
            seed=seed,
            **{name: _parse_numbers(f"--{name}", text) for name, text in ranges.items() if text},
        )
        table = community.table
        truth = {f"true_{name}": getattr(community, name) for name in _TRUE_PARAMETERS}
        design = {f"true_{name}": getattr(community, name) for name in _DESIGN_PARAMETERS}
        design["metadata"] = community.metadata
        truth |= {name: frame for name, frame in design.items() if frame.size}
    if out is None:
        write_text(table, sys.stdout)
        sys.stdout.flush()
    elif out.suffix.lower() in _FILE_SUFFIXES:
        od.write_table(table, out)
    else:
        with open_staging_directory(out) as staging:
            od.write_table(table, staging / "table.csv")
            for name, values in truth.items():
                write_csv(values, staging / f"{name}.csv")
    console.print_warnings()
    print_output_path(out)


def _parse_numbers(name: str, text: str) -> Any:
    try:
        numbers = tuple(map(float, text.split(",")))
    except ValueError:
        raise TableError(f"{name} takes a number, or several with commas, not {text!r}.") from None
    return numbers if len(numbers) > 1 else numbers[0]
