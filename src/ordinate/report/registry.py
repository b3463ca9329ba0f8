"""The function that builds the content of each kind of result."""

from pkgutil import resolve_name

import pandas as pd

from ordinate.exceptions import TableError
from ordinate.report.content import Context, ReportContent
from ordinate.results.calls import get_call

# By the name of the result's class or its nearest base; for a frame, of the call that returned it.
BUILDERS = {
    "Analysis": "analysis.content:build_content",
    "Diagnosis": "diagnosis:build_content",
    "Ordination": "ordination:build_content",
    "ConstrainedFit": "constrained:build_content",
    "DBRDAFit": "constrained:build_content",
    "RCFit": "rc:build_content",
    "AssociationFit": "layers:build_content",
    "UnimodalFit": "unimodal:build_content",
    "PCoAFit": "distance:build_pcoa",
    "NMDSFit": "distance:build_nmds",
    "Calibration": "calibration:build_content",
    "VariationPartition": "permutation_tests:build_partition",
    "TermSelection": "permutation_tests:build_selection",
    "EnvFit": "posthoc:build_envfit",
    "Procrustes": "posthoc:build_procrustes",
    "ConfidenceEllipses": "posthoc:build_ellipses",
    "Result": "summary:build_content",
    "anova": "permutation_tests:build_anova",
    "permanova": "permutation_tests:build_permanova",
    "pairwise_permanova": "permutation_tests:build_pairwise",
    "permdisp": "permutation_tests:build_permdisp",
    "test_columns": "unimodal:build_column_tests",
    "predict": "calibration:build_prediction",
    "association_table": "rc:build_comparison",
    "link_table": "rc:build_comparison",
    "weighted_averages": "posthoc:build_averages",
}


def find_builder(result: object) -> str | None:
    """Return the entry of `BUILDERS` for `result`, or None if it has no report."""
    names = [kind.__name__ for kind in type(result).__mro__]
    if isinstance(result, pd.DataFrame | pd.Series) and (call := get_call(result)):
        names = [call.name]
    return next((BUILDERS[name] for name in names if name in BUILDERS), None)


def build_content(result: object, context: Context) -> ReportContent:
    """Return the content for `result`, or raise `TableError` if it has no report."""
    if (builder := find_builder(result)) is None:
        raise TableError(
            "Expected a result of ordinate, such as that of od.analyze, od.ca or od.permanova, "
            f"unmodified; got {type(result).__name__}."
        )
    content: ReportContent = resolve_name(f"ordinate.report.kinds.{builder}")(result, context)
    return content
