"""Numbers as people write them: decimal commas, thousands marks, currency, percent, and accountants' negatives.

The whole column decides whether it holds numbers, and which: its decimal mark, its dashes, and what makes it ambiguous.
"""

import re

import numpy as np
import polars as pl

from centroidal.tables.parsing.categories import clean_text
from centroidal.tables.parsing.columns import SAMPLE, Column, Context, Note, is_nearly_all
from centroidal.tables.parsing.missing import MISSING_VALUE, without_missing
from centroidal.wording import listed, option

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN|CZK|kr\.?|zł|Kč)"
_LOOKALIKES = {
    **{chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-%()"},  # full-width forms
    **dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "-"),
    **dict.fromkeys("\xa0\u2009\u202f'\N{RIGHT SINGLE QUOTATION MARK}", " "),  # all of these group thousands
}
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
# 1.234 and 1,234 are the only spellings that both conventions accept with different values.
_EITHER_WAY = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_PLAIN, _FIRST_CELLS = re.compile(rf"-?[0-9.]+{_EXPONENT}"), 16


def undecorated(text: pl.Series) -> pl.Series:
    """Each cell as a sign, digits and marks, if it is a number at all."""
    bare = (
        pl.first()
        .str.replace_many(_LOOKALIKES)
        .str.replace(rf"^([-+(]?) ?{_CURRENCY} ?", "${1}")
        .str.replace(rf" ?(?:{_CURRENCY}|%)([-)]?)$", "${1}")
        .str.replace(r"^\(([^-+].*)\)$|^([^-+].*)-$|^- (.*)$", "-${1}${2}${3}")
    )
    decorated = text.str.contains(r"[^0-9.,-]|.-").arg_true()
    if decorated.is_empty():
        return text
    return text.clone().scatter(decorated, text.gather(decorated).to_frame("cell").select(bare).to_series())


def cast_plain(cells: pl.Series, decimal: str) -> pl.Series:
    """The values of cells that hold only a sign, digits and `decimal`. Many times faster than the patterns below."""
    if decimal == ",":
        cells = cells.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)


def parse_numbers(bare: pl.Series, decimal: str) -> pl.Series:
    """The values of undecorated cells under one decimal mark; null where a cell does not follow that convention."""
    group = "," if decimal == "." else "."
    # Pairs of digits are the Indian grouping, 12,34,567.
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:[{group} ][0-9]{{3}})+|(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}})"
    pattern = rf"^[+-]?(?:(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+){_EXPONENT}$"
    value = pl.first().str.replace_many({group: "", " ": "", decimal: "."}).cast(pl.Float64, strict=False)
    is_number = pl.first().str.contains(pattern) & value.is_finite()
    return bare.to_frame("cell").select(pl.when(is_number).then(value)).to_series()


def both_readings(bare: pl.Series) -> dict[str, pl.Series]:
    return {mark: parse_numbers(bare, mark) for mark in ".,"}


def is_dash(text: pl.Series) -> pl.Series:
    return text.str.contains(rf"^\s*(?:{_CURRENCY})?\s*[-\u2013\u2014]\s*(?:{_CURRENCY})?\s*$").fill_null(False)


def is_whole(values: pl.Series) -> bool:
    if values.dtype.is_float() and len(values) and (values[0] or 0) % 1 > 0:
        return False
    return values.dtype.is_integer() or all((part == part.floor()).all() for part in (values.head(100), values))


def is_number(text: pl.Series) -> pl.Series:
    """Which cells are numbers under either convention."""
    found = cast_plain(text, ".").is_finite().fill_null(False)
    readings = both_readings(undecorated(text[others := (~found).arg_true()]))
    return found.scatter(others, readings["."].is_not_null() | readings[","].is_not_null()) if len(others) else found


def shown_decimal(readings: dict[str, pl.Series]) -> str | None:
    """The decimal mark that a column's cells show, given their values under each mark."""
    points = (readings["."].is_not_null() & readings[","].is_null()).sum()
    commas = (readings[","].is_not_null() & readings["."].is_null()).sum()
    return "." if points > 4 * commas else "," if commas > 4 * points else None


def reads_either_way(bare: pl.Series) -> pl.Series:
    return bare.str.contains(_EITHER_WAY).fill_null(False)


def currencies(text: pl.Series) -> list[str]:
    """The distinct currency signs in cells that are numbers."""
    return text.str.extract(f"({_CURRENCY})").drop_nulls().unique().sort().to_list()


def stored_numbers(cells: pl.Series, context: Context) -> Column:
    if cells.dtype.is_integer():
        return Column("number", cells)
    values = cells if cells.dtype == pl.Float32 else cells.cast(pl.Float64)
    notes = context.bad_cells(values.is_infinite(), "finite numbers")
    if not values.is_finite().all():
        values = values.set(~values.is_finite().fill_null(True), None)
    return Column("empty" if values.null_count() == len(values) else "number", values, notes)


