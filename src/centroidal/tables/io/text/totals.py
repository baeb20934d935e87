"""Totals and subtotals. A label only makes a row a suspect: it is a total if its numbers add up other rows."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.storage import Block, PackedCells
from centroidal.tables.parsing.missing import PADDING, is_repetitive
from centroidal.tables.parsing.numbers import both_readings, undecorated
from centroidal.wording import option, quoted

_PARTIAL = "sub[- ]?totals?|sous-total|subtotaal|subtotale|zwischensumme|小計|小计"
_SUM = (
    f"{_PARTIAL}|totals?|totale|totaal|sum|summe|suma|somme|gesamt|gesamtsumme|(?:gesamt)?ergebnis"
    "|итого?|合計|合计|总计"
)
_MEAN, _COUNT = "average|mean|mittelwert|moyenne", "count|anzahl"
_WORD = f"(?:{_SUM}|{_MEAN}|{_COUNT})"
_LABEL = rf"(?i)^\W*(?:{_WORD}\b.{{0,60}}|.{{1,60}}\b{_WORD}\W*)$"
_BARE = re.compile(rf"(?i)\W*((?:grand |overall )?{_WORD})(?: g[eé]n[eé]ral| geral)?(?:\W*|\s*[:(].*)")
_LABEL_COLUMNS = 4
_MAX_CELLS_UNLABELLED = 1_000_000  # Subtotals with no label are typed by hand, and seeking them takes a pass.
_CHECKED_COLUMNS = 12
_ROUNDING, _EXACT = 5e-3, 1e-6


@dataclass(frozen=True)
class _Suspect:
    """`form` is what the labels of one kind of total share, as do North Total and South Total."""

    place: int
    number: int
    label: str
    form: str
    is_bare: bool

    def says(self, words: str) -> bool:
        return bool(re.search(rf"\b(?:{words})\b", self.form))


class Totals:
    """Notes the suspects among a table's rows as they pass, and judges them at the end."""

    def __init__(self) -> None:
        self._found: list[pl.DataFrame] = []
        self._categories: set[str] = set()
        self._numbered: set[str] = set()  # the columns in which a suspect has digits
        self._n_rows = self._n_cells = 0

    def watch(self, cells: pl.DataFrame, numbers: pl.Series, packed: PackedCells) -> None:
        first = cells[:, :_LABEL_COLUMNS]
        worded = [own.name for own in first if _has_word(own, packed.pieces[own.name][0])]
        labels = [pl.when(pl.col(name).str.contains(_LABEL)).then(name) for name in worded]
        found = first.select(label=pl.coalesce(*labels, pl.when(pl.nth(0).fill_null("") == "").then(pl.lit(""))))
        found = found.with_columns(number=numbers).with_row_index("place", self._n_rows)
        self._n_rows, self._n_cells = self._n_rows + len(cells), self._n_cells + len(cells) * cells.width
        label = pl.col("label")
        # A label in three rows running is a value like any other. Two may be a group's total and the table's.
        self._categories.update(found.filter(label == label.shift(1), label == label.shift(2))["label"].unique())
        is_last = (label == "") & (pl.col("place") == self._n_rows - 1)
        is_sought = found.select((is_last | ~label.is_in(self._values())).fill_null(False)).to_series()
        self._found.append(found.filter(is_sought))
        if is_sought.any():
            digits = cells.filter(is_sought).select(pl.all().str.contains("[0-9]").any())
            self._numbered.update(column.name for column in digits if column.item())

    def _values(self) -> list[str]:
        """The labels that mark no total."""
        return [*self._categories, *[""] * (self._n_cells > _MAX_CELLS_UNLABELLED)]

    def row_numbers(
        self, blocks: Iterable[Block], n_footer: int, is_end_given: bool, skips_doubtful: bool
    ) -> list[int]:
        """The totals among the watched rows, which `blocks` repeats. `n_footer` rows were cut from the end."""
        suspects = self._suspects()
        if not suspects:
            return []
        sums = _Sums(suspects, blocks, sorted(self._numbered, key=int)[:_CHECKED_COLUMNS] or ["0"])
        runs = sums.proven()
        n_all, n_proven = Counter(own.form for own in suspects), Counter(suspects[at].form for at in runs)
        # One row may equal its neighbour, or add up a few, by chance. Most rows of one form do not.
        forms = {suspects[at].form for at, run in runs.items() if run > 1 or suspects[at].is_bare}
        forms = {form for form in forms if 2 * n_proven[form] > n_all[form] and (form or n_proven[form] > 1)}
        totals, end = [], self._n_rows
        for at, own in reversed(list(enumerate(suspects))):
            is_last = own.place == end - 1 and (own.is_bare or own.form == "last")
            end -= is_last
            if is_last and is_end_given:
                continue
            if at in runs and own.form in forms:
                totals.append(own.number)
            elif own.label and sums.has_digits[at]:
                is_footer = is_last and n_all[own.form] == 1
                if is_footer or own.form in forms or (own.is_bare and own.says(_PARTIAL)):
                    if not skips_doubtful:
                        raise _doubt(own, n_footer + self._n_rows - 1 - own.place if is_footer else None)
                    totals.append(own.number)
            elif own.label and sums.is_empty[at] and (own.is_bare or own.form in forms):
                totals.append(own.number)
        return totals[::-1]

    def _suspects(self) -> list[_Suspect]:
        suspects, values = [], set(self._values())
        for label, number, place in pl.concat(self._found).select("label", "number", "place").rows():
            if not label:
                if place == self._n_rows - 1 or label not in values:
                    suspects.append(_Suspect(place, number, "", "last" if place == self._n_rows - 1 else "", False))
            elif label not in values:
                bare, word = _BARE.fullmatch(label), re.search(rf"(?i)^\W*({_WORD})\b|\b({_WORD})\W*$", label)
                if bare or word:
                    form = bare[1] if bare else f"{word[1]} *" if word[1] else f"* {word[2]}"  # type: ignore[index]
                    suspects.append(_Suspect(place, number, label, form.lower(), bool(bare)))
        return suspects


