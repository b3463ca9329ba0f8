"""The options of a read. `read_table` documents each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

type Codes = str | Mapping[str, float]
type DecimalMark = Literal[".", ","]
type SurveyColumn = str | Literal[False] | None  # a name, none, or detect


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    transpose: bool | None = None
    sheet: str | int | None = None
    delimiter: str | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    row_ids: bool | None = None
    long: bool | Sequence[str] | None = None
    sum_repeats: bool = False
    weights: SurveyColumn = None
    strata: SurveyColumn = None
    clusters: SurveyColumn = None
    metadata_columns: Sequence[str] = ()
    missing_as_zero: bool = False
    codes: Codes | None = None
    as_is: bool = False
    label: str | None = None
    layer: str | None = None
    lazy: bool = False
