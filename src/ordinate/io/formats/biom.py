"""BIOM tables, in JSON or HDF5."""

import json
from dataclasses import replace

from ordinate._typing import BiomLike
from ordinate.data import Table, as_table
from ordinate.io import limits
from ordinate.io.formats.anndata import find_store, open_store
from ordinate.io.input_file import InputFile
from ordinate.io.parsing.orientation import orient_table
from ordinate.io.source import translate_errors


def read_biom_json(file: InputFile) -> Table | None:
    if not (file.text_head.lstrip()[:1] == "{" and file.decoded[0][-100:].rstrip()[-1:] == "}"):
        return None
    with translate_errors("BIOM in JSON", "biom"):
        import biom

        content = json.loads(file.decoded[0])
        row_count, column_count = content["shape"]
        limits.check_shape(row_count, column_count, 0)
        return _convert_table(biom.Table.from_json(content), file)


def read_biom_hdf5(file: InputFile) -> Table | None:
    if (store := find_store(file)) is None:
        return None
    with open_store(store) as root, translate_errors("BIOM", "biom"):
        import biom

        shape = len(root["observation/ids"]), len(root["sample/ids"])
        limits.check_shape(*shape, len(root["sample/matrix/data"]))
        return _convert_table(biom.Table.from_hdf5(root), file)


def _convert_table(data: BiomLike, file: InputFile) -> Table:
    as_stored = replace(as_table(data), notes=()).transpose()
    return orient_table(as_stored, file.options.transpose, "BIOM has samples in columns")