def _has_word(cells: pl.Series, joined: bytes) -> bool:
    """Most columns have none of the words. Many have no two letters in a row, or only a few distinct cells."""
    is_letter = np.frombuffer(joined, np.uint8) >= ord("A")
    if not (is_letter[1:] & is_letter[:-1]).any():
        return False
    text = cells.unique() if is_repetitive(cells) else pl.Series([joined], dtype=pl.Binary).cast(pl.String)
    return text.str.contains(f"(?i){_WORD}").any()


def _doubt(suspect: _Suspect, n_below: int | None) -> InputError:
    remedy = f"{option('totals', 'skip')} to leave out such rows, or {option('totals', 'keep')} to keep every row"
    if n_below is not None:
        remedy = f"{option('footer_rows', n_below + 1)} to leave it out, or {option('footer_rows', n_below)} to keep it"
    return InputError(
        f"Row {suspect.number} is labelled {quoted(suspect.label)}, but it is not the sum or mean of the rows above."
        f" Pass {remedy}."
    )


class _Sums:
    """The suspects' numbers, and the tallies of the other rows between them.

    A tally has the shape (2, decimal marks, columns): the sum and the count of the numbers under each mark.
    """

    def __init__(self, suspects: list[_Suspect], blocks: Iterable[Block], columns: list[str]) -> None:
        self.suspects, places = suspects, np.array([own.place for own in suspects])
        own: list[np.ndarray] = []
        between = np.zeros((len(suspects) + 1, 2, 2, len(columns)))
        self.has_digits: list[bool] = []
        self.is_empty: list[bool] = []
        self.has_words: list[bool] = []
        start = 0
        for block in blocks:
            cells = PackedCells.joined([block.cells], {name: name for name in columns}).whole()
            rows = np.arange(start, start + len(cells))
            stretch, is_suspect = np.searchsorted(places, rows), np.isin(rows, places)
            own.append(np.zeros((is_suspect.sum(), 2, 2, len(columns))))
            for at, name in enumerate(columns):
                readings = both_readings(undecorated(cells[name].alias("cell").str.strip_chars(PADDING)))
                for mark, values in enumerate(readings.values()):
                    for kind, added in enumerate((values.fill_null(0).to_numpy(), values.is_not_null().to_numpy())):
                        own[-1][:, kind, mark, at] = added[is_suspect]
                        between[:, kind, mark, at] += np.bincount(stretch, added * ~is_suspect, len(between))
            for row in block.cells.whole().filter(is_suspect).iter_rows() if is_suspect.any() else ():
                label = suspects[len(self.is_empty)].label
                others = [cell for cell in row if cell and cell.strip(PADDING) and cell != label]
                self.has_digits.append(bool(re.search("[0-9]", "".join(others))))
                self.is_empty.append(not others)
                self.has_words.append(not all(re.search("[0-9]", cell) for cell in others))
            start += len(cells)
        self.own, self.between = np.concatenate(own), between

    def proven(self) -> dict[int, int]:
        """For each suspect that adds up, how many rows it covers. Totals stand below their rows, or above them."""
        runs: dict[int, int] = {}
        order = list(range(len(self.suspects)))
        self._follow(order, self.between[:-1], runs)
        if len(runs) < len(order):
            self._follow(order[::-1], self.between[:0:-1], runs)
            self._follow(order, self.between[:-1], runs)
        return runs

    def _follow(self, order: list[int], stretches: np.ndarray, runs: dict[int, int]) -> None:
        tally = np.zeros_like(self.own[0])
        at_totals, at_suspect = [tally], tally
        for at, stretch in zip(order, stretches, strict=True):
            tally, suspect = tally + stretch, self.suspects[at]
            # Only a total that follows another can cover several groups.
            follows_total = (tally[1] == at_totals[-1][1]).all()
            starts = at_totals if follows_total else [at_totals[0], at_totals[-1], at_suspect]
            if at not in runs and (run := self._covered(at, tally - np.array(starts))):
                runs[at] = run
            if at in runs or (suspect.is_bare and suspect.says(_SUM)):
                at_totals += [] if follows_total else [tally]
            else:
                tally = tally + self.own[at]
            at_suspect = tally

    def _covered(self, at: int, tallies: np.ndarray) -> int:
        """The most rows behind any of these tallies that a suspect's numbers sum up, or 0."""
        suspect, values = self.suspects[at], self.own[at, 0]
        n_numbers = (values != 0).any(axis=0).sum()
        if not n_numbers or (not suspect.label and self.has_words[at]):
            return 0
        sums, counts = tallies[:, 0], tallies[:, 1]
        lengths = counts.max(axis=(1, 2))
        expected = [sums]
        if suspect.is_bare or suspect.says(_MEAN):
            expected.append(sums / counts.clip(1))
        if suspect.says(_COUNT):
            expected.append(np.broadcast_to(lengths[:, None, None], sums.shape))
        slack = np.abs(values) * (_ROUNDING if suspect.label else _EXACT)
        n_agreeing = ((np.abs(np.array(expected) - values) < slack).any(axis=(0, 2))).sum(axis=1)
        # Beside sums, a total may hold a ratio or a year.
        least = 1 if suspect.is_bare else n_numbers / 2 if suspect.label else n_numbers
        is_enough = (n_agreeing >= least) & (lengths > (2 if suspect.form == "last" else 0))
        return int(lengths[is_enough].max(initial=0))
