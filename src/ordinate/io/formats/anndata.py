"""AnnData in HDF5 or Zarr, and plain Zarr arrays: in memory, or lazily in chunks of rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._formatting import format_list
from ordinate._typing import Matrix
from ordinate.data import Table
from ordinate.data.convert import as_matrix
from ordinate.exceptions import TableError
from ordinate.io import limits
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.orientation import orient_table
from ordinate.io.source import HDF5_SIGNATURE, translate_errors

if TYPE_CHECKING:
    import h5py
    import zarr

type _Node = h5py.Group | h5py.Dataset | zarr.Group | zarr.Array

CHUNK_CELLS = 2**22  # stored cells in a chunk of a lazy table


def read_anndata(file: InputFile) -> Table | None:
    if (store := find_store(file)) is None:
        return None
    options = file.options
    extra = "dask" if options.lazy else "anndata"
    with open_store(store) as root, translate_errors("AnnData", extra):
        if not hasattr(root, "shape") and "observation" in root:  # BIOM
            return None
        key = _find_matrix_key(root, options.layer)
        cells = _open_matrix(root, key)
        if len(cells.shape) != 2:
            raise TableError(f"The store holds an array of shape {cells.shape}; expected 2 axes.")
        n, m = cells.shape
        stored_count = root[key]["data"].shape[0] if hasattr(cells, "format") else n * m
        limits.check_shape(n, m, 0 if options.lazy else stored_count)
        values = (
            _map_lazily(cells, stored_count, store, key) if options.lazy else as_matrix(cells[:])
        )
        if key:
            obs, var = _read_annotations(root, store, key)
            metadata = (frame if frame.shape[1] else None for frame in (obs, var))
            table = Table(values, obs.index, var.index, (), next(metadata), next(metadata))
        else:
            table = Table(values, pd.RangeIndex(n), pd.RangeIndex(m))
    return orient_table(table, options.transpose)


def find_store(file: InputFile) -> Path | BytesIO | None:
    """Return what `open_store` opens, or None if `file` is neither Zarr nor HDF5."""
    if file.path and file.is_directory:
        is_zarr = any((file.path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray"))
        return file.path if is_zarr else None
    if file.is_hdf5_on_disk:
        return file.path
    return BytesIO(file.data) if file.data.startswith(HDF5_SIGNATURE) else None


@contextmanager
def open_store(store: Path | BytesIO) -> Iterator[_Node]:
    """Yield the root of a Zarr directory, or of an HDF5 file or stream."""
    if isinstance(store, Path) and store.is_dir():
        with translate_errors("Zarr", "dask"):
            import zarr

            yield zarr.open(store, mode="r")
    else:
        with translate_errors("HDF5", "anndata,biom"):
            import h5py

            with h5py.File(store, "r") as file:
                yield file


def _find_matrix_key(root: _Node, layer: str | None) -> str:
    """A plain array is its own root, with the key ""."""
    if hasattr(root, "shape"):
        return ""
    if "obs" not in root or "var" not in root:
        raise TableError("The store is neither AnnData nor BIOM. Export the table as one of them.")
    keys = {key[:3]: key for key in ("raw.X", "raw/X") if _has_key(root, key)}
    keys |= {name: f"layers/{name}" for name in (root["layers"] if "layers" in root else ())}
    if layer is None and "X" in root:
        return "X"
    if layer in keys:
        return keys[layer]
    advice = f"Choose among {format_list(keys)} with layer=." if keys else "It has no layers."
    raise TableError(f"The store has no {f'layer {layer!r}' if layer else 'X'}. {advice}")


def _has_key(root: _Node, key: str) -> bool:
    group, _, name = key.rpartition("/")
    if group and (group not in root or hasattr(root[group], "shape")):  # an absent raw is a scalar
        return False
    return name in (root[group] if group else root)


def _read_annotations(root: _Node, store: Path | BytesIO, key: str) -> list[pd.DataFrame]:
    import anndata

    is_raw = key.startswith("raw")
    nodes = root["obs"], root[key.replace("X", "var") if is_raw else "var"]
    if all(node.attrs.get("encoding-type") == "dataframe" for node in nodes):
        return [anndata.io.read_elem(node) for node in nodes]
    # Before version 0.7 the frames were record arrays, which only the full readers decode.
    is_zarr = isinstance(store, Path) and store.is_dir()
    data = anndata.read_zarr(store) if is_zarr else anndata.read_h5ad(store)
    return [data.obs, (data.raw if is_raw else data).var]


def _open_matrix(root: _Node, key: str) -> _Node:
    """Return an object whose slices of rows are read from disk."""
    node = root[key] if key else root
    if hasattr(node, "shape"):
        return node
    from anndata.io import sparse_dataset

    return sparse_dataset(node)


def _map_lazily(cells: _Node, stored_count: int, store: Path | BytesIO, key: str) -> Matrix:
    import dask.array

    layout = getattr(cells, "format", "dense")
    if not isinstance(store, Path) or layout == "csc":
        raise TableError(
            "lazy=True reads chunks of rows from a file on disk, which must be dense or CSR and "
            "not gzipped. Save it so (X = X.tocsr()), or read it into memory."
        )
    n, m = cells.shape
    step = max(1, CHUNK_CELLS * n // max(stored_count, 1))
    if (stored_step := (getattr(cells, "chunks", None) or [1])[0]) <= step:
        step -= step % stored_step  # so that no stored chunk is decompressed twice
    meta = sparse.csr_array((0, 0)) if layout == "csr" else np.empty((0, 0))
    chunks = dask.array.core.normalize_chunks((step, m), (n, m))
    values: Matrix = dask.array.map_blocks(
        _read_rows, store.resolve(), key, chunks=chunks, dtype=float, meta=meta
    )
    return values


def _read_rows(path: Path, key: str, block_info: dict[int | None, dict[str, Any]]) -> Matrix:
    """Each task opens the file itself, so that it can run in any process."""
    start, stop = block_info[None]["array-location"][0]
    with open_store(path) as root:
        return as_matrix(_open_matrix(root, key)[start:stop])
