"""The options of every command that works on distances."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from ordinate.cli.console import console
from ordinate.cli.flags import rename_parameters
from ordinate.cli.inputs import MetadataFile, TableFile
from ordinate.cli.options import as_choice, option
from ordinate.exceptions import TableError

if TYPE_CHECKING:
    import pandas as pd

    from ordinate.data.distance_matrix import DistanceMatrix

_option = partial(option, panel="Distances")

_MATRIX_OPTIONS = {"file", "distances", "sheet", "delimiter", "encoding", "max_rows", "drop_row"}


@dataclass(frozen=True, kw_only=True)
class DistanceFile(TableFile):
    """A table and the metric for it, or a file of distances."""

    metric: Annotated[
        str | None,
        _option(
            "bray_curtis (the default), jaccard, sorensen, hellinger, chord, chi_square, "
            "euclidean, aitchison, robust_aitchison, unweighted_unifrac, weighted_unifrac or "
            "weighted_normalized_unifrac."
        ),
    ] = None
    transform: Annotated[
        str | None, _option("log1p, sqrt, presence, proportions, hellinger, chord or wisconsin.")
    ] = None
    tree: Annotated[
        str | None, _option("For UniFrac: a Newick tree, or a .qza of one.", metavar="FILE")
    ] = None
    pseudocount: Annotated[float | None, _option("For aitchison: added to every cell.")] = None
    rarefy: Annotated[
        int | None, _option("First subsample every row to this total.", metavar="DEPTH")
    ] = None
    rarefy_seed: Annotated[int, _option("The seed of that subsample.", min=0)] = 0
    max_rows: Annotated[int | None, _option("Raise the limit on the number of rows.")] = None
    distances: Annotated[
        bool, _option("FILE is a matrix of distances. Usually detected.", "--distances")
    ] = False

    @property
    def limit_arguments(self) -> dict[str, Any]:
        """`max_rows` as a keyword argument, if it is given. Its default depends on the method."""
        return {} if self.max_rows is None else {"max_rows": self.max_rows}

    @contextmanager
    def open_distances(self) -> Iterator[tuple[DistanceMatrix, pd.DataFrame | None]]:
        """Yield the distances and any metadata, with the cluster connected if there is one."""
        from ordinate.data.distance_matrix import as_distances, is_distance_matrix
        from ordinate.methods.distance import compute_distances, rarefy

        if (distances := self._read_matrix()) is not None:
            yield self._filter_matrix(distances), self.read_metadata()
            return
        with self.opened() as (table, metadata):
            if is_distance_matrix(table):
                yield self._filter_matrix(as_distances(table)), metadata
                return
            if self.rarefy is not None:
                with rename_parameters(depth="rarefy"):
                    table = rarefy(table, self.rarefy, self.rarefy_seed)
            console.progress("Computing distances")
            distances = compute_distances(
                table,
                as_choice(self.metric or "bray_curtis"),
                as_choice(self.transform),
                tree=self.tree,
                pseudocount=self.pseudocount,
                **self.limit_arguments,
            )
            yield distances, metadata

    def _read_matrix(self) -> DistanceMatrix | None:
        from ordinate.io.distances import is_distance_file, read_distances

        if self.file is None or self.example:
            return None
        if not self.distances and (self.as_is or not is_distance_file(Path(self.file))):
            return None
        return read_distances(
            self.file,
            sheet=self.sheet,
            delimiter=self.delimiter,
            decimal=as_choice(self.decimal),
            encoding=self.encoding,
        )

    def _filter_matrix(self, distances: DistanceMatrix) -> DistanceMatrix:
        from ordinate._formatting import format_list
        from ordinate.data.labels import make_label_mask

        applicable = _MATRIX_OPTIONS | {field.name for field in fields(MetadataFile)}
        for field in fields(self):
            if field.name not in applicable and getattr(self, field.name) != field.default:
                flag = field.name.replace("_", "-")
                raise TableError(f"--{flag} applies to a table, but FILE holds distances. Omit it.")
        if not (mask := make_label_mask(self.drop_row or (), distances.rows, "row")).any():
            return distances
        note = f"Left out by name: {format_list(distances.rows[mask])}."
        return replace(distances.take(~mask), notes=(*distances.notes, note))
