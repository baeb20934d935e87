"""`moves`: join two labelled tables by ID, and count who stayed, moved, joined and left."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from centroidal import plot, targets
from centroidal.errors import InputError
from centroidal.files import atomic_write
from centroidal.tables.io.writing import NOISE_NAME, added_name, write_blocks
from centroidal.tables.parsing.options import ReadOptions
from centroidal.wording import listed, percent, quoted
from centroidal.workflows.moves.members import Members, spelled_alike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CHANGES = ("stayed", "moved", "joined", "left")
_FILES = ("moves.csv", "moves.png", "summary.json")
_NEWCOMERS = "#555555"


@dataclass(frozen=True, eq=False, repr=False)
class Moves:
    """Who changed segment.

    Attributes
    ----------
    rows : DataFrame
        For each ID its `change`, and its `old_cluster` and `new_cluster` with their names. Where it is absent they
        are null, and in no segment the number is -1.
    summary : dict
        The counts, with no ID.
    """

    rows: pl.DataFrame
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"Moves({', '.join(f'{change}={self.summary[change]}' for change in CHANGES)})"

    @property
    def table(self) -> pl.DataFrame:
        """A row for each old segment and those who joined, and a column for each new one and those who left."""
        starts, ends = headings(self.summary)
        return pl.DataFrame({"from": starts} | dict(zip(ends, np.array(self.summary["table"]).T, strict=True)))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The flow picture."""
        from centroidal.plot import flows, style

        summary, palette = self.summary, plot.palette
        old, new = ([one["cluster"] for one in summary[side]] for side in ("old", "new"))
        # A new segment has the colour of the old one that it continues.
        same, spare = {own: earlier for earlier, own in summary["same"]} | {-1: -1}, count(max(old) + 1)
        new = [same[own] if own in same else next(spare) for own in new]
        sides = (
            [*(palette.COLORS[at % len(palette.COLORS)] if at >= 0 else palette.UNLABELLED for at in own), _NEWCOMERS]
            for own in (old, new)
        )
        before, after = ([*map(flows.Group, *pair)] for pair in zip(headings(summary), sides, strict=True))
        ax = flows.flows(np.array(summary["table"]), before, after, ax)
        style.heading(ax, "Who moved, from the old segments to the new", headline(summary))
        return ax


def headings(summary: dict[str, Any]) -> tuple[list[str], list[str]]:
    """Of the table's rows, and of its columns."""

    def heading(one: dict[str, Any]) -> str:
        return NOISE_NAME if one["cluster"] < 0 else f"{one['cluster']} {one['name'] or ''}".rstrip()

    return [*map(heading, summary["old"]), "joined"], [*map(heading, summary["new"]), "left"]


def headline(summary: dict[str, Any]) -> str:
    stayed, moved, joined, left = (summary[change] for change in CHANGES)
    return (
        f"Of {stayed + moved:,} in both tables, {stayed:,} stayed and {moved:,} ({percent(moved / (stayed + moved))})"
        f" moved. {joined:,} joined and {left:,} left."
    )


