"""The call that produced a result, from which a report writes the code that repeats it."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cache, wraps
from io import IOBase
from typing import Any, NamedTuple

import pandas as pd

from ordinate.progress import show_progress

_ATTRIBUTE = "_recorded_call"  # not a field, so a modified copy of the result does not inherit it


class Call(NamedTuple):
    """A function's name, and the `arguments` that were passed. A method's first is "self"."""

    name: str
    arguments: Mapping[str, Any]
    defaults: Mapping[str, Any]

    def get_argument(self, name: str) -> Any:
        """Return the value of the parameter `name`, or None if the function has no such one."""
        return self.arguments.get(name, self.defaults.get(name))


def record_call[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Decorate a public function or method, so that `get_call` finds its call on its result.

    The call is also a stage of the progress bar, subject to any `progress` argument.
    """
    get_signature = cache(lambda: inspect.signature(function))  # annotations may not resolve yet

    @wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        signature = get_signature()
        bound = signature.bind(*args, **kwargs)
        bound.arguments.update({name: _snapshot(value) for name, value in bound.arguments.items()})
        with show_progress(function.__name__, bound.arguments.get("progress")):
            result = function(*bound.args, **bound.kwargs)
        arguments = {name: value for name, value in bound.arguments.items() if name != "progress"}
        defaults = {
            name: parameter.default
            for name, parameter in signature.parameters.items()
            if parameter.default is not parameter.empty
        }
        vars(result)[_ATTRIBUTE] = Call(function.__name__, arguments, defaults)
        return result

    return wrapper


def get_call(result: object) -> Call | None:
    """Return the call that produced `result`, or None if none was recorded."""
    return getattr(result, "__dict__", {}).get(_ATTRIBUTE)


def _snapshot(value: object) -> object:
    """Protect an argument from later edits. A shallow copy suffices under copy-on-write."""
    if isinstance(value, Iterator | list) and not isinstance(value, IOBase):
        return list(value)
    return value.copy(deep=False) if isinstance(value, pd.DataFrame | pd.Series) else value
