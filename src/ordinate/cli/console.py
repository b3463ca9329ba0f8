"""Results go to standard output; progress, warnings and errors go to standard error."""

import json
import re
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import NamedTuple

from typer.core import TyperOption

from ordinate._typing import PathName
from ordinate.cli.flags import translate_parameters
from ordinate.exceptions import OrdinateWarning
from ordinate.progress import show_progress

PROGRESS_DELAY_SECONDS = 5.0  # the minimum interval between progress lines in a log
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Invocation(NamedTuple):
    """The running command: its top-level name, options by name, and possible input paths."""

    command: str
    options: Mapping[str, TyperOption]
    paths: Sequence[PathName]


def escape_controls(text: str) -> str:
    """Escape control characters, since labels from a file could hold terminal commands."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_to_stderr(text: str) -> None:
    """Print `text` to standard error, with control characters escaped."""
    print(escape_controls(text), file=sys.stderr, flush=True)


class Console:
    """The state of one run. Warnings are deferred, since the result may show them as notes."""

    @contextmanager
    def open_session(self, arguments: Sequence[str] = ()) -> Iterator[None]:
        """Reset the state for the command line `arguments`, and record warnings meanwhile."""
        with (
            warnings.catch_warnings(record=True) as self._warnings,
            ExitStack() as self._progress_bar,
        ):
            warnings.simplefilter("always", OrdinateWarning)
            self.arguments = arguments
            self.invocation = Invocation("", {}, ())
            self._last_progress_time = monotonic()
            self._is_terminal = sys.stderr.isatty()
            self._stage = self._progress_bar.enter_context(show_progress(""))
            yield

    def translate_message(self, message: str) -> str:
        """Return a library message with the running command's flags for its parameters."""
        return translate_parameters(message, self.invocation.options)

    def progress(self, step: str) -> None:
        """Show `step` in the progress bar, or without a terminal as a rate-limited log line."""
        self._stage.report(escape_controls(step))
        if (
            not self._is_terminal
            and monotonic() - self._last_progress_time > PROGRESS_DELAY_SECONDS
        ):
            self._last_progress_time = monotonic()
            print_to_stderr(step)

    def print_text(self, text: str) -> None:
        """Print the result, and then any warning that `text` does not contain."""
        self._progress_bar.close()
        print(escape_controls(text), flush=True)
        self.print_warnings(text)

    def print_json(self, content: object) -> None:
        """Print the result as JSON, and then every warning."""
        self._progress_bar.close()
        print(json.dumps(content, indent=1, allow_nan=False), flush=True)
        self.print_warnings()

    def print_warnings(self, printed_text: str = "") -> None:
        """Print each distinct warning that is not part of `printed_text`."""
        messages = (self.translate_message(str(warning.message)) for warning in self._warnings)
        for message in dict.fromkeys(messages):
            if message not in printed_text:
                print_to_stderr(f"Note: {message}")


console = Console()
