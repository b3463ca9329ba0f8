"""The right-hand side of an R formula, expanded into terms."""

from collections.abc import Sequence
from typing import NamedTuple

from ordinate.exceptions import TableError
from ordinate.formula.bases import BASES
from ordinate.formula.expressions import FUNCTIONS
from ordinate.formula.syntax import COMPARISONS, Node, parse_expression

_CALLS = ("Condition", "factor", *BASES, "I", *FUNCTIONS, "c")

type Variable = Node  # a column, or a function of columns; `str` gives its label
type Term = tuple[Variable, ...]


class Formula(NamedTuple):
    """Terms in R's order: main effects, then interactions of two, and so on."""

    conditions: list[Term]
    terms: list[Term]


def format_term(term: Term) -> str:
    """Return the label that R gives `term`, such as "pH:Use"."""
    return ":".join(map(str, term))


def parse_formula(text: str, columns: Sequence[str]) -> Formula:
    """Parse a formula over `columns`, such as "pH * Use + log(Depth) + Condition(Block)"."""
    conditions: list[Term] = []
    variable_order: dict[Variable, int] = {}

    def make_term(variable: Variable) -> Term:
        variable_order.setdefault(variable, len(variable_order))
        return (variable,)

    def expand(node: Node) -> list[Term]:
        match node:
            case Node("operator", "(" | "+", operands):
                return [term for operand in operands for term in expand(operand)]
            case Node("operator", "-", (*kept, removed)):
                terms = [term for operand in kept for term in expand(operand)]
                excluded = [set(term) for term in expand(removed)]
                return [term for term in terms if set(term) not in excluded]
            case Node("operator", ":", (left, right)):
                return _cross_terms(expand(left), expand(right))
            case Node("operator", "*", (left, right)):
                first, second = expand(left), expand(right)
                return first + second + _cross_terms(first, second)
            case Node("operator", "/", (left, right)):
                outer = expand(left)
                return outer + _cross_terms([sum(outer, ())], expand(right))
            case Node("operator", "%in%", (left, right)):
                return _cross_terms(expand(left), [sum(expand(right), ())])
            case Node("operator", "^", (base, Node("number", power))) if float(power) >= 1:
                terms = factors = expand(base)
                for _ in range(int(min(float(power), len(factors))) - 1):
                    terms = _sort_unique_terms(terms + _cross_terms(terms, factors))
                return terms
            case Node("operator", symbol) if symbol in (*COMPARISONS, "&", "|", "!"):
                raise TableError(
                    f"formula={text!r} has {symbol} outside I(). Write a comparison as I(x > 2)."
                )
            case Node("call", "Condition", (argument,)):
                conditions.extend(expand(argument))
                return []
            case Node("number", "0" | "1"):  # the predictors are always centred
                return []
            case Node("all_columns"):
                return [make_term(Node("column", name)) for name in columns]
            case Node("column" | "call") if node.columns:
                return [make_term(node)]
        raise SyntaxError

    def sort_terms(terms: list[Term]) -> list[Term]:
        """R orders the variables of a term by their first appearance in the formula."""
        return [tuple(sorted(x, key=variable_order.__getitem__)) for x in _sort_unique_terms(terms)]

    try:
        if not isinstance(text, str):
            raise SyntaxError
        terms = sort_terms(expand(parse_expression(text, columns, _CALLS)))
    except SyntaxError, RecursionError:
        raise TableError(
            f"formula={text!r} cannot be parsed. Join metadata columns with + * : or -, as in "
            '"pH + Use + Condition(Depth)", and put unusual names between `backticks`.'
        ) from None
    conditions = sort_terms(conditions)
    return Formula(conditions, [term for term in terms if term not in conditions])


def _cross_terms(first: list[Term], second: list[Term]) -> list[Term]:
    return [tuple(dict.fromkeys(left + right)) for left in first for right in second]


def _sort_unique_terms(terms: list[Term]) -> list[Term]:
    first: dict[frozenset[Variable], Term] = {}
    for term in terms:
        first.setdefault(frozenset(term), term)
    return sorted(first.values(), key=len)
