"""A line's amount as arithmetic on its columns. The text is parsed into plain data, and never run.

A formula is a column's name, a number, or a list of a sign and two formulas: ["*", "Quantity", "UnitPrice"].
"""

import math
import operator
import re
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.names import find_name
from centroidal.wording import option, quoted

Formula = str | float | list[Any]

_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_LEVELS = (("+", "-"), ("*", "/"))  # the loosest first
_MAX_TOKENS = 100
_QUOTED = r""""[^"]+"|'[^']+'|`[^`]+`|\[[^\]]+\]"""
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?"
_ENDS = r"(?=\s*(?:[-+*/)]|$))"


class _Token(NamedTuple):
    sign: str | None = None
    operand: Formula = ""


def parse_formula(text: str, names: Sequence[str]) -> Formula:
    """`names` may hold spaces, signs and brackets: the longest that fits is taken. Quotes around one settle it."""
    tokens = deque(_tokens(text, names))

    def take(*signs: str) -> str | None:
        return tokens.popleft().sign if tokens and tokens[0].sign in signs else None

    def chain(level: int) -> Formula:
        if level == len(_LEVELS):
            return operand()
        left = chain(level + 1)
        while sign := take(*_LEVELS[level]):
            left = [sign, left, chain(level + 1)]
        return left

    def operand() -> Formula:
        if take("-"):
            return ["*", -1.0, operand()]
        if take("("):
            inner = chain(0)
            if not take(")"):
                raise _unreadable(text, "a bracket is not closed")
            return inner
        if not tokens or tokens[0].sign:
            raise _unreadable(text, "a column or a number is missing")
        return tokens.popleft().operand

    formula = chain(0)
    if tokens:
        raise _unreadable(text, "a sign is missing, or a bracket is not opened")
    if not columns_in(formula):
        raise _unreadable(text, "it names no column")
    return formula


def _tokens(text: str, names: Sequence[str]) -> list[_Token]:
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(
        rf"\s*(?:(?P<known>{known}){_ENDS}|(?P<quoted>{_QUOTED})|(?P<number>{_NUMBER}){_ENDS}|(?P<sign>[-+*/()])"
        r"|(?P<other>[^-+*/()]+))",
        re.IGNORECASE,
    )
    tokens: list[_Token] = []
    for found in pattern.finditer(text.strip()):
        if len(tokens) == _MAX_TOKENS:
            raise _unreadable(text, f"it has more than {_MAX_TOKENS} parts")
        if found["sign"] or found["number"]:
            tokens.append(_Token(found["sign"], float(found["number"] or 0)))
            continue
        name = found["quoted"][1:-1] if found["quoted"] else found[0].strip()
        try:
            tokens.append(_Token(operand=find_name(name, names)))
        except InputError as error:
            raise InputError(f"{option('amount')} takes columns, numbers, + - * / and brackets. {error}") from None
    return tokens


def _unreadable(text: str, reason: str) -> InputError:
    example = option("amount", "Quantity * Unit price")
    return InputError(f"Cannot read the amount {quoted(text)}: {reason}. Write it like {example}.")


def columns_in(formula: Formula) -> list[str]:
    """Also refuses what is no formula, as one may come from a file."""
    match formula:
        case str():
            return [formula]
        case int() | float() if math.isfinite(formula):
            return []
        case [sign, left, right] if sign in _OPERATIONS:
            return list(dict.fromkeys(columns_in(left) + columns_in(right)))
    raise InputError(f"The amount holds {quoted(formula)}, which is no column, finite number or operation.")


def written(formula: Formula) -> str:
    def within(part: Formula, bracketed: Sequence[str]) -> str:
        return f"({written(part)})" if isinstance(part, list) and part[0] in bracketed else written(part)

    if not isinstance(formula, list):
        return formula if isinstance(formula, str) else f"{formula:g}"
    sign, left, right = formula
    looser = _LEVELS[0] if sign in _LEVELS[1] else ()
    return f"{within(left, looser)} {sign} {within(right, {'-': _LEVELS[0], '/': [*_OPERATIONS]}.get(sign, looser))}"


def evaluate(formula: Formula, columns: Mapping[str, pl.Series]) -> pl.Series:
    """Null where a cell is missing, or a divisor is 0."""

    def expression(part: Formula) -> pl.Expr:
        if isinstance(part, list):
            return _OPERATIONS[part[0]](expression(part[1]), expression(part[2]))
        return pl.lit(columns[part] if isinstance(part, str) else part).cast(pl.Float64)

    amounts = pl.select(expression(formula)).to_series()
    return amounts if amounts.is_finite().all() else amounts.set(~amounts.is_finite().fill_null(True), None)
