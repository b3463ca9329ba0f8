"""Input for mypy, never executed. Under --strict an `ignore` fails if its line has no error."""

import numpy as np

import ordinate as od


def check_valid_calls() -> None:
    table = od.read_table("counts.csv")
    od.ca(table.filter(min_total=5).aggregate_columns("genus"))
    od.ca(table.to_frame())
    od.ca(np.ones((3, 3)))
    od.ca([[1, 2], [3, 4]])
    od.unimodal(table, family="poisson")


def check_invalid_calls(table: od.Table) -> None:
    od.ca(object())  # type: ignore[arg-type]
    od.ca("counts.csv")  # type: ignore[arg-type]
    od.unimodal(table, family="posson")  # type: ignore[arg-type]
    table.filter(min_total="5")  # type: ignore[arg-type]
    od.correspondence(table)  # type: ignore[attr-defined]