def plain_numbers(cells: pl.Series, context: Context) -> Column | None:
    """What `written_numbers` gives, if all cells are plain numbers and the first few leave no question open.

    This takes a few calls of Polars instead of dozens, which are most of the time that a wide table takes.
    """
    if context.options.decimal == "," or context.like.keys() & {"dash", "unit", "duration"}:
        return None
    first = [cell for cell in cells.head(_FIRST_CELLS).to_list() if cell is not None]
    if not all(map(_PLAIN.fullmatch, first)):
        return None
    if any("." in cell and not re.match(_EITHER_WAY, cell) for cell in first):
        values = cells.cast(pl.Float64, strict=False)
        is_plain = np.count_nonzero(np.isfinite(values.to_numpy())) == cells.count()
        return Column("number", values, spelling={"decimal": "."}) if is_plain else None
    if any(len(cell) < 3 for cell in first) and (values := cells.cast(pl.Int64, strict=False)).count() == cells.count():
        return Column("number", values, spelling={"whole": True})  # Codes have three digits or more.
    return None


def written_numbers(cells: pl.Series, context: Context, as_number: bool) -> Column | list[Note]:
    """The column or, if it holds something else, any note on why its numbers are too few."""
    # Most cells of most files are plain numbers, so only the others are examined closely.
    decimal = context.options.decimal or ("," if _starts_with_decimal_commas(cells) else ".")
    plain = cast_plain(cells, decimal)
    is_plain = plain.is_finite().fill_null(False)
    others = cells.filter(~is_plain).drop_nulls()
    dash = _meaning_of_dashes(others, plain, context)
    if dash == "zero" and (dashes := is_dash(cells)).any():
        found = written_numbers(cells.set(dashes, "0"), context, as_number)
        if isinstance(found, Column):
            found.notes.extend(context.note(": read the dash in {cells} as 0, as accountants write it.", dashes))
            found.spelling["dash"] = dash
        return found
    others = without_missing(others, MISSING_VALUE).drop_nulls() if len(others) else others
    n_present = int(is_plain.sum()) + len(others)
    sample = others.sample(min(len(others), SAMPLE), seed=0)
    has_dressed_numbers = len(others) > 0 and bool(is_number(others if is_plain.any() or as_number else sample).any())
    if not (is_plain.any() or has_dressed_numbers):
        return []

    digits = cells if is_plain.all() else cells.filter(is_plain)
    if not as_number and _is_code(digits, len(others)):
        return Column("code", clean_text(cells))
    values, doubt = _plain_numbers(cells, plain, is_plain), None
    is_settled = context.options.decimal or decimal == "," or values.dtype.is_integer()
    # A column such as 1.234, 5.678 is plain too, if the rest of the file has decimal points.
    is_settled = is_settled or not _only_clue_is_a_point(digits)
    is_settled = is_settled or (context.decimal_for(".") == "." and not _mixed_scales(digits, ".", context))
    if has_dressed_numbers or not is_settled:
        values, decimal, doubt = _dressed_numbers(without_missing(cells, MISSING_VALUE), context)
    elif values.dtype.is_integer():
        decimal = ""
    spelling: dict[str, object] = {"decimal": decimal} if decimal and not doubt else {} if doubt else {"whole": True}
    spelling |= {"dash": dash} if dash else {}
    n_good = len(values) - values.null_count()
    if n_good == n_present:
        return Column("number", values, [], doubt, spelling)
    is_bad = values.is_null() & without_missing(cells, MISSING_VALUE).is_not_null()
    if is_nearly_all(n_good, n_present) or (as_number and 2 * n_good >= n_present):
        return Column("number", values, context.bad_cells(is_bad, "numbers"), doubt, spelling)
    told = (
        f" is read as text: {{cells}} hold no number, starting in row {{row}}. Name it in {option('columns')} to use"
        " its numbers."
    )
    return context.note(told, is_bad) if 2 * n_good >= n_present else []


def _meaning_of_dashes(others: pl.Series, plain: pl.Series, context: Context) -> str | None:
    """An accountant's format prints zero as a padded dash. Anywhere else, a dash is a missing value."""
    if "dash" in context.like or not len(others):
        return context.like.get("dash")
    dashes = others.filter(is_dash(others))
    if not len(dashes):
        return None
    dressed = others.filter(~is_dash(others)).head(SAMPLE).str.strip_chars()
    dressed = dressed.filter(is_number(dressed))
    if currencies(dashes.head(SAMPLE)):
        return "zero"
    is_money = currencies(dressed) or dressed.str.starts_with("(").any() or dashes.str.contains(r"\s\s").all()
    has_zero = (plain == 0).any() or not undecorated(dressed).str.contains("[1-9]").all()
    has_numbers = plain.count() or len(dressed) or context.like.get("kind") == "number"
    return "zero" if is_money and has_numbers and not has_zero else "missing"


