"""R's expression syntax, parsed into a tree of plain data. Nothing is run as code."""

import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from typing import Literal, NamedTuple

from ordinate._formatting import format_list
from ordinate.exceptions import TableError

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_BINARY_PRECEDENCE = {"|": 1, "&": 2, "+": 5, "-": 5, "*": 6, "/": 6, "%in%": 7, ":": 8, "^": 10}
_BINARY_PRECEDENCE |= dict.fromkeys(COMPARISONS, 4)
_UNARY_PRECEDENCE = {"!": 3, "-": 9, "+": 9}
_LOGICAL_CONSTANTS = ("TRUE", "FALSE")

type NodeKind = Literal[
    "column", "all_columns", "number", "string", "logical", "call", "keyword", "operator"
]


class Node(NamedTuple):
    """`text` is a name, a literal or an operator. Parentheses are the operator "(", as in R."""

    kind: NodeKind
    text: str
    operands: tuple[Node, ...] = ()

    def walk(self) -> Iterator[Node]:
        """Yield this node and those below it, in the order of the source."""
        yield self
        for operand in self.operands:
            yield from operand.walk()

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the expression uses."""
        return list(dict.fromkeys(node.text for node in self.walk() if node.kind == "column"))

    def __str__(self) -> str:
        """Return the text that R prints, without backticks."""
        match self:
            case Node("call", name, arguments):
                return f"{name}({', '.join(map(str, arguments))})"
            case Node("keyword", name, (value,)):
                return f"{name} = {value}"
            case Node("operator", "(", (inner,)):
                return f"({inner})"
            case Node("operator", symbol, (operand,)):
                return f"{symbol}{operand}"
            case Node("operator", symbol, operands):
                return (symbol if symbol in "/^:" else f" {symbol} ").join(map(str, operands))
        return f'"{self.text}"' if self.kind == "string" else self.text


def parse_expression(text: str, columns: Sequence[str], functions: Collection[str]) -> Node:
    """Return the tree of `text`. Raise `SyntaxError`, or `TableError` for an unknown name."""
    tokens = deque(_tokenize(text, columns, functions))

    def consume(symbol: str) -> bool:
        return bool(tokens and tokens[0] == Node("operator", symbol) and tokens.popleft())

    def parse_operand() -> Node:
        match token := tokens.popleft() if tokens else None:
            case Node("operator", symbol) if symbol in _UNARY_PRECEDENCE:
                return token._replace(operands=(parse_binary(_UNARY_PRECEDENCE[symbol]),))
            case Node("call") | Node("operator", "("):
                arguments = [parse_argument()]
                while token.kind == "call" and consume(","):
                    arguments.append(parse_argument())
                if consume(")"):
                    return token._replace(operands=tuple(arguments))
            case Node(kind) if kind not in ("operator", "keyword"):
                return token
        raise SyntaxError

    def parse_argument() -> Node:
        if tokens and tokens[0].kind == "keyword":
            return tokens.popleft()._replace(operands=(parse_binary(1),))
        return parse_binary(1)

    def parse_binary(min_precedence: int) -> Node:
        left = parse_operand()
        while tokens and tokens[0].kind == "operator":
            if (precedence := _BINARY_PRECEDENCE.get(tokens[0].text, 0)) < min_precedence:
                break
            operator = tokens.popleft()
            right = parse_binary(precedence + (operator.text != "^"))  # ^ is right-associative
            left = operator._replace(operands=(left, right))
        return left

    tree = parse_binary(1)
    if tokens:
        raise SyntaxError
    return tree


def _tokenize(text: str, columns: Sequence[str], functions: Collection[str]) -> Iterator[Node]:
    """A column's name may hold spaces and operators, so the longest name that matches is taken."""
    bare_names = sorted((x for x in columns if re.search(r"[^\W\d]", x)), key=len, reverse=True)
    bare = "|".join(map(re.escape, bare_names)) or "(?!)"
    pattern = (
        rf"(?P<response>^\s*(?:[\w.]+\s*)?~)|`(?P<quoted>[^`]*)`"
        rf"|(?P<bare>{bare})(?![\w.]|\s*=(?!=)|\s*\()"
        rf"|(?:as\.|splines::)?(?P<call>[\w.]+)\s*\(|(?P<keyword>[\w.]+)\s*=(?!=)"
        rf"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?![\w.])|(?P<dot>\.(?![\w.]))"
        rf"|\"(?P<double>[^\"]*)\"|'(?P<single>[^']*)'|(?P<word>[\w.]+(?: +[\w.]+)*)"
        rf"|(?P<operator>\*\*|%in%|[<>=!]=|\S)"
    )
    for token in re.finditer(pattern, text):
        match token.lastgroup, token[token.lastgroup or 0]:
            case "word", name if name in _LOGICAL_CONSTANTS:
                yield Node("logical", name)
            case "quoted" | "bare" | "word", name:
                if name not in columns:
                    raise _make_unknown_name_error(name, columns)
                yield Node("column", name)
            case "call", name:
                if name not in functions:
                    raise TableError(
                        f"The formula calls {name}(), which is not known. Use "
                        f"{', '.join(functions)}, or add the values to the metadata as a column."
                    )
                yield Node("call", name)
            case "keyword", name:
                yield Node("keyword", name)
            case "number", number:
                yield Node("number", f"{float(number):.15g}")
            case "double" | "single", string:
                yield Node("string", string)
            case "dot", _:
                yield Node("all_columns", ".")
            case "operator", symbol:
                yield Node("operator", "^" if symbol == "**" else symbol)


def _make_unknown_name_error(name: str, columns: Sequence[str]) -> TableError:
    folded = {column.casefold(): column for column in columns}
    matches = get_close_matches(name.casefold(), folded, 1)
    hint = f"Did you mean {folded[matches[0]]!r}? " if matches else ""
    return TableError(
        f"The formula names {name!r}, which is not a column of the metadata. {hint}"
        f"The columns are {format_list(columns, 20)}."
    )
