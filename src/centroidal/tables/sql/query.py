"""One SELECT, built as a tree by SQLGlot. A user's text enters only as an identifier or a literal, which it quotes.

A value that is needed twice is computed in a step of its own, so the query grows in length and not in depth.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp

from centroidal.arguments import one_of
from centroidal.errors import InputError
from centroidal.tables.sql.dialects import DIALECTS
from centroidal.wording import option, quoted

Node = Any  # a SQLGlot expression

_ROW, _VALUE, _STEP, _KEPT = "_ct_row", "_ct", "_ct_step", "_ct_table"
_MAX_OPERANDS = 16  # SQLite takes 127 arguments, and each operand of a sum is one more level of depth.


class Query:
    """Wherever a node is taken, a float or an int stands for that number, and a str for that text."""

    def __init__(self, table: str | Sequence[str], dialect: str) -> None:
        self.dialect_name = one_of(option("dialect"), dialect, tuple(DIALECTS))
        self.dialect = DIALECTS[dialect]
        parts = table.split(".") if isinstance(table, str) else table
        if (
            not isinstance(parts, list | tuple)
            or not 0 < len(parts) <= 3
            or not all(p and type(p) is str for p in parts)
        ):
            raise InputError(f"{option('table')} must be a name such as customers or shop.customers, not {table!r}.")
        self._table = exp.Table(**dict(zip(("this", "db", "catalog"), map(_identifier, parts[::-1]), strict=False)))
        self._values: dict[str, Node] = {}
        self._steps: dict[str, int] = {}
        self._needs: dict[str, set[str]] = {}
        self._kept: dict[str, Node] = {}

    @property
    def table(self) -> Node:
        return exp.alias_(self._table, _ROW, table=True)

    def column(self, name: str) -> Node:
        # SQLite would take a name without its table for text, if no column has it.
        return exp.Column(this=_identifier(name), table=exp.to_identifier(_ROW))

    def of(self, template: str, **operands: Any) -> Node:
        """Our own SQL, with these nodes in place of the names in it."""
        return _filled(_parsed(template, None), operands)

    def native(self, template: str, x: Node, **operands: Any) -> Node:
        """As `of`, for a template of the dialect."""
        return _filled(_parsed(template, self.dialect_name), {"x": x, **operands})

    def over_table(self, template: str, table: Node = None, **operands: Any) -> Node:
        """As `of`, for a subquery that reads the whole table, or a kept one, which it calls `source`."""
        node = _parsed(template, None).copy()
        source = self.table if table is None else table.copy()
        next(own for own in node.find_all(exp.Table) if own.name == "source").replace(source)
        return _filled(node, operands)

    def keep(self, select: Node) -> Node:
        """A table of a subquery's rows."""
        self._kept[name := f"{_KEPT}{len(self._kept) + 1}"] = select
        return exp.table_(name)

    def continue_with(self, select: Node) -> None:
        """Read a subquery's rows in place of the table's. Earlier values are of no more use."""
        self._table = self.keep(select)

    def select_from_table(self, columns: Mapping[str, Node]) -> Node:
        named = [exp.Alias(this=node, alias=_identifier(name)) for name, node in columns.items()]
        return exp.Select(expressions=named).from_(self.table, copy=False)

    def rows_of(self, values: Mapping[str, Node]) -> Node:
        """A subquery of these values for each row, under names of our own. The table's rows gain their steps."""
        for step in self._needed_steps({name for node in values.values() for name in self._used_by(node)}):
            select = exp.Select(expressions=[exp.Star(), *self._defined(step)]).from_(self.table, copy=False)
            self.continue_with(self._fenced(select))
        named = [exp.alias_(node, name) for name, node in values.items()]
        return self._fenced(exp.Select(expressions=named).from_(self.table, copy=False))

    def _fenced(self, select: Node) -> Node:
        """An offset keeps the planner from pasting each value into all its uses, which would grow exponentially."""
        return select if self.dialect.carries_rows else select.offset(0, copy=False)

    def let(self, node: Node, **operands: Any) -> Node:
        """A column that holds the value of a node or, with operands, of a template."""
        node = self.of(node, **operands) if operands else _node(node)
        if isinstance(node, exp.Column) and node.name in self._values and not node.table:
            return node
        name = f"{_VALUE}{len(self._values) + 1}"
        self._needs[name] = needs = self._used_by(node)
        self._values[name], self._steps[name] = node, max((self._steps[own] + 1 for own in needs), default=0)
        return exp.column(name)

    def case(
        self, subject: Node, results: Mapping[Any, Any] | Iterable[tuple[Any, Any]], otherwise: Any = None
    ) -> Node:
        """With no subject, the keys are conditions."""
        pairs = results.items() if isinstance(results, Mapping) else results
        branches = [exp.If(this=_node(key), true=_node(value)) for key, value in pairs]
        if not branches:
            return _node(otherwise)
        default = None if otherwise is None else _node(otherwise)
        return exp.Case(this=subject and subject.copy(), ifs=branches, default=default)

    def among(self, node: Node, values: Iterable[Any]) -> Node:
        listed = [_node(value) for value in values]
        if self.dialect.joins_lists:
            place = exp.Anonymous(this="LIST_POSITION", expressions=[exp.Array(expressions=listed), _node(node)])
            return self.of("x > 0", x=place)
        return exp.In(this=_operand(node), expressions=listed)

    def total(self, terms: Iterable[Node]) -> Node:
        def added(some: list[Node]) -> Node:
            node = some[0]
            for term in some[1:]:
                node = exp.Add(this=node, expression=exp.Paren(this=term) if isinstance(term, exp.Add) else term)
            return node

        return _folded([exp.Paren(this=own) if isinstance(own, exp.Sub) else own for own in map(_node, terms)], added)

    def least(self, nodes: Iterable[Node]) -> Node:
        """Of values that are not null."""
        return _folded(
            [*map(_node, nodes)], lambda some: exp.Least(this=some[0], expressions=some[1:], ignore_nulls=False)
        )

    def first_present(self, nodes: Iterable[Node]) -> Node:
        return _folded([*map(_node, nodes)], lambda some: exp.Coalesce(this=some[0], expressions=some[1:]))

    def dot(self, nodes: Iterable[Node], factors: Iterable[float]) -> Node:
        return self.total(self.of("x * f", x=x, f=float(f)) for x, f in zip(nodes, factors, strict=True))

    def select(self, label: Node, names: Sequence[str], texts: Mapping[int, str], n_columns: int) -> str:
        """Every column of the table, the label, and its text, under the two `names`. The table has `n_columns`."""
        label, (number, text) = self.let(label), map(_identifier, names)
        steps = self._needed_steps({label.name})
        if self.dialect.carries_rows:
            self.check_width(n_columns + sum(map(len, steps)))
            select = self._after_steps(steps, label)
            select.select(exp.alias_(label, number), exp.alias_(self.case(label, texts), text), copy=False)
        else:
            labelled = exp.Alias(this=exp.Subquery(this=self._for_one_row(steps, label)), alias=number)
            rows = exp.Select(expressions=[exp.Star(), labelled]).from_(self.table, copy=False)
            select = self._after_kept(exp.Star(), exp.alias_(self.case(self.column(names[0]), texts), text))
            select.from_(rows.subquery(_ROW, copy=False), copy=False)
        written = select.sql(self.dialect_name, pretty=True, copy=False, unsupported_level=sqlglot.ErrorLevel.RAISE)
        if (size := len(written.encode())) > self.dialect.max_bytes:
            raise InputError(
                f"The query has {size:,} bytes, and the limit for {self.dialect.title} is {self.dialect.max_bytes:,}."
                " Fit fewer columns or clusters, or label the rows with predict."
            )
        return written

    def _used_by(self, node: Node) -> set[str]:
        return {own.name for own in node.find_all(exp.Column) if not own.table and own.name in self._values}

    def _needed_steps(self, needed: set[str]) -> list[list[str]]:
        steps = [list[str]() for _ in range(max(self._steps[name] for name in needed) + 1)]
        for name in reversed(self._values):
            if name in needed:
                needed |= self._needs[name]
                steps[self._steps[name]].insert(0, name)
        return steps

    def _defined(self, step: list[str]) -> list[Node]:
        return [exp.Alias(this=self._values[name], alias=exp.to_identifier(name)) for name in step]

    def _after_kept(self, *columns: Node) -> Node:
        select = exp.Select(expressions=list(columns))
        for name, own in self._kept.items():
            select.with_(name, own, copy=False)
        return select

    def _after_steps(self, steps: list[list[str]], label: Node) -> Node:
        """Each step adds columns to the whole table, and the end leaves them out."""
        select = self._after_kept(exp.Star(except_=[exp.column(name) for step in steps for name in step]))
        source = self.table
        for at, step in enumerate(steps, 1):
            own = exp.Select(expressions=[exp.Star(), *self._defined(step)]).from_(source, copy=False)
            select.with_(f"{_STEP}{at}", own, copy=False)
            source = exp.table_(f"{_STEP}{at}", alias=_ROW)
        return select.from_(source, copy=False)

    def _for_one_row(self, steps: list[list[str]], label: Node) -> Node:
        """A subquery about the row at hand. Each step passes on only what later ones need."""
        last_use = {need: at for at, step in enumerate(steps) for name in step for need in self._needs[name]}
        select, carried = exp.select(label), list[str]()
        for at, step in enumerate(steps):
            carried = [name for name in carried if last_use[name] > at]
            self.check_width(len(carried) + len(step))
            own = exp.Select(expressions=[*map(exp.column, carried), *self._defined(step)])
            own = own.from_(f"{_STEP}{at}", copy=False) if at else own
            select.with_(f"{_STEP}{at + 1}", self._fenced(own.limit(1, copy=False)), copy=False)
            carried += step
        return select.from_(f"{_STEP}{len(steps)}", copy=False)

    def check_width(self, width: int) -> None:
        if width > self.dialect.max_columns:
            raise InputError(
                f"The query needs {width:,} columns in one step, and the limit for {self.dialect.title} is"
                f" {self.dialect.max_columns:,}. Fit fewer columns or clusters, or label the rows with predict."
            )


