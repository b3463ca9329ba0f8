"""The Dask backend of `chunks`. A partition is one Dask chunk, which a worker may split further.

Nothing is scattered: all that a task needs is in its graph, so the scheduler can repeat the work
of a worker that is lost.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any
from uuid import uuid4

import dask
import dask.array
import distributed  # noqa: F401  (it defines the setting `_LARGE_GRAPH`)
from dask.base import get_scheduler
from dask.utils import parse_bytes

_FAN_IN = 8
_LARGE_GRAPH = "distributed.admin.large-graph-warning-threshold"


def map_partitions(function: Callable[..., Any], matrix: Any, per_row: Sequence[Any]) -> Any:
    """Return a lazy array of `function(partition, *its rows of each array in per_row)`."""
    # As a separate task, the function and its closure are sent once to each worker.
    arguments = [
        dask.delayed(function, name=_make_task_name("function")),
        None,
        matrix,
        ("row", "column"),
    ]
    for number, part in enumerate(per_row):
        if part is None:
            arguments += [None, None]
        else:
            trailing_axes = (f"{number}.{axis}" for axis in range(1, part.ndim))
            arguments += [_match_chunks(matrix, part), ("row", *trailing_axes)]
    return dask.array.blockwise(
        _call_function,
        ("row", "column"),
        *arguments,
        name=_make_task_name("pass"),
        meta=matrix._meta,
        align_arrays=False,
        concatenate=True,
    )


def compute_partitions(
    function: Callable[..., Any],
    matrix: Any,
    per_row: Sequence[Any],
    add: Callable[[Any, Any], Any] | None = None,
) -> list[Any]:
    """Return each partition's result; or with `add`, only their sum, reduced on the workers."""
    results = map_partitions(function, matrix, per_row)
    keys = [key for (key,) in results.__dask_keys__()]
    graph = dict(results.__dask_optimize__(results.__dask_graph__(), keys))
    while add and len(keys) > 1:
        name, starts = _make_task_name("sum"), range(0, len(keys), _FAN_IN)
        sums = {(name, start): (reduce, add, keys[start : start + _FAN_IN]) for start in starts}
        graph, keys = graph | sums, list(sums)
    with _raise_graph_threshold(per_row):
        return list(get_scheduler(collections=[results])(graph, keys))


def persist_rows(matrix: Any, part: Any) -> Any:
    """Persist `part`, which has a row for each row of `matrix`, on the workers."""
    with _raise_graph_threshold([part]):
        return _match_chunks(matrix, part).persist()


def _match_chunks(matrix: Any, part: Any) -> Any:
    chunks = (matrix.chunks[0], *part.shape[1:])
    if dask.is_dask_collection(part):
        return part.rechunk(chunks)
    return dask.array.from_array(part, chunks, name=_make_task_name("rows"), asarray=False)


def _raise_graph_threshold(per_row: Sequence[Any]) -> Any:
    """Exclude `per_row` from Dask's large-graph warning, which should concern only the table."""
    byte_count = sum(
        getattr(part, "nbytes", 0) for part in per_row if not dask.is_dask_collection(part)
    )
    return dask.config.set({_LARGE_GRAPH: parse_bytes(dask.config.get(_LARGE_GRAPH)) + byte_count})


def _call_function(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _make_task_name(kind: str) -> str:
    return f"ordinate_{kind}-{uuid4().hex}"
