"""The table formats. A format is detected from a file's contents, never from its name."""

from collections.abc import Callable

from ordinate.data import Table
from ordinate.exceptions import TableError
from ordinate.io.formats.anndata import read_anndata
from ordinate.io.formats.biom import read_biom_hdf5, read_biom_json
from ordinate.io.formats.bracken import read_bracken
from ordinate.io.formats.cornell import read_cornell
from ordinate.io.formats.darwin_core import read_darwin_core
from ordinate.io.formats.humann import read_humann
from ordinate.io.formats.long import read_long
from ordinate.io.formats.matrix_market import read_matrix_market
from ordinate.io.formats.metaphlan import read_metaphlan
from ordinate.io.formats.mothur import read_mothur
from ordinate.io.formats.neotoma import read_neotoma
from ordinate.io.formats.pangaea import read_pangaea
from ordinate.io.formats.qiime_levels import read_qiime_levels
from ordinate.io.formats.turboveg import read_turboveg
from ordinate.io.formats.wide import build_wide_table
from ordinate.io.input_file import InputFile

# A reader returns None for a file of another format.
type Reader = Callable[[InputFile], Table | None]

# In the order in which they are tried: binary formats, text, and then layouts of cells.
READERS: tuple[Reader, ...] = (
    read_anndata,
    read_biom_hdf5,
    read_matrix_market,
    read_biom_json,
    read_cornell,
    read_mothur,
    read_metaphlan,
    read_bracken,
    read_humann,
    read_qiime_levels,
    read_neotoma,
    read_turboveg,
    read_darwin_core,
    read_long,
    read_pangaea,
)
LAZY_READERS: tuple[Reader, ...] = (read_anndata,)


def read_detected_format(file: InputFile) -> Table:
    """Read `file` with the first reader that accepts it, or else as a wide table."""
    for read in LAZY_READERS if file.options.lazy else READERS:
        if (table := read(file)) is not None:
            return table
    if file.options.lazy:
        raise TableError(
            "lazy=True requires AnnData or Zarr. Omit it, or convert the table with write_table."
        )
    return build_wide_table(file.grid, file.options)
