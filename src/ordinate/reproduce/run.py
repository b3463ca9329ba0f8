"""Recompute all tables and figures, and write them to a directory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from ordinate._formatting import format_count
from ordinate._typing import PathName
from ordinate._validation import check_choice
from ordinate.io import open_output_directory
from ordinate.reproduce import horseshoes
from ordinate.reproduce.study import (
    METHOD_NAMES,
    StageCallback,
    compute_deviations,
    recompute_tables,
)
from ordinate.simulate.arguments import parse_integer


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction:
    """`tables` are Lynn and McCulloch's, and `horseshoes` has a row for each gallery table."""

    tables: pd.DataFrame
    horseshoes: pd.DataFrame
    draws: int
    unimodal_draws: int
    files: tuple[Path, ...]

    @property
    def mean_deviation(self) -> float:
        """The mean distance of the recomputed entries from the published ones, in points."""
        return float(compute_deviations(self.tables).mean())

    @property
    def max_deviation(self) -> float:
        """The largest such distance."""
        return float(compute_deviations(self.tables).max())

    @property
    def means(self) -> pd.DataFrame:
        """The tables averaged by family, and by whether the optima are clustered or spread."""
        is_spread = self.tables["u_hi"] - self.tables["u_lo"] > 1
        optima = is_spread.map({True: "spread", False: "clustered"}).rename("optima")
        groups = self.tables.groupby(["family", optima], sort=False)
        return groups.mean().filter(regex="^(ca|pca|unimodal$)")

    def __repr__(self) -> str:
        means = self.means
        display = pd.DataFrame(index=means.index)
        for method, name in METHOD_NAMES.items():
            pairs = zip(means[method], means[f"{method}_published"], strict=True)
            display[name] = [f"{actual:.0f} ({published:.0f})" for actual, published in pairs]
        drawn = f"{format_count(self.draws, 'table')} drawn for each setting"
        if self.unimodal_draws:
            display["unimodal"] = means["unimodal"].round().astype(int)
            drawn += f", and the unimodal model fitted to {self.unimodal_draws:,} of them"
        return "\n".join(
            [
                "Lynn and McCulloch's Tables 1 and 2: 100 x mean |r| with the true optima.",
                f"{drawn}.",
                "",
                display.reset_index().to_string(index=False),
                "",
                "Published values are in brackets. Single entries differ from them by "
                f"{self.mean_deviation:.1f} on average, and {self.max_deviation:.1f} at most.",
                f"Wrote {format_count(len(self.files), 'file')} to {self.files[0].parent}:",
                *(f"  {path.name}" for path in self.files),
            ]
        )


def reproduce(
    folder: PathName,
    draws: int = 200,
    seed: int = 0,
    progress: StageCallback | None = None,
    *,
    unimodal_draws: int = 10,
    figure_format: Literal["png", "pdf", "svg"] = "png",
) -> Reproduction:
    """Write the tables and figures of both papers as CSV and image files.

    Parameters
    ----------
    folder : str or path
        The output directory, which is created if necessary. Only the unmodified files of an
        earlier `reproduce` are replaced.
    draws : int, default 200
        Tables simulated for each setting of Tables 1 and 2. Fewer are too noisy to match single
        entries.
    seed : int, default 0
    progress : callable, optional
        Called as `progress(stage, done, total)` after each step.
    unimodal_draws : int, default 10
        The number of those tables to which `unimodal` is also fitted.
    figure_format : {"png", "pdf", "svg"}, default "png"

    Returns
    -------
    Reproduction
        Print it for a summary.

    Raises
    ------
    TableError
        If an argument is invalid, `folder` is not writable, or it holds a conflicting file.
    """
    draws = parse_integer("draws", draws)
    unimodal_draws = min(draws, parse_integer("unimodal_draws", unimodal_draws, 0))
    check_choice("figure_format", figure_format, ("png", "pdf", "svg"))
    with open_output_directory(folder, command="reproduce") as staging:
        tables = recompute_tables(draws, seed, progress, unimodal_draws=unimodal_draws)
        summary, names = _write_files(staging, tables, seed, figure_format, progress)
    files = tuple(Path(folder).expanduser() / name for name in names)
    return Reproduction(tables, summary, draws, unimodal_draws, files)


def _write_files(
    directory: Path, tables: pd.DataFrame, seed: int, suffix: str, progress: StageCallback | None
) -> tuple[pd.DataFrame, list[str]]:
    """Compute the rest, and write everything. Return the gallery's summary and the file names."""
    from ordinate.plot.style import save_figure
    from ordinate.reproduce import figures, gallery

    errors = figures.compute_limit_errors()
    meixner = [horseshoes.fit_gallery_case(case) for case in horseshoes.MEIXNER_CASES]
    uniform = [horseshoes.fit_gallery_case(case) for case in horseshoes.UNIFORM_CASES]
    summary = pd.DataFrame([entry.summarize() for entry in meixner + uniform])
    by_classes = horseshoes.compute_singular_values_by_classes()
    by_family = tables.round(2).groupby("family")
    frames = {
        "table1_poisson": by_family.get_group("poisson"),
        "table2_bernoulli": by_family.get_group("bernoulli"),
        "figure1_limits": errors,
        "gallery": summary,
        "gallery_cuts": by_classes.reset_index(),
    }
    images = {
        "tables": figures.draw_tables_figure(tables),
        "figure1_limits": figures.draw_limits_figure(errors),
        "figure2_curves": figures.draw_curves_figure(seed),
        "gallery_meixner": gallery.draw_gallery(meixner, "Meixner classes: RC needs fewer axes"),
        "gallery_uniform": gallery.draw_gallery(uniform, "Uniform margins: CA needs fewer axes"),
        "gallery_cuts": gallery.draw_cuts_figure(by_classes),
    }
    for name, frame in frames.items():
        frame.to_csv(directory / f"{name}.csv", index=False, float_format="%.7g")
    for done, (name, image) in enumerate(images.items(), 1):
        save_figure(image, directory / f"{name}.{suffix}")
        if progress:
            progress("Figures", done, len(images))
    return summary, [f"{name}.csv" for name in frames] + [f"{name}.{suffix}" for name in images]
