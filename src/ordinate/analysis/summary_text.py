"""The verdict in words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate.analysis.selection import MethodChoice
from ordinate.analysis.significance import select_significant
from ordinate.data import Table
from ordinate.data.naming import Nouns, get_column_names
from ordinate.diagnosis import Diagnosis
from ordinate.diagnosis.result import format_structure
from ordinate.methods.registry import COMPARED_METHODS

_ORDINALS = ("first", "second", "third", "fourth")


def format_headline(diagnosis: Diagnosis, has_uneven_totals: bool, nouns: Nouns) -> str:
    verb = "has" if diagnosis.n_gradients else "shows"
    doubt = ", but the evidence is weak" * bool(diagnosis.steps["close"][1])
    predicate = f"{verb} {format_structure(diagnosis)}{doubt}."
    predicate += f" Its {nouns.rows} do differ in their totals." * has_uneven_totals
    if count := len(diagnosis.blocks):
        return f"The table falls into {count:,} separate blocks. The largest {predicate}"
    return f"The table {predicate}"


def format_blocks(diagnosis: Diagnosis, nouns: Nouns) -> str:
    if not (blocks := diagnosis.blocks):
        return ""
    members = [
        f"({number}) {format_list(rows, 3)}" for number, (rows, _) in enumerate(blocks[:3], 1)
    ]
    return (
        f"The blocks are disconnected: they share no {nouns.column}. Their {nouns.rows} are "
        f"{'; '.join(members)}{'; and more' * (len(blocks) > 3)}. Each is centred on its own, so "
        "compare positions only within a block. Analyse each block separately."
    )


def format_evidence(diagnosis: Diagnosis, covariates: str | None, nouns: Nouns) -> str:
    steps, last = diagnosis.steps, diagnosis.steps.iloc[-1]
    sentences = [f"The effects of {covariates} were removed first."] if covariates else []
    if (clusters := diagnosis.clusters) is not None:
        sizes = format_list(clusters.value_counts().sort_index().tolist())
        sentences.append(
            f"Unordered groups of {sizes} {nouns.rows} predict held-out cells better than "
            "gradients do, so the axes only separate the groups."
        )
    elif diagnosis.angles is not None:
        sentences.append(
            "A closed loop predicts held-out cells better than a line or a plane does. It takes "
            f"two axes, and each {nouns.row} has an angle on it."
        )
    else:
        sentences += _describe_gains(steps[steps["counted"] & steps["gain"].notna()])
        if weak := [
            _ORDINALS[k - 1] for k in steps.index[steps["counted"] & steps["close"]] if k > 1
        ]:
            sentences.append(f"The evidence is weak for the {format_list(weak)}.")
        sentences.append(_describe_remainder(last, diagnosis.n_gradients))
    if diagnosis.strength == "moderate" and not last["counted"]:
        sentences.append("A further, weak gradient cannot be excluded.")
    return " ".join(filter(None, sentences))


def format_recommendation(choice: MethodChoice, axes: tuple[int, ...], gradient_count: int) -> str:
    if not gradient_count:
        return choice.reason
    is_leading = axes == tuple(range(1, len(axes) + 1))
    which = "" if is_leading else f", {'axis' if len(axes) == 1 else 'axes'} {format_list(axes)}"
    return f"Use {COMPARED_METHODS[choice.method].full_name}{which}. {choice.reason}"


def format_axes(diagnosis: Diagnosis, has_diagonal: bool, nouns: Nouns) -> str:
    """Describe CA and PCA, which users have usually run already."""
    axes, sentences = diagnosis.axes, []
    axes = axes[
        axes["method"].isin(["ca", "pca"]) & ((axes["verdict"] == "gradient") | (axes["axis"] <= 3))
    ]
    if not diagnosis.n_gradients:
        axes = axes[axes["verdict"] != "noise"]
    for method in ("ca", "pca"):
        records = axes[axes["method"] == method].to_dict("records")
        parts = [
            f"axis {r['axis']} {_format_predicate(r['verdict'], r['description'])}" for r in records
        ]
        sentences += [f"{method.upper()} {'; '.join(parts)}."] * bool(parts)
    if axes["degree"].notna().any():
        sentences.append("Arches and other curves are artefacts of the method, not findings.")
    patterns = axes["pattern"][axes["method"] == "ca"]
    if (patterns == "one row").any() and not has_diagonal:
        sentences.append(
            f"Check that {nouns.row}; it has been kept in. Try without it (drop_rows=), or make it "
            "supplementary in CA (supplementary_rows=)."
        )
    if (patterns == "subgroup").any():
        sentences.append(
            f"That subgroup differs from the other {nouns.rows}; examine it separately."
        )
    return " ".join(sentences)


def format_order(order: pd.DataFrame, nouns: Nouns) -> str:
    main = order[order["block"] == 1]
    widths = main["rank_upper"] - main["rank_lower"]
    if half_width := int(np.median(widths) / 2 + 0.5):
        precision = (
            f"A typical rank among the {len(main):,} is known to within about {half_width:,}."
        )
    elif count := int((widths > 0).sum()):
        precision = f"{nouns.format_rows(count)} could change places with a neighbour."
    else:
        precision = "No rank is in doubt."
    return f'The {nouns.rows} run from "{main.index[0]}" to "{main.index[-1]}". {precision}'


def format_meanings(
    table: Table, names: list[str], columns: pd.DataFrame, associations: pd.DataFrame, noun: str
) -> Iterator[str]:
    """Yield a paragraph for each of the axes `names`. `noun` is "gradient" or "axis"."""
    for ordinal, name in zip(_ORDINALS, names, strict=False):
        own, sentences = columns[columns["gradient"] == name], []
        ends = {end: own.index[own["where"] == end][:2] for end in ("low", "high")}
        texts = {
            end: format_list(get_column_names(table, ids)) for end, ids in ends.items() if len(ids)
        }
        if len(texts) == 2:
            sentences.append(f"leads from {texts['low']} (low) to {texts['high']} (high)")
        else:
            sentences += [f"has most {text} at its {end} end" for end, text in texts.items()]
        if len(tested := associations[associations["gradient"] == name]):
            sentences.append(f"is associated with {_format_strongest(tested)}")
        if sentences:
            yield f"The {f'{ordinal} ' * (len(names) > 1)}{noun} {'. It '.join(sentences)}."


def format_totals(associations: pd.DataFrame) -> str:
    return f"The totals are associated with {_format_strongest(associations)}." * bool(
        len(associations)
    )


def _describe_gains(counted: pd.DataFrame) -> list[str]:
    if counted.empty:
        return []
    gains = format_list([f"{gain:.0%}" for gain in counted["gain"]])
    subject = "The gradient lowers" if len(counted) == 1 else "In turn, the gradients lower"
    sentences = [f"{subject} the deviance of held-out cells by {gains}."]
    if len(counted) > 3:
        explained = 1 - (1 - counted["gain"]).cumprod().to_numpy()
        sentences.append(
            f"The first three are given. They explain {explained[2]:.0%} of that deviance, which "
            f"is {explained[2] / explained[3]:.0%} of what four explain."
        )
    return sentences


def _describe_remainder(last: pd.Series, gradient_count: int) -> str:
    """Say why the `last` step was not counted."""
    is_held_out = pd.notna(last["gain"])
    if last["counted"]:
        return "" if is_held_out else "The three strongest are given; some association remains."
    if last["close"]:
        further = " further" * bool(gradient_count)
        return f"There is a hint of a{further} gradient, but it is not significant."
    if last["detectable"]:
        return "The association that is left is detectable, but too small to matter."
    if gradient_count:
        return ""
    if is_held_out:
        return "A gradient does not improve the prediction of held-out cells."
    return "The association between rows and columns is not significant."


def _format_predicate(verdict: str, description: str) -> str:
    if verdict == "noise":
        return "is noise"
    has_verb = description.startswith(("follows", "comes", "only", "lies"))
    return description if has_verb else f"is {description}"


def _format_strongest(associations: pd.DataFrame) -> str:
    texts = [
        f"{r['variable']} (Spearman's rho {r['rho']:.2f})"
        if r["kind"] == "number"
        else f"{r['variable']} (rank eta {r['strength']:.2f})"
        for r in select_significant(associations).head(3).to_dict("records")
    ]
    return format_list(texts) or "none of the metadata"
