"""The interactive view: BokehJS draws it, and explorer.js connects it to its controls."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from html import escape
from importlib.resources import files

import pandas as pd

from ordinate.diagnosis import Diagnosis
from ordinate.exceptions import TableError
from ordinate.plot import style
from ordinate.plot.data.explorer import ExplorerData, encode_explorer
from ordinate.plot.data.scores import Plottable, get_plot_scores

_NOTEBOOK_DATA_BYTES = 3_000_000


@dataclass(frozen=True)
class Explorer:
    """An interactive view, which a notebook displays. `html` is a page that needs no network."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return (
            '<iframe title="Interactive ordination" sandbox="allow-scripts" '
            f'style="width: 100%; height: 1100px; border: 0" srcdoc="{escape(self.html)}"></iframe>'
        )


def explore(
    result: Plottable,
    metadata: pd.DataFrame | None = None,
    *,
    diagnosis: Diagnosis | None = None,
    scaling: str | None = None,
) -> Explorer:
    """Return an interactive view for a notebook, with every column of the metadata.

    Choose the method and axes, colour and shape rows by a variable, find a row or column by name,
    select rows to see their values, and click a column to see its response.

    Parameters
    ----------
    result : Ordination, Analysis or DataFrame
        A DataFrame holds the row scores of another program.
    metadata : DataFrame, optional
        Joined by row id. By default, the metadata of `result` or of its table.
    diagnosis : Diagnosis, optional
        The verdicts on the axes of an ordination. An analysis has its own.
    scaling : str, optional
        One of `result.scalings`; by default the first.

    Returns
    -------
    Explorer
        Its `html` embeds the metadata and the table's values, and so does a saved notebook.

    Raises
    ------
    TableError
        If `result` has no axes, `scaling` is unknown, or no id of `metadata` matches.
    """
    if not (scores := get_plot_scores(result, scaling)).axis_titles:
        raise TableError("`result` has no axes to explore. See its notes.")
    variables = scores.get_metadata(metadata)
    data = encode_explorer(result, variables, diagnosis, scaling, _NOTEBOOK_DATA_BYTES)
    scripts = read_scripts()
    return Explorer(
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Ordination</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{format_policy(scripts)}">'
        '<body style="max-width: 47rem; background: #fff; font-family: system-ui, sans-serif">'
        + format_fragment(data)
        + "".join(f"<script>{script}</script>" for script in scripts)
    )


def format_fragment(data: ExplorerData) -> str:
    """Return the view's markup, style and data. It stays hidden until `read_scripts` have run."""
    markup = files(__name__).joinpath("explorer.html").read_text("utf-8")
    markup = markup.replace("PALETTE", " ".join(style.PALETTE[:-1]))
    return f'{markup}<script type="application/json" id="explorer-data">{data.text}</script>'


def read_scripts() -> list[str]:
    """Return BokehJS and the view's own script, in the order in which they must run."""
    bokeh = files("bokeh") / "server" / "static" / "js"
    paths = bokeh / "bokeh.min.js", bokeh / "bokeh-api.min.js", files(__name__) / "explorer.js"
    return [path.read_text("utf-8") for path in paths]


def format_policy(scripts: Iterable[str]) -> str:
    """Return a Content-Security-Policy that allows only these inline `scripts`, and no request."""
    hashes = (b64encode(sha256(script.encode()).digest()).decode() for script in scripts)
    sources = " ".join(f"'sha256-{digest}'" for digest in hashes)
    return f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src {sources}"
