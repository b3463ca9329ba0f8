"""The options that save a fit."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import ordinate as od
from ordinate.cli.console import print_to_stderr
from ordinate.cli.options import option

if TYPE_CHECKING:
    from ordinate.results.base import Result


@dataclass(frozen=True, kw_only=True)
class SaveOptions:
    save: Annotated[Path | None, option("Save the fit, for ordinate predict.", metavar="FILE")] = (
        None
    )
    include_table: Annotated[
        bool, option("Save the table and metadata with the fit.", "--include-table")
    ] = False

    def check_path(self) -> None:
        """Refuse an unusable --save before the fit takes its time."""
        if self.save is not None and self.save.parent.exists():
            from ordinate.methods.persistence.archive import check_save_path

            check_save_path(self.save, overwrite=False)

    def write_fit(self, fit: Result) -> None:
        if self.save is not None:
            from ordinate.methods.distance.result import TableDistanceOrdination

            self.save.parent.mkdir(parents=True, exist_ok=True)  # it may be --out
            od.save_fit(fit, self.save, include_table=self.include_table)
            print_to_stderr(f"Saved the fit to {self.save}.")
            if isinstance(fit, TableDistanceOrdination) and not self.include_table:
                print_to_stderr(
                    "Note: ordinate predict needs the fitted rows to compute distances. "
                    "To use it, save the fit with --include-table."
                )
