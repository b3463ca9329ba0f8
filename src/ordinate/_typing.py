"""Type aliases and structural types.

Inputs from other libraries are protocols, not their classes: a class whose stubs a user has not
installed is `Any` to a type checker, and a union that holds `Any` accepts every argument.
"""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from scipy.sparse import csr_array


class DaskArray(Protocol):
    """A lazy matrix. In a `Table`, each chunk holds complete rows."""

    @property
    def shape(self) -> tuple[Any, ...]: ...
    @property
    def chunks(self) -> Any: ...
    @property
    def _meta(self) -> Any: ...
    def __dask_graph__(self) -> Any: ...
    def map_blocks(self, func: Any, *args: Any, **kwargs: Any) -> DaskArray: ...
    def to_delayed(self) -> Any: ...


class SupportsToNumpy(Protocol):
    """A pandas or polars DataFrame, or an xarray DataArray."""

    def to_numpy(self) -> Any: ...


class SupportsToPandas(Protocol):
    """An Arrow table."""

    def to_pandas(self) -> Any: ...


class SparseLike(Protocol):
    """A SciPy sparse array or matrix."""

    def tocsr(self) -> Any: ...


class AnnDataLike(Protocol):
    """An AnnData, or its `raw`."""

    @property
    def var_names(self) -> Any: ...


class BiomLike(Protocol):
    """A `biom.Table`."""

    @property
    def matrix_data(self) -> Any: ...


type Array = NDArray[Any]
type Chunk = Array | csr_array[Any, tuple[int, int]]
type Matrix = Chunk | DaskArray
type ExternalTable = (
    Array
    | Sequence[Sequence[float]]
    | SupportsToNumpy
    | SupportsToPandas
    | SparseLike
    | DaskArray
    | AnnDataLike
    | BiomLike
)
type PathName = str | PathLike[str]
type ProgressCallback = Callable[[str], object]