def moves(old: Any, new: Any, *, id: str, **read_options: Any) -> Moves:
    """Join two labelled tables by the column `id`, and say who stayed, moved, joined and left.

    Each is a path or a frame with the columns that `fit` or `predict` adds, or a result that has `customers`. The
    other keywords are those of `read_table`.
    """
    reading = ReadOptions(**read_options)
    before, after, notes = spelled_alike(Members.of(old, id, "old", reading), Members.of(new, id, "new", reading))
    pairs = before.rows.join(after.rows, "key", "full", suffix="_new", maintain_order="right_left")
    starts, ends = pairs["cluster"], pairs["cluster_new"]
    if not (starts.is_not_null() & ends.is_not_null()).any():
        raise InputError(
            f"The tables have no {quoted(before.id_column)} in common. The old one starts with"
            f" {quoted(before.rows['id'][0])} and the new one with {quoted(after.rows['id'][0])}. Write them alike."
        )
    olds, news = (own.drop_nulls().unique().sort().to_list() for own in (starts, ends))
    olds, news = (sorted(own, key=lambda number: number < 0) for own in (olds, news))
    counts = np.zeros((len(olds) + 1, len(news) + 1), np.int64)
    for start, end, n in pairs.group_by("cluster", "cluster_new").len().rows():
        counts[-1 if start is None else olds.index(start), -1 if end is None else news.index(end)] = n

    same = _same_segments(counts, olds, news, before.names, after.names)
    continued = starts.replace_strict(same | {-1: -1}, default=None, return_dtype=pl.Int32)
    absent = pl.when(starts.is_null()).then(pl.lit("joined")).when(ends.is_null()).then(pl.lit("left"))
    change = absent.when(continued.eq_missing(ends)).then(pl.lit("stayed")).otherwise(pl.lit("moved"))
    columns = {"change": pl.select(change).to_series()}
    for side, clusters, names in (("old", starts, before.names), ("new", ends, after.names)):
        named = clusters.replace_strict(names | {-1: NOISE_NAME}, default=None, return_dtype=pl.String)
        columns |= {f"{side}_cluster": clusters, f"{side}_cluster_name": named}
    summary = {
        **{own: int((columns["change"] == own).sum()) for own in CHANGES},
        "old": [{"cluster": at, "name": before.names.get(at)} for at in olds],
        "new": [{"cluster": at, "name": after.names.get(at)} for at in news],
        "same": [[*pair] for pair in sorted(same.items())],
        "table": counts.tolist(),
        "warnings": [*before.notes, *after.notes, *notes, *_model_notes(same, before.names, after.names)],
    }
    ids = {after.id_column: pairs["id_new"].fill_null(pairs["id"])}
    return Moves(pl.DataFrame(ids | {added_name([*ids], name): own for name, own in columns.items()}), summary)


def _same_segments(
    counts: np.ndarray, olds: list[int], news: list[int], old_names: dict[int, str], new_names: dict[int, str]
) -> dict[int, int]:
    """The new segment that continues each old one: that of its name, or else as keeps most IDs in place."""
    from scipy.optimize import linear_sum_assignment  # Slow to import.

    rows, columns = ([at for at in own if at >= 0] for own in (olds, news))
    shared = counts[: len(rows), : len(columns)].astype(np.float64)
    is_named = np.array([[old_names.get(a, a) == new_names.get(b) for b in columns] for a in rows], bool)
    is_named, has_number = is_named.reshape(shared.shape), np.equal.outer(rows, columns)
    by_number = {at: at for at in rows if at in columns}
    if is_named.any() and not _differ(old_names, new_names):  # One model, even if it has emptied a segment.
        return by_number
    scores = is_named * (counts.sum() + 1) + shared + has_number / (len(rows) + 1)
    best = linear_sum_assignment(scores, maximize=True)
    paired, numbered = scores[best].sum(), scores[has_number].sum()
    if paired - numbered <= np.sqrt(shared[best].sum() + shared[has_number].sum()):  # a gain that chance would give
        return by_number
    return {rows[a]: columns[b] for a, b in zip(*best, strict=True) if scores[a, b] > 0}


def _differ(old_names: dict[int, str], new_names: dict[int, str]) -> bool:
    pairs = {*old_names.items(), *new_names.items()}
    return not len(pairs) == len({at for at, _ in pairs}) == len({name for _, name in pairs})


def _model_notes(same: dict[int, int], old_names: dict[int, str], new_names: dict[int, str]) -> list[str]:
    renumbered = [f"old {old} is new {new}" for old, new in sorted(same.items()) if old != new]
    notes = [f"The numbers differ, so segments were paired by name or else by members: {listed(renumbered)}."]
    other = (
        "The tables seem to come from different models, so some may have moved only because a border did. To compare"
        " by the same borders, label the new table with predict."
    )
    return [*notes, other] if renumbered else [other] if _differ(old_names, new_names) else []


def write_moves(old: Path, new: Path, id: str, out: Path | None, force: bool, **reading: Any) -> tuple[Moves, str]:
    """Also returns in words what was written."""
    from matplotlib.figure import Figure

    out = out or targets.fresh_name("moves")
    targets.check_results(out, _FILES, (old, new), force)
    found = moves(old, new, id=id, **reading)
    n_bars = max(len(found.summary["old"]), len(found.summary["new"])) + 1
    figure = Figure(figsize=(10, min(max(6, 0.7 * n_bars), 20)), layout="constrained")
    found.plot(figure.add_subplot())
    with targets.drafted(out) as drafts:
        write_blocks(drafts / "moves.csv", [found.rows])
        with atomic_write(drafts / "moves.png") as file:
            figure.savefig(file, format="png", dpi=150)
        targets.write_summary(drafts, found.summary)
    return found, f"{', '.join(_FILES)} in {out}"
