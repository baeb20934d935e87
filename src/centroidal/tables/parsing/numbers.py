"""Numbers as people write them: decimal commas, thousands marks, currency, percent, and accountants' negatives."""

import polars as pl

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN|CZK|kr\.?|zł|Kč)"
_LOOKALIKES = {
    **{chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-%()"},  # full-width forms
    **dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "-"),
    **dict.fromkeys("\xa0\u2009\u202f'\N{RIGHT SINGLE QUOTATION MARK}", " "),  # all of these group thousands
}
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
# 1.234 and 1,234 are the only spellings that both conventions accept with different values.
_EITHER_WAY = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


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
    return values.dtype.is_integer() or all((part == part.floor()).all() for part in (values.head(100), values))


def is_number(text: pl.Series) -> pl.Series:
    """Which cells are numbers under either convention."""
    readings = both_readings(undecorated(text))
    return readings["."].is_not_null() | readings[","].is_not_null()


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
