"""A result as an output directory: a self-contained HTML report, figures and data files."""

from ordinate.report.writing import write_report

__all__ = ["write_report"]
