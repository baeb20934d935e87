"""The files of SPSS, Stata and SAS, by ReadStat. Declared missing values are missing, and codes become their labels."""

import io
from pathlib import Path
from typing import Any

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.names import distinct_names
from centroidal.tables.cells.storage import check_width
from centroidal.wording import listed, option, quoted

PROGRAMS = {"SPSS": "read_sav", "Stata": "read_dta", "SAS": "read_sas7bdat", "SAS transport": "read_xport"}
_LABELLED_SHARE = 0.9  # of a column's values, for it to be a category
_MAX_STEPS = 10  # between the ends of a rating scale


def statistical_cells(
    content: bytes, program: str, path: Path | None, encoding: str | None
) -> tuple[pl.DataFrame, list[str]]:
    """The cells, and notes. SAS keeps its labels in a catalogue, which is looked for beside `path`."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError(f"Reading {program} files needs pyreadstat. Install centroidal[readstat].") from None
    try:
        read = getattr(pyreadstat, PROGRAMS[program])
        cells, about = read(io.BytesIO(content), output_format="polars", encoding=encoding)
        labels = about.variable_value_labels
        if program.startswith("SAS") and (catalogue := _catalogue_of(path)):
            formats = pyreadstat.read_sas7bcat(catalogue, encoding=encoding, output_format="dict")[1].value_labels
            labels = {name: formats[own] for name, own in about.variable_to_label.items() if own in formats}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise InputError(
            f"Cannot read this {program} file: {str(error).rstrip('.')}. It is damaged, or needs {option('encoding')}."
        ) from None
    check_width(cells.width)
    columns, labelled = {}, []
    for name, codes in zip(distinct_names(cells.columns), cells, strict=True):
        words = _as_labels(codes, labels.get(codes.name, {}), about.variable_measure.get(codes.name) == "ordinal")
        columns[name] = _as_whole(codes) if words is None else words
        labelled += [] if words is None else [quoted(name)]
    return pl.DataFrame(columns), [f"Read the codes of {listed(labelled)} as their labels."] if labelled else []


def _catalogue_of(path: Path | None) -> Path | None:
    places = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")] if path else []
    return next(filter(Path.is_file, places), None)


def _as_whole(values: pl.Series) -> pl.Series:
    """These programs store an ID or a count as a float."""
    is_whole = values.dtype.is_float() and ((values == values.floor()) & (values.abs() < 2**53)).all()
    return values.cast(pl.Int64) if is_whole else values


def _as_labels(codes: pl.Series, labels: dict[Any, str], is_ordinal: bool) -> pl.Series | None:
    """None for a quantity of which only some values have labels: the ends of a scale, or "90 and over"."""
    is_text = codes.dtype == pl.String
    labels = {code: label for code, label in labels.items() if isinstance(code, str) == is_text and label.strip()}
    if not labels or not (is_text or codes.dtype.is_numeric()):
        return None
    codes = codes if is_text else codes.cast(pl.Float64)
    if not is_text:
        is_scale = len(labels) == 2 and 2 < max(labels) - min(labels) <= _MAX_STEPS
        if is_scale or codes.is_in([*map(float, labels)]).sum() < _LABELLED_SHARE * codes.count():
            return None
    used = codes.drop_nulls().unique().sort()
    words = [labels.get(code, code if is_text else f"{code:.15g}") for code in used]
    levels = pl.Enum(list(dict.fromkeys(words))) if is_ordinal else pl.Categorical
    return codes.replace_strict(used, words, default=None, return_dtype=pl.String).cast(levels)
