"""The options and output that the models of cross-classifications share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from ordinate.cli.options import as_choice, option
from ordinate.cli.output import Output

if TYPE_CHECKING:
    import pandas as pd

    from ordinate.methods.classical.ca import CAFit
    from ordinate.methods.rc import AssociationFit, RCFit

LayerColumn = Annotated[
    str | None,
    option("The column of layers, or 'sheet' for a workbook's sheets.", "--layers", metavar="NAME"),
]
Diagonal = Annotated[bool, option("Fit the diagonal exactly.", "--diagonal")]
Weights = Annotated[str, option("The weights of the scores: marginal, uniform or none.")]
Penalty = Annotated[str, option("auto, 0 for maximum likelihood, or a number.")]
Starts = Annotated[int | None, option("How many starting points to try.")]
Ellipses = Annotated[
    bool, option("Add 95% bootstrap confidence ellipses on axes 1 and 2.", "--ellipses")
]

_ATTRIBUTES = """
    model penalty converged deviance df_residual p_value dissimilarity deviance_explained aic bic
    deviance_bic sample_size association layer_coefficients axis_association diagonal_parameters
    interaction row_scores column_scores
""".split()  # noqa: SIM905


@dataclass(frozen=True, kw_only=True)
class ErrorOptions:
    standard_errors: Annotated[
        str | None, option("asymptotic, jackknife or bootstrap.", metavar="METHOD")
    ] = None
    replicates: Annotated[int, option("The number of bootstrap tables for standard errors.")] = 200

    def add_errors(self, output: Output, fit: RCFit | AssociationFit, seed: int) -> None:
        """Add a table for each kind of error, and print those of the association."""
        import pandas as pd

        if self.standard_errors is None:
            return
        method = as_choice(self.standard_errors)
        errors = fit.standard_errors(method, replicates=self.replicates, seed=seed)._asdict()
        output.values["standard_error_method"] = errors.pop("method")
        for name, values in errors.items():
            if values is not None and name != "bias":
                output.tables[f"{name}_standard_errors"] = _flatten_index(values)
        if fit.association is not None:
            frame = pd.DataFrame(
                {"estimate": fit.association, "standard_error": errors["association"]}
            )
            output.add_table("association_estimates", frame, f"Association, with {method} errors")


def build_association_output(fit: AssociationFit) -> Output:
    output = Output().add_result(fit, _ATTRIBUTES)
    output.tables = {name: _flatten_index(table) for name, table in output.tables.items()}
    output.tables["fitted"] = _flatten_index(fit.fitted())
    if (diagonal := fit.diagonal_parameters) is not None:
        output.add_table("diagonal_parameters", diagonal, "Diagonal parameters")
    return output


def add_ellipses(output: Output, fit: CAFit | RCFit, seed: int) -> None:
    from ordinate.methods.posthoc.ellipses import confidence_ellipses

    result = confidence_ellipses(fit, scaling=output.scaling, seed=seed)
    output.add_result(result, (), "ellipse_")
    output.add_table("row_ellipses", result.rows, "Rows")
    output.add_table("column_ellipses", result.columns, "Columns")


def _flatten_index(table: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    """Move the layer of a (layer, label) index into a column."""
    if table.index.nlevels == 1:
        return table
    return table.rename_axis(["layer", "id"]).reset_index("layer", allow_duplicates=True)
