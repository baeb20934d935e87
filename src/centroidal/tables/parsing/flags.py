"""Columns of yes and no: Y beside Yes and TRUE, or a mark in some rows and nothing in the others."""

from dataclasses import replace

import polars as pl

from centroidal.tables.parsing.columns import Column, Context, Note
from centroidal.wording import quoted

_YES = {"yes", "y", "true", "t", "1", "ja", "oui", "si", "sí", "wahr", "vrai"}
_NO = {"no", "n", "false", "f", "0", "nein", "non", "nee", "falsch", "faux"}
_MARKS = {"x", "*", "✓", "✔", "✔️", "☑", "✅", "√"}
_MAX_OTHER_ANSWERS = 2  # such as "maybe"
_MIN_BLANK_SHARE = 0.05


def or_flag(column: Column, context: Context) -> Column:
    """The column with one word for yes and one for no, if it is a flag."""
    if context.like:
        answers, is_blank_no = context.like.get("answers"), context.like.get("blank_is_no", False)
        is_flag = answers and (column.kind == "category" or is_blank_no)
        return _respelled(column, context.name, answers, is_blank_no) if answers and is_flag else column
    values = column.values
    has_blanks = values.null_count() >= _MIN_BLANK_SHARE * len(values) and values.count() > 1
    if column.kind == "number" and has_blanks and not column.notes and (values == 1).all():
        return _respelled(replace(column, values=values.cast(pl.Int8), spelling={}), context.name, ["1", "0"], True)
    if column.kind != "category":
        return column
    counts = values.cast(pl.String).drop_nulls().alias("word").value_counts()
    if len(counts) > len(_YES | _NO):
        return column
    words = counts.sort("count", "word", descending=[True, False])["word"].to_list()
    if has_blanks and all(_key(word) in _YES | _MARKS for word in words) and {*map(_key, words)} != {"x", "y"}:
        return _respelled(column, context.name, ["yes", "no"], True)
    yes, no = ([word for word in words if _key(word) in own] for own in (_YES, _NO))
    others = [word for word in words if word not in yes + no]
    # Among the sizes S, M, N and T, or the codes 0, 1 and A, no value is an answer.
    is_spelled_out = any(len(word) > 1 for word in yes + no) and all(len(word) > 1 for word in others)
    is_flag = yes and no and (not others or (is_spelled_out and len(others) <= _MAX_OTHER_ANSWERS))
    return _respelled(column, context.name, [yes[0], no[0]], False) if is_flag else column


def _respelled(column: Column, name: str, answers: list[str], is_blank_no: bool) -> Column:
    words = column.values.cast(pl.String)
    meaning = dict.fromkeys(_YES | _MARKS if is_blank_no else _YES, answers[0]) | dict.fromkeys(_NO, answers[1])
    changes = {
        word: usual for word in words.drop_nulls().unique().sort() if (usual := meaning.get(_key(word), word)) != word
    }
    spelling = column.spelling | {"answers": answers} | ({"blank_is_no": True} if is_blank_no else {})
    if is_blank_no:
        notes = [Note(name, " is a flag: read its empty cells as no.")]
        return Column("category", words.replace(changes).fill_null(answers[1]), notes, spelling=spelling)
    if not changes:
        return replace(column, spelling=spelling)
    told = tuple(f"{quoted(word)} as {quoted(usual)}" for word, usual in changes.items())
    notes = [*column.notes, Note(name, ": read the answers {values}.", values=told)]
    return Column("category", words.replace(changes), notes, spelling=spelling)


def _key(word: str) -> str:
    return word.casefold().rstrip(".")
