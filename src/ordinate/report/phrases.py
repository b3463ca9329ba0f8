"""Sentences that several methods paragraphs share."""

from collections.abc import Hashable, Iterable, Sequence

import pandas as pd

from ordinate._formatting import format_list
from ordinate.data import Table
from ordinate.data.distance_matrix import DistanceMatrix, as_distances, is_distance_matrix
from ordinate.data.naming import get_nouns
from ordinate.engines.distance.metrics import METRICS
from ordinate.notes import Note, find_note
from ordinate.plot.data.text import truncate_label
from ordinate.results.calls import Call

_TRANSFORMS = {
    "log1p": "transformed to log(1 + y)",
    "sqrt": "square-root transformed",
    "presence": "reduced to presence and absence",
    "proportions": "divided by their {row} totals",
    "hellinger": "Hellinger-transformed, as square roots of proportions "
    "(Legendre and Gallagher 2001)",
    "chord": "chord-transformed, to give each {row} unit length (Legendre and Gallagher 2001)",
    "wisconsin": "divided by their {column} maxima, and then by their {row} totals",
    "clr": "transformed to centred log-ratios of 1 + y (Aitchison 1986)",
}


def format_size(table: Table) -> str:
    """Return such as "a table of 70 sites and 35 species"."""
    nouns, (n, m) = get_nouns(table), table.shape
    return f"a table of {nouns.format_rows(n)} and {nouns.format_columns(m)}"


def describe_preparation(table: Table) -> str:
    """Return a sentence on how `table` was filtered, aggregated and rarefied, or ""."""
    nouns, steps = get_nouns(table), []
    for note in table.notes:
        match note:
            case Note(code="excluded", values={"side": side, "count": count, "reason": reason}):
                format_side = nouns.format_rows if side == "row" else nouns.format_columns
                steps.append(f"excluded {format_side(count)} {reason}")
            case Note(code="aggregated", values={"by": rank}):
                steps.append(f"summed the {nouns.columns} by {rank}")
            case Note(code="rarefied", values={"depth": depth}):
                steps.append(f"rarefied each {nouns.row} to a total of {depth:,}")
    return f"Beforehand, we {format_list(steps, 10)}." * bool(steps)


def describe_transform(transform: str | None, table: Table | None) -> str:
    """Return a sentence that states `transform`, also if it is None."""
    if transform is None:
        return "Values were not transformed."
    text = _TRANSFORMS.get(transform, f"given the {transform} transform")
    return f"Values were {text.format(**get_nouns(table)._asdict())}."


def describe_sample_size(tables: Sequence[Table]) -> str:
    """Return a sentence if any of `tables` has an effective sample size, else ""."""
    if any(table.records is not None for table in tables):
        return "Tests and standard errors allow for the survey design (Rao and Scott 1984)."
    is_scaled = any(table.sample_size is not None for table in tables)
    return "Cells were scaled to the effective sample size." * is_scaled


def describe_distances(distances: DistanceMatrix) -> str:
    """Return sentences on how `distances` were computed."""
    if distances.metric is None:
        return "The distances were computed beforehand."
    text = _describe_metric(distances.metric, distances.transform, distances.table)
    pseudocount = distances.recipe and distances.recipe.pseudocount
    return f"{text} The pseudocount was {pseudocount:g}." if pseudocount else text


def describe_distance_arguments(call: Call, table: Table | None) -> str:
    """Return the same for a `call` that takes a table or distances as `data`."""
    if is_distance_matrix(data := call.get_argument("data")):
        return describe_distances(as_distances(data))
    metric = call.get_argument("metric") or "bray_curtis"
    return _describe_metric(metric, call.get_argument("transform"), table)


def describe_permutations(call: Call, notes: Iterable[str] = ()) -> str:
    """Return a sentence on the permutations of the test `call`, or "" if there were none."""
    count = call.get_argument("permutations")
    if count is None or (isinstance(count, int) and not count):
        return ""
    if pd.api.types.is_list_like(count):
        return f"P-values are from {len(count):,} supplied permutations."
    templates = {
        "groups": " of whole levels of {}",
        "blocks": " within levels of {}",
        "series": ", as cyclic shifts in the order of {}",
    }
    restrictions = "".join(
        template.format(_format_variable(value))
        for name, template in templates.items()
        if (value := call.get_argument(name)) is not None
    )
    if note := find_note(notes, "enumerated"):
        return f"P-values are from all {note.values['count']:,} permutations{restrictions}."
    seed = call.get_argument("seed")
    return f"P-values are from {count:,} permutations{restrictions} (seed {seed})."


def join_sentences(*sentences: str | None) -> str:
    """Join those of `sentences` that are not empty."""
    return " ".join(filter(None, sentences))


def _describe_metric(metric: str, transform: str | None, table: Table | None) -> str:
    name, rows = METRICS[metric].display_name, get_nouns(table).rows
    citation = " (Bray and Curtis 1957)" * (metric == "bray_curtis")
    preparation = describe_transform(transform, table)
    return f"{preparation} We computed {name} distances{citation} between {rows}."


def _format_variable(value: object) -> str:
    name: Hashable = value if isinstance(value, str) else getattr(value, "name", None)
    return truncate_label(name or "a supplied variable", 60)
