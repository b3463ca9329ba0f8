"""Lynn and McCulloch's two figures, and their tables as a picture."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from ordinate.families import FAMILIES
from ordinate.plot import style
from ordinate.reproduce.design import N_SPECIES, draw_table, make_tolerances, published_tables
from ordinate.reproduce.study import METHOD_NAMES
from ordinate.theory.limits import LimitFamily, LimitMethod, limit_scores

_LIMIT_COLUMNS: dict[LimitMethod, str] = {"ca": "ca", "pca": "pca1"}
# The bounds of the optima, peaks and curvatures in Figure 1.
_LIMIT_SETTINGS: dict[LimitFamily, tuple[tuple[float, float], ...]] = {
    "gaussian": ((0, 0.4), (30, 32.25), (1, 4)),
    "poisson": ((-2, 2), (0.5, 2), (1, 2.5)),
    "bernoulli": ((-2, 2), (0.5, 2), (1, 2.5)),
}
_METHOD_STYLES = {
    "ca": (style.METHOD_COLOURS["ca"], "o"),
    "pca1": (style.METHOD_COLOURS["pca"], "s"),
    "pca2": (style.ORANGE, "^"),
}


def compute_limit_errors() -> pd.DataFrame:
    """Return the data of Figure 1: limit scores, linearly mapped to the optima, less the optima."""
    parts = []
    for family, (optima, peaks, curvatures) in _LIMIT_SETTINGS.items():
        u, a = (np.linspace(low, high, N_SPECIES) for low, high in (optima, peaks))
        t = make_tolerances(*curvatures)
        part = pd.DataFrame({"family": family, "optimum": u})
        for method, column in _LIMIT_COLUMNS.items():
            limit = limit_scores(method, family, optima=u, tolerances=t, peaks=a).scores["axis1"]
            part[column] = np.polyval(np.polyfit(limit, u, 1), limit) - u
        parts.append(part)
    return pd.concat(parts, ignore_index=True)


@style.apply_style()
def draw_limits_figure(errors: pd.DataFrame) -> Figure:
    """Figure 1: the errors that remain however many sites are sampled."""
    figure = style.create_figure(9, 3.4)
    families = errors.groupby("family", sort=False)
    for letter, panel, (family, part) in zip("abc", figure.subplots(1, 3), families, strict=True):
        u = part["optimum"]
        panel.axhline(0, color=style.FAINT, linewidth=1)
        for method, line in (("ca", "-"), ("pca1", "--")):
            name = METHOD_NAMES[method]
            if FAMILIES[str(family)].is_signed and method == "ca":
                name, line = f"{name} (simulated)", "o"
            label = f"{name}, r = {u.corr(u + part[method]):.3f}"
            panel.plot(u, part[method], line, color=_METHOD_STYLES[method][0], ms=3, label=label)
        max_error = abs(part[["ca", "pca1"]].to_numpy()).max()
        panel.set(title=f"{letter}  {str(family).title()}", xlabel="True optimum")
        panel.set_ylim(-1.1 * max_error, 1.45 * max_error)
        panel.locator_params(nbins=5)
        panel.legend(loc="upper center", fontsize=8, borderaxespad=0)
    figure.axes[0].set_ylabel("Limit score less true optimum")
    figure.suptitle("With endless sites, a consistent estimator would lie on the grey line")
    return figure


@style.apply_style()
def draw_curves_figure(seed: int) -> Figure:
    """Figure 2: one draw of the Bernoulli curves, for each of the four sets of optima."""
    figure = style.create_figure(8, 5.6)
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    settings = published_tables().query(
        "family == 'bernoulli' and x_hi == 1 and a_hi == 2 and b_hi == 7"
    )
    x = np.linspace(-1, 1, 201)
    colours = colormaps[style.SEQUENTIAL](np.linspace(0, 0.9, N_SPECIES))
    for letter, panel, setting in zip("abcd", grid.flat, settings.itertuples(), strict=True):
        truth = draw_table(setting, seed)
        panel.set_prop_cycle(color=colours)
        panel.plot(x, truth.expected(x), linewidth=0.9)
        panel.vlines(truth.optima["axis1"], 0.95, 0.99, colours, linewidth=0.9)
        span = f"{setting.u_lo:g} to {setting.u_hi:g}".replace("-", "\N{MINUS SIGN}")
        panel.set(title=f"{letter}  Optima from {span}", xlabel="Position", ylabel="Probability")
        panel.set(xlim=(-1, 1.25), ylim=(0, 1), xticks=np.linspace(-1, 1, 5))
        panel.label_outer()
    figure.suptitle(
        "The 31 response curves of one Bernoulli draw, coloured by their optima (ticks)"
    )
    return figure


@style.apply_style()
def draw_tables_figure(tables: pd.DataFrame) -> Figure:
    """Recomputed against published entries, and the unimodal model against the best of them."""
    families = list(tables.groupby("family", sort=False)) if "unimodal" in tables else []
    figure = style.create_figure(3.2 * (1 + len(families)), 3.5)
    panels = figure.subplots(1, 1 + len(families), squeeze=False)[0]
    for method, name in METHOD_NAMES.items():
        colour, marker = _METHOD_STYLES[method]
        published = tables[f"{method}_published"]
        panels[0].plot(published, tables[method], marker, color=colour, ms=3, alpha=0.8, label=name)
    panels[0].set(title="a  Tables 1 and 2", xlabel="Published", ylabel="Recomputed")
    panels[0].legend(loc="upper left", handletextpad=0)
    for letter, panel, (family, part) in zip("bc", panels[1:], families, strict=False):
        panel.errorbar(
            part[list(METHOD_NAMES)].max(axis=1),
            part["unimodal"],
            part["unimodal_se"],
            fmt="o",
            color=style.METHOD_COLOURS["unimodal"],
            markersize=3.5,
            elinewidth=0.7,
        )
        panel.set_title(f"{letter}  {str(family).title()}")
        panel.set(xlabel="Best of CA and both PCA axes", ylabel="Unimodal model, ± standard error")
    for panel in panels:
        panel.axline((0, 0), slope=1, color=style.FAINT, linewidth=1, zorder=0)
        panel.set(xlim=(0, 102), ylim=(0, 102), aspect=1)
    figure.suptitle("Recovery of optima, 100 \N{MULTIPLICATION SIGN} mean |r|")
    return figure
