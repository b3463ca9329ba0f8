"""`ordinate reproduce`."""

from pathlib import Path
from typing import Annotated

from ordinate.cli.console import console
from ordinate.cli.options import Seed, option


def run_reproduce(
    out: Annotated[Path, option("The directory to write into.", metavar="DIR")] = Path(
        "reproduction"
    ),
    draws: Annotated[int, option("Simulated tables for each setting.")] = 200,
    unimodal_draws: Annotated[int, option("How many of them the unimodal model fits.")] = 10,
    seed: Seed = 0,
) -> None:
    """Recompute the tables and figures of the two papers behind this program.

    They are Lynn and McCulloch (n.d.), and Baccini, Caussinus and de Falguerolles (1994).

    Example: ordinate reproduce --out papers
    """
    from ordinate.reproduce import reproduce

    def show_progress(stage: str, completed: int, total: int) -> None:
        console.progress(f"{stage}: {completed} of {total}")

    result = reproduce(out, draws, seed, show_progress, unimodal_draws=unimodal_draws)
    console.print_text(repr(result))
