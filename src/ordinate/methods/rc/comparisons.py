"""Tables that compare models of one cross-classification."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd
from pandas.api.types import is_list_like

from ordinate._validation import check_integer
from ordinate.data import TableLike, as_table
from ordinate.data.sample_size import UNKNOWN_SAMPLE_SIZE
from ordinate.exceptions import TableError
from ordinate.methods.rc.arguments import RCLink
from ordinate.methods.rc.fitting import rc
from ordinate.methods.rc.layered.layout import Layers
from ordinate.methods.rc.layered.model_sets import fit_named_models
from ordinate.methods.rc.measures import FitMeasures
from ordinate.methods.rc.result import RCFit
from ordinate.notes import emit_warning
from ordinate.results.calls import record_call

_MEASURES = (
    "deviance",
    "df_residual",
    "p_value",
    "pearson",
    "deviance_explained",
    "dissimilarity",
    "aic",
    "bic",
    "penalty",
    "converged",
    "deviance_bic",
)


@record_call
def association_table(
    table: TableLike | Layers,
    n_axes: int | None = None,
    *,
    models: Sequence[str] | Literal["square"] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Compare models of one table or of its layers: the analysis of association.

    Parameters
    ----------
    table : TableLike of shape (n_rows, n_columns), or mapping of name to TableLike
    n_axes : int, optional
        The largest number of RC axes: by default 3, or 1 with `models` or layers.
    models : sequence of str or "square", optional
        Models of `loglinear`, "quasi_uniform_association", "rc" and "quasi_rc" ("quasi" fits the
        diagonal); for layers also "unidiff", "rc_homogeneous" and "rc_heterogeneous". "square" is
        all those for one square table. By default a table gets RC with 0 to `n_axes` axes, and
        layers get independence, constant association, UNIDIFF and both RC models.
    **options
        Passed to `rc`. With `models` or layers: `diagonal`, `weights`, `penalty`, `starts`,
        `max_iterations` and `seed`.

    Returns
    -------
    DataFrame
        A row for each model, with its measures of fit. `p_value` tests it against the saturated
        model, and is NaN if it is penalized, saturated or not converged. `deviance_bic` is
        deviance - df * log(N). For RC of one table, `deviance_drop` and `df_drop` compare each
        row with the previous one.

    Raises
    ------
    TableError
        If the table, a model or an option is invalid.

    Warns
    -----
    OrdinateWarning
        If the cells are not integers and there is no `sample_size`. Tests and BIC are then NaN.
    """
    if models is not None or isinstance(table, Mapping):
        fits = fit_named_models(table, models, 1 if n_axes is None else n_axes, options)
        return _tabulate_measures(fits).rename_axis("model")
    nested = _fit_nested_models(table, 3 if n_axes is None else n_axes, options)
    frame = _tabulate_measures(dict(enumerate(nested)))
    frame.insert(3, "deviance_drop", -frame.deviance.diff())
    frame.insert(4, "df_drop", (-frame.df_residual.diff()).astype("Int64"))
    if options.get("link") == "auto":
        frame["link"] = [fit.link for fit in nested]
    return frame.rename_axis("n_axes")


@record_call
def link_table(
    table: TableLike,
    n_axes: int = 3,
    links: Sequence[RCLink] = (-1, -0.5, "log", 0.5, "linear"),
    **options: Any,
) -> pd.DataFrame:
    """Compare RC models by link and number of axes.

    The link that reaches a small deviance with the fewest axes suits the table best (Baccini,
    Caussinus and de Falguerolles 1994).

    Parameters
    ----------
    table : TableLike of shape (n_rows, n_columns)
    n_axes : int, default 3
        The largest number of axes.
    links : sequence of {"log", "linear"} or float, default (-1, -0.5, "log", 0.5, "linear")
    **options
        Passed to `rc`.

    Returns
    -------
    DataFrame of shape (len(links), n_axes + 1)
        Deviances, indexed by power. `attrs["penalty"]` maps each power to its fits' penalties.

    Raises
    ------
    TableError
        If `links` is empty or holds "auto", or `rc` rejects the table or an option.
    """
    if not is_list_like(links) or "auto" in links or "link" in options or not len(links):
        raise TableError(f"Pass fixed links as a list, as in links=['log', 0.5]; got {links!r}.")
    table = as_table(table)
    fits_by_link = [_fit_nested_models(table, n_axes, options | {"link": link}) for link in links]
    powers = pd.Index([fits[0].link for fits in fits_by_link], name="link")
    # Where a link fits exactly, further axes change nothing.
    deviances = [pd.Series([fit.deviance for fit in fits]) for fits in fits_by_link]
    frame = pd.DataFrame(deviances, powers).ffill(axis=1)
    frame.attrs["penalty"] = {fits[0].link: [fit.penalty for fit in fits] for fits in fits_by_link}
    return frame.rename_axis(columns="n_axes")


def _tabulate_measures(fits: Mapping[Any, FitMeasures]) -> pd.DataFrame:
    if any(fit.sample_size is None for fit in fits.values()):
        emit_warning(UNKNOWN_SAMPLE_SIZE)
    rows = [{name: getattr(fit, name) for name in _MEASURES} for fit in fits.values()]
    return pd.DataFrame(rows, list(fits))


def _fit_nested_models(table: TableLike, n_axes: int, options: dict[str, Any]) -> list[RCFit]:
    """Return the fits with 0, 1, ... axes, up to `n_axes` or as many as the table has."""
    check_integer("n_axes", n_axes, 0)
    table, fits = as_table(table), []
    for axis_count in range(n_axes + 1):
        fit = rc(table, axis_count, **options)
        if len(fit.association) < axis_count:
            break
        fits.append(fit)
    return fits
