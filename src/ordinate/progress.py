"""A progress bar for work that takes over two seconds, in a terminal or a notebook.

Stages nest, and share one line. A thread draws it, so it appears on time during a long BLAS call,
and a stage costs its caller only a counter.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import takewhile
from threading import Event, Thread, current_thread, main_thread
from time import monotonic
from typing import TYPE_CHECKING

from ordinate._typing import ProgressCallback

if TYPE_CHECKING:
    from rich.table import Table

type ProgressOption = ProgressCallback | bool | None

PROGRESS_DELAY_SECONDS = 2.0
_REFRESH_SECONDS = 0.2
_CALLBACK_INTERVAL_SECONDS = 0.5


@dataclass(eq=False)
class Stage:
    """A running part of the work, with `completed` of `total` steps. `total` is None if unknown."""

    description: str
    progress: ProgressOption = None
    total: int | None = None
    completed: int = 0
    start_time: float = field(default_factory=monotonic)
    _next_callback_time: float = 0

    def report(self, description: str) -> None:
        """Replace the description, and pass it to the callback."""
        self.description = description
        if callable(self.progress):
            self.progress(description)

    def advance(self, step_count: int = 1) -> None:
        """Count completed steps, and pass the count to the callback at most twice a second."""
        self.completed += step_count
        if callable(self.progress) and (now := monotonic()) >= self._next_callback_time:
            self._next_callback_time = now + _CALLBACK_INTERVAL_SECONDS
            seconds = now - self.start_time
            self.progress(f"{self.description}: step {self.completed}, {seconds:.0f} s")

    def track[T](self, items: Iterable[T]) -> Iterator[T]:
        """Yield `items`, and advance by one step after each."""
        for item in items:
            yield item
            self.advance()


_stages: list[Stage] = []  # of the main thread, from the outermost


@contextmanager
def show_progress(
    description: str, progress: ProgressOption = None, total: int | None = None
) -> Iterator[Stage]:
    """Run a block, or a decorated function, as a stage of the progress bar.

    If `progress` is False or a callback, the bar omits this stage and those within it.
    """
    stage = Stage(description, progress, total)
    with ExitStack() as cleanup:
        if current_thread() is main_thread():
            _stages.append(stage)
            cleanup.callback(_stages.remove, stage)
            if _stages == _get_visible_stages() == [stage] and (_is_notebook() or _is_terminal()):
                finished = Event()
                thread = Thread(target=_draw_until, args=[finished, stage], daemon=True)
                thread.start()
                cleanup.callback(thread.join)
                cleanup.callback(finished.set)
        yield stage


def _get_visible_stages() -> list[Stage]:
    return list(takewhile(lambda stage: stage.progress in (None, True), _stages.copy()))


def _is_notebook() -> bool:
    return type(sys.stderr).__module__.startswith(("ipykernel.", "google.colab."))


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def _draw_until(finished: Event, outermost: Stage) -> None:
    if finished.wait(PROGRESS_DELAY_SECONDS):
        return
    with _open_notebook_display() if _is_notebook() else _open_terminal_display() as draw:
        while not finished.is_set():
            draw(_render_stages(_get_visible_stages() or [outermost]))
            finished.wait(_REFRESH_SECONDS)


@contextmanager
def _open_terminal_display() -> Iterator[Callable[[Table], object]]:
    from rich.console import Console
    from rich.live import Live

    console = Console(stderr=True)
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield lambda line: live.update(line, refresh=True)


@contextmanager
def _open_notebook_display() -> Iterator[Callable[[Table], object]]:
    """rich's own `Live` needs ipywidgets in a notebook."""
    handle = sys.modules["IPython.display"].display({"text/plain": ""}, raw=True, display_id=True)
    try:
        yield handle.update
    finally:
        handle.update({"text/plain": ""}, raw=True)


def _render_stages(stages: list[Stage]) -> Table:
    """Return a line with the time, the outermost known proportion, and every description."""
    from rich.progress_bar import ProgressBar
    from rich.table import Column, Table
    from rich.text import Text

    counted = next((stage for stage in stages if stage.total), stages[-1])
    descriptions = dict.fromkeys(stage.description for stage in stages if stage.description)
    text = ": ".join(descriptions)
    if not counted.total and counted.completed:
        text += f", step {counted.completed:,}"
    line = Table.grid(Column(min_width=7), Column(min_width=20), Column(), padding=(0, 1))
    line.add_row(
        str(timedelta(seconds=int(monotonic() - stages[0].start_time))),
        ProgressBar(counted.total, counted.completed, width=20),
        Text(text, no_wrap=True, overflow="ellipsis"),
    )
    return line
