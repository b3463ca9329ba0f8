"""Translation of the Python parameters in a library message into command-line flags."""

import ast
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from typer.core import TyperOption

from ordinate.exceptions import TableError

# Used if the command has no option of the parameter's name, in the plural or singular.
_OPTION_BY_PARAMETER = {
    "by": "test",
    "directory": "out",
    "folder": "out",
    "sheet": "metadata_sheet",
    "values": "scores",
}
# Python expressions whose equivalent is not the flag of the same name, and the option that is.
_SPECIAL_CASES = {
    "long=False": ("wide", "--wide"),
    "as_table(table).split()": ("block", "--block N"),
}

_VALUE = r"""'[^']*'|"[^"]*"|\[[^]]*\]|\([^)]*\)|\{[^}]*\}|-?\w+(?:[.+-]\w+)*"""
_PARAMETER = re.compile(
    r"""(?<![\w=,'"/\\-])(?<!\w\()"""  # not within a word, a path, a quoted label or a call
    rf"(?P<tick>`?)(?P<name>[a-z_]+)(?P<equals>=(?P<value>{_VALUE})?)?(?P=tick)"
)
_READER_CALL = re.compile(r",? (?:to|in) read_table or as_table")


def translate_parameters(message: str, options: Mapping[str, TyperOption]) -> str:
    """Replace `name=value`, `name=` and a `name` in backticks by the flag in `options`.

    Parameters that `options` lacks are left as they are.
    """

    def translate_match(match: re.Match[str]) -> str:
        name = match["name"]
        candidates = (name, name.removesuffix("s"), _OPTION_BY_PARAMETER.get(name, name))
        option = next((options[each] for each in candidates if each in options), None)
        if option is None or not (match["tick"] or match["equals"]):
            return match[0]
        return _format_option(option, match["value"])

    for expression, (name, flag) in _SPECIAL_CASES.items():
        if name in options:
            message = message.replace(f"`{expression}`", flag).replace(expression, flag)
    return _READER_CALL.sub("", _PARAMETER.sub(translate_match, message))


@contextmanager
def rename_parameters(**option_names: str) -> Iterator[None]:
    """Rename parameters in a `TableError`, for a call whose options have a prefix."""
    try:
        yield
    except TableError as error:
        pattern = rf"(?<=`)({'|'.join(option_names)})(?=`)|\b({'|'.join(option_names)})(?==)"
        message = re.sub(pattern, lambda match: option_names[match[0]], str(error))
        raise TableError(message) from error


def _format_option(option: TyperOption, source: str | None) -> str:
    """Return `option` as it is typed with the value whose Python source is `source`."""
    flag = option.opts[0]
    if source is None:
        return " or ".join([flag, *option.secondary_opts])
    try:
        value = ast.literal_eval(source)
    except ValueError, SyntaxError:
        value = source
    if value in (..., [...]):
        return f"{flag} {option.metavar or 'VALUE'}"
    if value is True:
        return flag
    if value is False or value is None:
        return (
            option.secondary_opts[0] if option.secondary_opts and value is False else f"no {flag}"
        )
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    items = [*map(str, value)] if isinstance(value, list | tuple) else [str(value)]
    arguments = items if option.multiple else [",".join(items)]
    return " ".join(f"{flag} {shlex.quote(argument)}" for argument in arguments)