def _is_code(digits: pl.Series, n_others: int) -> bool:
    """Digits of one length with leading zeros (00021, 02134), or too many digits for a quantity."""
    if len(digits) <= n_others or not digits.head(SAMPLE).str.contains("^[0-9]{3,}$").all():
        return False
    lengths = digits.str.len_bytes()
    if (lengths > 19).all():
        return True
    is_padded = digits.str.contains("^0[0-9]+$")
    return bool(is_padded.any() and (lengths.n_unique() == 1 or 10 * is_padded.sum() >= len(digits)))


def _starts_with_decimal_commas(cells: pl.Series) -> bool:
    first = cells.head(SAMPLE)
    return bool((first.str.contains("^-?[0-9]+,[0-9]+$") & ~reads_either_way(first)).any())


def _only_clue_is_a_point(numbers: pl.Series) -> bool:
    """Whether there are points, and each of them could be grouping thousands."""
    for cells in (numbers.head(SAMPLE), numbers):
        pointed = cells.filter(cells.str.contains(".", literal=True))
        if not reads_either_way(pointed).all():
            return False
    return len(pointed) > 0


def _plain_numbers(cells: pl.Series, plain: pl.Series, is_plain: pl.Series) -> pl.Series:
    if not cells.head(SAMPLE).filter(is_plain.head(SAMPLE)).str.contains("[.,]").any():
        whole = cells.cast(pl.Int64, strict=False)
        if whole.count() == is_plain.sum():
            return whole
    return plain if plain.count() == is_plain.sum() else plain.set(~is_plain, None)


def _dressed_numbers(text: pl.Series, context: Context) -> tuple[pl.Series, str, str | None]:
    """The values, the decimal mark if one was found, and any doubt."""
    bare = undecorated(text)
    found = decimal = context.options.decimal
    doubt = None
    if decimal:
        values = parse_numbers(bare, decimal)
    else:
        readings = both_readings(bare)
        open_cells = reads_either_way(bare)
        decimal = shown_decimal(readings)
        if decimal is None and open_cells.any():
            marks = bare.filter(open_cells).str.slice(-4, 1).unique()
            shows_both = (readings["."].is_null() != readings[","].is_null()).any()
            decimal = context.decimal_for(marks[0]) if len(marks) == 1 and not shows_both else None
            if decimal is None or _mixed_scales(bare, decimal, context):
                where = context.first(text, open_cells)
                doubt = (
                    f"is ambiguous: in {where}, the mark may start decimals or group thousands. Say which mark starts"
                    f" decimals with {option('decimal', 'point')} or {option('decimal', 'comma')}."
                )
        found, decimal = decimal, decimal or "."
        # A stray 12,5 among points can mean only one thing.
        values = readings[decimal].fill_null(readings["," if decimal == "." else "."])

    doubt = doubt or _mixed_units(text, values, context)
    if not bare.filter(values.is_not_null()).str.contains(f"[{decimal}eE]").any():
        # From the digits, because a float rounds long whole numbers.
        whole = bare.str.replace_all("[., ]", "").cast(pl.Int64, strict=False).set(values.is_null(), None)
        if (whole == values).sum() == values.count():
            values = whole
    return values, found or "", doubt


def _mixed_scales(bare: pl.Series, decimal: str, context: Context) -> bool:
    """Whether 1.216 stands beside 580, so that the mark groups thousands, whatever the file's custom is."""
    if context.like.get("decimal") == decimal and not context.like.get("whole"):
        return False
    is_marked = bare.str.contains(decimal, literal=True)
    marked, whole = (cast_plain(bare.filter(own), decimal).abs().drop_nulls() for own in (is_marked, ~is_marked))
    whole = whole.filter(whole > 0)
    if not len(marked) or not len(whole) or not 100 <= whole.to_numpy().max() < 1000:
        return False
    usual, fraction = (float(own.to_numpy().mean()) for own in (whole, marked))
    # A program that drops the zeros of 580.000 also writes 1.21 now and then.
    return usual > 3 * fraction or (len(marked) >= 10 and len(whole) >= 3 and usual >= 100)


def _mixed_units(text: pl.Series, values: pl.Series, context: Context) -> str | None:
    remedy = f"Write them in one unit, or leave the column out with {option('ignore')}."
    signs = currencies(text.filter(values.is_not_null() & text.str.contains("[^0-9.,-]")))
    if len(signs) > 1:
        return f"mixes currencies ({listed(signs)}). {remedy}"
    is_percent = text.str.contains("%", literal=True) & values.is_not_null()
    is_fraction = ~is_percent & values.abs().is_between(0, 1, closed="none")
    if is_percent.any() and is_fraction.any():
        return f"mixes {context.first(text, is_percent)} with {context.first(text, is_fraction)}. {remedy}"
    return None
