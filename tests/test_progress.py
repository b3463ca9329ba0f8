import io
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import ordinate as od
from ordinate import progress
from ordinate.progress import show_progress


class TerminalStream(io.StringIO):
    def isatty(self):
        return True


class NotebookStream(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.fixture
def replace_stderr(monkeypatch):
    monkeypatch.setattr(progress, "PROGRESS_DELAY_SECONDS", 0)
    monkeypatch.setattr(progress, "_REFRESH_SECONDS", 0.005)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")

    def replace(stream):
        monkeypatch.setattr(sys, "stderr", stream)
        return stream

    return replace


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_terminal_shows_nested_stages_and_erases_the_line_after_an_error(replace_stderr):
    stream, thread_count = replace_stderr(TerminalStream()), threading.active_count()
    with pytest.raises(ZeroDivisionError), show_progress("Outer"):  # noqa: PT012
        with show_progress("[red]Inner") as stage:
            assert list(stage.track("abc")) == ["a", "b", "c"]
            wait_until(lambda: "Outer: [red]Inner, step 3" in stream.getvalue())
        raise ZeroDivisionError
    assert stream.getvalue().endswith("\x1b[2K")
    assert sys.stderr is stream
    assert threading.active_count() == thread_count


def test_notebook_updates_one_display_and_empties_it(replace_stderr, monkeypatch):
    stream, updates = replace_stderr(NotebookStream()), []
    handle = SimpleNamespace(update=lambda content, **_: updates.append(content))
    module = SimpleNamespace(display=lambda *_, **__: handle)
    monkeypatch.setitem(sys.modules, "IPython.display", module)
    with show_progress("Fitting", total=4):
        wait_until(lambda: updates)
    assert "Fitting" in updates[0]._repr_mimebundle_([], [])["text/html"]
    assert updates[-1] == {"text/plain": ""}
    assert not stream.getvalue()


@pytest.mark.parametrize(
    ("stream_type", "option"), [(io.StringIO, None), (TerminalStream, False), (TerminalStream, len)]
)
def test_no_thread_draws_in_a_log_or_with_progress_off(replace_stderr, stream_type, option):
    stream, thread_count = replace_stderr(stream_type()), threading.active_count()
    with show_progress("Outer", option), show_progress("Inner"):
        assert threading.active_count() == thread_count
    assert not stream.getvalue()


def test_public_calls_name_their_stages(monkeypatch):
    stages, advance = set(), progress.Stage.advance

    def record_stages(stage, step_count=1):
        advance(stage, step_count)
        if stage.completed == stage.total:
            stages.add(tuple(each.description for each in progress._get_visible_stages()))

    monkeypatch.setattr(progress.Stage, "advance", record_stages)
    counts = np.random.default_rng(0).poisson(3, (12, 8))
    od.permanova(counts, pd.DataFrame({"x": range(12)}), "x")
    assert stages == {
        ("permanova", "compute_distances", "Computing distances"),
        ("permanova", "Permuting"),
    }


def test_short_work_shows_nothing(monkeypatch):
    monkeypatch.setattr(progress, "PROGRESS_DELAY_SECONDS", 60)
    monkeypatch.setattr(sys, "stderr", stream := TerminalStream())
    with show_progress("Fitting"):
        pass
    assert not stream.getvalue()


def test_callback_gets_every_description_and_rate_limited_steps(monkeypatch):
    monkeypatch.setattr(progress, "_CALLBACK_INTERVAL_SECONDS", 60)
    messages = []
    with show_progress("Analyzing", messages.append) as stage:
        stage.report("Fitting")
        stage.advance()
        stage.advance()
    assert [message.split(",")[0] for message in messages] == ["Fitting", "Fitting: step 1"]
