"""The methods paragraph of an analysis, which describes only what was fitted."""

from ordinate._formatting import format_list
from ordinate.analysis import Analysis
from ordinate.data.naming import get_nouns
from ordinate.diagnosis.result import format_structure
from ordinate.methods.rc import RCFit
from ordinate.methods.registry import COMPARED_METHODS
from ordinate.methods.unimodal import UnimodalFit
from ordinate.report import phrases
from ordinate.report.kinds import diagnosis, rc, unimodal


def format_methods(analysis: Analysis) -> str:
    """Return the paragraph, whose citations are keys of `methods.references.REFERENCES`."""
    return phrases.join_sentences(
        f"We analysed {phrases.format_size(analysis.table)}.",
        _describe_subset(analysis),
        diagnosis.describe_diagnosis(analysis.diagnosis),
        _describe_design(analysis),
        _describe_comparison(analysis),
        _describe_result(analysis),
        _describe_metadata(analysis),
    )


def _describe_subset(analysis: Analysis) -> str:
    subset, blocks, nouns = analysis.subset, analysis.diagnosis.blocks, get_nouns(analysis.table)
    sentences = []
    if blocks:
        sentences.append(
            f"It had {len(blocks):,} disconnected blocks, and gradients were sought in the "
            f"largest, of {nouns.format_rows(len(blocks[0][0]))}."
        )
    if subset.is_sampled:
        (n, m), is_pooled = (
            subset.table.shape,
            not subset.table.columns.isin(analysis.table.columns).all(),
        )
        columns = (
            f"{m:,} pooled groups of {nouns.columns}" if is_pooled else nouns.format_columns(m)
        )
        sentences.append(
            f"Models were fitted to a random sample of {nouns.format_rows(n)} and {columns}, and "
            "the rest of the table was projected onto the result."
        )
    if subset.diagonal_excess:
        sentences.append("The cells on the diagonal were fitted separately.")
    return " ".join(sentences)


def _describe_design(analysis: Analysis) -> str:
    estimate = analysis.state.estimate
    covariates, groups = estimate.options.covariates, estimate.options.groups
    return phrases.join_sentences(
        "The gradient is one of richness, as the table is nested."
        * (estimate.dimensions.basis == "nested"),
        covariates and f"The effects of {covariates} were removed.",
        groups and f"The levels of {groups} were the independent units.",
    )


def _describe_comparison(analysis: Analysis) -> str:
    methods = format_list([COMPARED_METHODS[key].name_with_citations for key in analysis.fits], 10)
    if "unimodal" not in analysis.fits:
        return f"We compared {methods}, on untransformed values."
    columns = get_nouns(analysis.table).columns
    return (
        f"We compared {methods}. Values were untransformed, except where a method's name says "
        f"otherwise. Each method was fitted to half of the {columns}, and scored by the variance "
        "of the Hellinger-transformed other half that smooth curves along its axes explain."
    )


def _describe_result(analysis: Analysis) -> str:
    result = f"We found {format_structure(analysis.diagnosis)} ({analysis.strength} evidence)"
    if not analysis.n_gradients:
        return f"{result}."
    fit, axes = analysis.fits[analysis.method], analysis.method_axes
    return phrases.join_sentences(
        f"{result}, and took the positions from {'axis' if len(axes) == 1 else 'axes'} "
        f"{format_list(axes)} of {COMPARED_METHODS[analysis.method].inline_name}.",
        unimodal.describe_model(fit) if isinstance(fit, UnimodalFit) else None,
        rc.describe_model(fit) if isinstance(fit, RCFit) else None,
    )


def _describe_metadata(analysis: Analysis) -> str:
    if analysis.associations.empty or not analysis.n_gradients:
        return ""
    return (
        "Metadata were related to the positions afterwards, by Spearman's rho or by the "
        "correlation ratio of ranks, with a Bonferroni adjustment for the number of variables."
    )
