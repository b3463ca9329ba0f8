"""The placeholder for cells and metadata that a file does not hold."""

from dataclasses import dataclass
from typing import NoReturn

import pandas as pd

from ordinate.exceptions import TableError


@dataclass(frozen=True, eq=False)
class Omitted:
    """It has the shape and row labels of the original. Any other use raises `TableError`."""

    shape: tuple[int, ...]
    row_labels: pd.Index | None = None

    @property
    def index(self) -> pd.Index:
        return self.refuse() if self.row_labels is None else self.row_labels

    def refuse(self, *args: object, **options: object) -> NoReturn:
        raise TableError(
            "This needs the table or its metadata, and the fit was saved without them. "
            "Save it with include_table=True, or fit it again."
        )

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # libraries probe for their protocols
            raise AttributeError(name)
        self.refuse()

    __array__ = __array_ufunc__ = __getitem__ = __iter__ = __len__ = __neg__ = __abs__ = refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __matmul__ = __gt__ = __lt__ = refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rmatmul__ = refuse