@cache
def _parsed(template: str, dialect: str | None) -> Node:
    return sqlglot.parse_one(template, dialect=dialect)


def _filled(template: Node, operands: Mapping[str, Any]) -> Node:
    node = template.copy()
    for name in [own for own in node.find_all(exp.Column) if own.name in operands and not own.table]:
        is_bare = isinstance(name.parent, exp.Binary | exp.Unary | exp.Between)
        name.replace((_operand if is_bare else _node)(operands[name.name]))
    return node


def _folded(nodes: list[Node], join: Any) -> Node:
    while len(nodes) > 1:
        groups = (nodes[at : at + _MAX_OPERANDS] for at in range(0, len(nodes), _MAX_OPERANDS))
        nodes = [join(some) if some[1:] else some[0] for some in groups]
    return nodes[0]


def _operand(value: Any) -> Node:
    node = _node(value)
    return exp.Paren(this=node) if isinstance(node, exp.Binary | exp.Neg | exp.Not | exp.In) else node


def _node(value: Any) -> Node:
    if isinstance(value, str):
        return exp.Literal.string(_checked(value))
    if isinstance(value, float):
        if not math.isfinite(value):
            raise InputError(f"The model holds the number {value}, which SQL cannot spell.")
        # Without an exponent, most databases would take it for a decimal of few digits.
        digits = repr(abs(float(value)))
        size = exp.Literal(this=digits if "e" in digits else f"{digits.removesuffix('.0')}e0", is_string=False)
        return exp.Neg(this=size) if value < 0 else size
    return value.copy() if isinstance(value, exp.Expression) else exp.convert(value)


def _identifier(name: str) -> Node:
    return exp.Identifier(this=_checked(name), quoted=True)


def _checked(text: str) -> str:
    if "\0" in text:
        raise InputError(f"{quoted(text)} has a NUL character, which SQL cannot hold. Remove it, and fit again.")
    return text
