"""The options and output that all methods of `ordinate fit` share."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import ordinate as od
from ordinate.cli.commands.envfit import ENVFIT_ATTRIBUTES
from ordinate.cli.console import console
from ordinate.cli.inputs import TableFile
from ordinate.cli.options import SchemeOptions, option
from ordinate.cli.output import Output, OutputOptions
from ordinate.cli.saving import SaveOptions
from ordinate.exceptions import TableError

if TYPE_CHECKING:
    import pandas as pd

    from ordinate.data import Table
    from ordinate.results.ordination import Ordination

Transform = Annotated[
    str | None,
    option("log1p, sqrt, presence, proportions, hellinger, chord, wisconsin; for PCA, RDA: clr."),
]
Scale = Annotated[bool, option("Give every column unit variance.", "--scale")]
MaskFile = Annotated[
    str | None, option("A table like FILE, with 1 in the cells to leave out.", metavar="FILE")
]
MaxIterations = Annotated[int, option("The maximum number of iterations from one start.")]

_ATTRIBUTES = """
    method formula family link penalty converged eigenvalues explained total_inertia inertia
    axis_lengths r2 adjusted_r2 association deviance deviance_explained df_residual log_likelihood
    aic bic tolerances maxima peaked row_effects dispersion
""".split()  # noqa: SIM905


@dataclass(frozen=True, kw_only=True)
class FitOptions(SchemeOptions, SaveOptions, OutputOptions):
    """The options of every method."""

    scaling: Annotated[str | None, option("The scaling of the scores, by name.")] = None
    envfit: Annotated[bool, option("Fit the metadata onto the axes.", "--envfit")] = False
    diagnose: Annotated[
        bool, option("Also judge which axes are gradients, and which are artefacts.", "--diagnose")
    ] = False

    def run_fit[Fit: Ordination](
        self,
        source: TableFile,
        fit_table: Callable[[Table, pd.DataFrame | None], Fit],
        extend_output: Callable[[Output, Fit], object] | None = None,
    ) -> None:
        """Read `source`, call `fit_table(table, metadata)`, and emit the fit.

        `extend_output(output, fit)` adds whatever is particular to the method.
        """
        self.fit_opened(source.opened(), fit_table, extend_output)

    def fit_opened[Data, Fit: Ordination](
        self,
        opened: AbstractContextManager[tuple[Data, pd.DataFrame | None]],
        fit_data: Callable[[Data, pd.DataFrame | None], Fit],
        extend_output: Callable[[Output, Fit], object] | None = None,
    ) -> None:
        """Do the same for a context that yields any data, such as distances, and the metadata."""
        from ordinate.results.protocols import HasPredictors

        self.check_path()
        with opened as (data, metadata):
            console.progress("Fitting")
            fit = fit_data(data, metadata)
            self.write_fit(fit)
            output = self._build_output(fit)
            if extend_output:
                extend_output(output, fit)
            if self.envfit or (metadata is not None and not isinstance(fit, HasPredictors)):
                self._add_envfit(output, fit, metadata)
            if self.diagnose:
                _add_diagnosis(output, fit)
        self.emit(output)

    def _add_envfit(self, output: Output, fit: Ordination, metadata: pd.DataFrame | None) -> None:
        from ordinate.methods.permutation_options import UntestableError

        try:
            result = od.envfit(fit, metadata, scaling=self.scaling, **self.permutation_arguments)
        except UntestableError as error:
            if self.envfit:
                raise
            # The fit itself may use --groups, and must not fail for a test that nobody requested.
            result = od.envfit(fit, metadata, scaling=self.scaling, permutations=0)
            result = replace(result, notes=(*result.notes, f"No p-value: {error}"))
        output.add_result(result, ENVFIT_ATTRIBUTES, "envfit_")

    def _build_output(self, fit: Ordination) -> Output:
        from ordinate.results import protocols

        output = Output().add_result(fit, _ATTRIBUTES)
        output.tables["row_scores"] = fit.row_scores
        if isinstance(fit, protocols.HasColumnScores):
            rows, columns, scaling = fit.scores(self.scaling)
            output.text = output.text.replace(
                f"{fit.scores().scaling} scaling", f"{scaling} scaling"
            )
            output.values["scaling"] = scaling
            output.tables |= {"row_scores": rows, "column_scores": columns}
        elif self.scaling is not None:
            raise TableError("--scaling needs column scores, and this fit has no table. Omit it.")
        if isinstance(fit, protocols.HasRowIntervals) and (self.out or self.json):
            output.tables["row_intervals"] = fit.row_intervals()
        if isinstance(fit, protocols.HasPredictors):
            for method in (fit.lc_scores, fit.arrows, fit.centroids):
                output.tables[method.__name__] = method(self.scaling)
        if isinstance(fit, protocols.HasSupplementaryScores):
            rows, columns, _ = fit.supplementary_scores(self.scaling)
            tables = {"supplementary_rows": rows, "supplementary_columns": columns}
            output.tables |= {name: scores for name, scores in tables.items() if len(scores)}
        return output


def _add_diagnosis(output: Output, fit: Ordination) -> None:
    from ordinate.results.ordination import TableOrdination

    if not isinstance(fit, TableOrdination):
        raise TableError("--diagnose needs the table, and FILE holds distances. Omit it.")
    diagnosis = od.diagnose(fit.table, fit, progress=console.progress)
    output.add_result(diagnosis, ["n_gradients", "strength", "axes"], "diagnosis_")


def add_test_table(output: Output, name: str, tests: pd.DataFrame, title: str) -> Output:
    """Add a frame of tests to `output`, with the notes in its `attrs`."""
    output.add_table(name, tests, title)
    output.values[f"{name}_notes"] = notes = tests.attrs["notes"]
    if notes:
        output.add_text("\n".join(f"Note: {note}" for note in notes))
    return output
