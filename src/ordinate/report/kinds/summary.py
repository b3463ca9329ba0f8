"""The report on a result that has no builder of its own: its summary and its tables."""

from dataclasses import fields

import pandas as pd

from ordinate.report.content import Context, Paragraph, ReportContent, ReportTable
from ordinate.results.base import Result


def build_content(result: Result, context: Context) -> ReportContent:
    headline, _, details = result.summary().partition("\n")
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    tables = [
        ReportTable(name.replace("_", " ").capitalize(), "", pd.DataFrame(value), name)
        for name, value in values.items()
        if isinstance(value, pd.DataFrame | pd.Series) and name != "metadata"
    ]
    return ReportContent(
        headline=headline,
        sections={"": [Paragraph(details, "summary")], "Tables": tables},
        methods=f"{headline}.",
        notes=result.notes,
    )
