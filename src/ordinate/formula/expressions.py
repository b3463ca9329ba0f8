"""The values of a formula's expressions. Only the operations listed here can be computed."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from ordinate._formatting import format_list
from ordinate._typing import Array
from ordinate.data.variables import convert_to_numbers, format_level
from ordinate.exceptions import TableError
from ordinate.formula.syntax import COMPARISONS, Node

FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
}
_UNARY: dict[str, np.ufunc] = {"-": np.negative, "+": np.positive, "!": np.logical_not}
_BINARY: dict[str, np.ufunc] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power,
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "==": np.equal, "!=": np.not_equal, "&": np.logical_and, "|": np.logical_or,
}  # fmt: skip


def evaluate_expression(node: Node, metadata: pd.DataFrame) -> pd.Series:
    """Return a column of `metadata` as it is, or the finite numbers or booleans of `node`."""
    if node.kind == "column":
        return _get_column(metadata, node.text)
    with np.errstate(all="ignore"):
        values = pd.Series(np.broadcast_to(_compute(node, metadata), len(metadata)), metadata.index)
    convert_to_numbers(str(node), values)
    return values


def evaluate_constants(name: str, node: Node, call: Node) -> Array:
    """Return the number, or c() of numbers, that `node` gives for the argument `name` of `call`."""
    if not node.columns:
        with np.errstate(all="ignore"):
            values = np.array([_compute(x, pd.DataFrame()) for x in _list_items(node)], float)
        if np.isfinite(values).all():
            return values
    raise TableError(f"{name}= in {call} must be finite numbers, not columns; got {node}.")


def bind_arguments(call: Node, parameters: Sequence[str]) -> dict[str, Node]:
    """Match the arguments of `call` to `parameters`: by name first, and the others in order."""
    bound = {x.text: x.operands[0] for x in call.operands if x.kind == "keyword"}
    positional = [x for x in call.operands if x.kind != "keyword"]
    bound |= zip((name for name in parameters if name not in bound), positional, strict=False)
    if len(bound) < len(call.operands) or parameters[0] not in bound or set(bound) - {*parameters}:
        raise TableError(
            f"The formula's {call} has invalid arguments; {call.text}() takes "
            f"{', '.join(parameters)}, each at most once."
        )
    return bound


def _compute(node: Node, metadata: pd.DataFrame) -> Array:
    def compute_numbers(operand: Node) -> Array:
        values = np.asarray(_compute(operand, metadata), float)
        if values.ndim and np.isnan(values).any():  # a comparison would hide it
            convert_to_numbers(str(operand), pd.Series(values, metadata.index))
        return values

    match node:
        case Node("column", name):
            return convert_to_numbers(name, _get_column(metadata, name))
        case Node("number", text):
            return np.asarray(float(text))
        case Node("logical", text):
            return np.asarray(text == "TRUE")
        case Node("operator", "(", (inner,)) | Node("call", "I", (inner,)):
            return _compute(inner, metadata)
        case Node("operator", "%in%", (left, right)):
            equalities = [Node("operator", "==", (left, item)) for item in _list_items(right)]
            if not right.columns:
                return np.asarray(np.any([_compute(x, metadata) for x in equalities], axis=0))
        case Node("operator", "==" | "!=" as symbol, operands) if _are_text(operands, metadata):
            first, second = (_compute_text(operand, metadata) for operand in operands)
            return np.asarray(_BINARY[symbol](first, second))
        case Node("operator", symbol, (operand,)):
            return np.asarray(_UNARY[symbol](compute_numbers(operand)))
        case Node("operator", symbol, operands) if symbol in _BINARY:
            return np.asarray(_BINARY[symbol](*map(compute_numbers, operands)))
        case Node("call", name) if name in FUNCTIONS:
            arguments = bind_arguments(node, ("x", "base") if name == "log" else ("x",))
            values = FUNCTIONS[name](compute_numbers(arguments["x"]))
            base = arguments.get("base")
            return values if base is None else np.asarray(values / np.log(compute_numbers(base)))
    raise TableError(
        f"The formula's {node} cannot be computed. Use numbers, columns, + - * / ^, "
        f"{' '.join(COMPARISONS)}, & | !, %in% c(...) and {', '.join(FUNCTIONS)}. Text can only be "
        "compared with a column, by ==, != or %in%."
    )


def _are_text(operands: Sequence[Node], metadata: pd.DataFrame) -> bool:
    """Return whether all `operands` are strings or columns, and one of them is not numeric."""
    if any(x.kind not in ("string", "column") for x in operands):
        return False
    return any(
        x.kind == "string" or _get_column(metadata, x.text).infer_objects().dtype.kind == "O"
        for x in operands
    )


def _compute_text(node: Node, metadata: pd.DataFrame) -> Array:
    if node.kind == "string":
        return np.asarray(node.text)
    return np.array([format_level(value) for value in _get_column(metadata, node.text)], str)


def _list_items(node: Node) -> tuple[Node, ...]:
    return node.operands if node[:2] == ("call", "c") else (node,)


def _get_column(metadata: pd.DataFrame, name: str) -> pd.Series:
    indices = [index for index, column in enumerate(metadata.columns) if str(column) == name]
    if len(indices) != 1:
        raise TableError(f"The metadata needs one column called {name!r}, and has {len(indices)}.")
    values = metadata.iloc[:, indices[0]]
    if (missing := values.isna()).any():
        raise TableError(
            f"The metadata has no value of {name!r} for rows "
            f"{format_list(metadata.index[missing])}. Fill them in, remove those rows from "
            f"the table, or remove {name!r} from the formula."
        )
    return values
