"""The figures of an analysis, with captions. A builder returns None to omit its figure."""

from collections.abc import Hashable

from ordinate import plot
from ordinate.analysis import Analysis
from ordinate.analysis.significance import select_significant
from ordinate.data.naming import get_nouns
from ordinate.methods.registry import COMPARED_METHODS
from ordinate.plot.data.scores import Variable
from ordinate.plot.data.text import capitalize_first, truncate_label
from ordinate.plot.data.verdicts import get_arches, get_verdicts, select_arch_method
from ordinate.report.content import ReportFigure
from ordinate.report.kinds.ordination import describe_biplot

_MAX_GROUPS = 12  # more cannot be distinguished by colour
_NO_GRADIENT = " With no gradient, this arrangement may be sampling noise."


def build_axis_figures(analysis: Analysis) -> list[ReportFigure | None]:
    """Return the figures behind the verdict on each axis."""
    caption = "An artefact can have a larger eigenvalue than a gradient."
    scree = ReportFigure("scree", "Eigenvalues", caption, plot.scree(analysis))
    return [_build_horseshoe(analysis), scree, _build_axis_matrix(analysis)]


def build_gradient_figures(analysis: Analysis) -> list[ReportFigure | None]:
    """Return the figures of the recommended result."""
    builders = [_build_structure, _build_biplot, _build_third_gradient, _build_heatmap]
    if analysis.structure not in ("cycle", "clusters"):  # whose rows have no order along an axis
        builders += [_build_ford_diagram, _build_order, _build_response_curves]
    return [build(analysis) for build in builders]


def build_metadata(analysis: Analysis) -> ReportFigure | None:
    """Return the figure of the variable of `select_variable`."""
    variable, axis = select_variable(analysis)
    if variable is None:
        return None
    gradient = _name_first_axis(analysis) if axis == 1 else f"gradient {axis}"
    title = f"{truncate_label(variable, 60)} along {gradient}"
    return ReportFigure("metadata", title, "", plot.against(analysis, variable, axis=axis))


def select_variable(analysis: Analysis) -> tuple[Hashable, int]:
    """Return the strongest variable of the first gradient that has one (or None), and its axis."""
    if analysis.metadata is not None and analysis.n_gradients:
        significant = select_significant(analysis.associations)  # by gradient, strongest first
        for _, row in significant.iterrows():
            name, gradients = row["variable"], list(analysis.gradients)
            if row["kind"] == "number" or analysis.metadata[name].nunique() <= _MAX_GROUPS:
                return name, gradients.index(row["gradient"]) + 1
    return None, 1


def _build_horseshoe(analysis: Analysis) -> ReportFigure:
    method, row = select_arch_method(analysis), get_nouns(analysis.table).row
    name, colours = (
        COMPARED_METHODS[method].display_name,
        f"Each {row} has one colour in both panels.",
    )
    if len(get_verdicts(analysis.diagnosis, method)) < 2:
        title, caption = f"The axes of {name}", "An arch needs two axes."
    elif not analysis.n_gradients:
        title, caption = f"The first two axes of {name}", "Neither shows a gradient."
    elif get_arches(analysis.diagnosis, method).empty:
        title, caption = (
            f"{name} and the recommended result",
            f"{name} has no clear arch. {colours}",
        )
    else:
        title = "The arch effect"
        caption = f"{name}'s arch is a function of a gradient, not a further gradient. {colours}"
    return ReportFigure("horseshoe", title, caption, plot.horseshoe(analysis))


def _build_axis_matrix(analysis: Analysis) -> ReportFigure | None:
    if get_verdicts(analysis.diagnosis, "ca")["degree"].count() < 2:
        return None
    caption = "An artefact is a function of other axes. Colours follow the first gradient."
    return ReportFigure("axes", "Pairs of CA axes", caption, plot.axis_matrix(analysis))


def _build_structure(analysis: Analysis) -> ReportFigure | None:
    nouns = get_nouns(analysis.table)
    if analysis.structure == "cycle":
        caption = f"The {nouns.rows} form a ring (left), along which {nouns.columns} turn over."
        return ReportFigure("cycle", "The cycle", caption, plot.cycle(analysis))
    if analysis.structure == "clusters":
        caption = f"The {nouns.rows} of each cluster (left), and its typical {nouns.columns}."
        return ReportFigure("clusters", "The clusters", caption, plot.clusters(analysis))
    return None


def _build_biplot(analysis: Analysis) -> ReportFigure:
    color, nouns = _get_color(analysis), get_nouns(analysis.table)
    caption = describe_biplot(nouns, is_linear=False)
    caption += " Only the horizontal position counts." * (analysis.gradients.shape[1] == 1)
    caption += _NO_GRADIENT * (not analysis.n_gradients)
    title = capitalize_first(f"{nouns.rows} and {nouns.columns}")
    return ReportFigure("biplot", title, caption, plot.biplot(analysis, color))


def _build_third_gradient(analysis: Analysis) -> ReportFigure | None:
    if analysis.gradients.shape[1] < 3:
        return None
    figure = plot.biplot(analysis, _get_color(analysis), axes=(1, 3))
    return ReportFigure("biplot_1_3", "The first and third gradients", "", figure)


def _build_heatmap(analysis: Analysis) -> ReportFigure:
    caption = "A gradient shows as a diagonal band."
    caption += " Sorting makes a faint band even in noise." * (not analysis.n_gradients)
    title = f"The table, sorted along {_name_first_axis(analysis)}"
    return ReportFigure("sorted_table", title, caption, plot.heatmap(analysis))


def _build_ford_diagram(analysis: Analysis) -> ReportFigure | None:
    if not analysis.n_gradients or analysis.table.statistics.minimum < 0:
        return None
    nouns = get_nouns(analysis.table)
    caption = f"The width of a bar is the proportion of a {nouns.column} in its {nouns.row}."
    title = f"Ford diagram along {_name_first_axis(analysis)}"
    return ReportFigure("battleship", title, caption, plot.battleship(analysis))


def _build_order(analysis: Analysis) -> ReportFigure | None:
    if not analysis.n_gradients:
        return None
    title = f"The {get_nouns(analysis.table).rows} in order along {_name_first_axis(analysis)}"
    caption = "Where two intervals overlap widely, the order is uncertain."
    return ReportFigure("order", title, caption, plot.order(analysis))


def _build_response_curves(analysis: Analysis) -> ReportFigure:
    columns = get_nouns(analysis.table).columns
    caption = f"The {columns} shown contribute most to each third of the axis."
    caption += _NO_GRADIENT * (not analysis.n_gradients)
    title = f"Responses along {_name_first_axis(analysis)}"
    return ReportFigure("response_curves", title, caption, plot.response_curves(analysis))


def _name_first_axis(analysis: Analysis) -> str:
    return ("the first axis", "the gradient", "the first gradient")[min(analysis.n_gradients, 2)]


def _get_color(analysis: Analysis) -> Variable:
    blocks = analysis.order["block"].astype("category")
    return blocks.rename("Block") if analysis.diagnosis.blocks else select_variable(analysis)[0]
