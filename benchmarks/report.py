"""Markdown tables of a run's figures, and verdicts on its targets."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from statistics import geometric_mean

from benchmarks.libraries import OURS
from benchmarks.measure import Record
from benchmarks.run import Run

_RELATIONS = {"at least": operator.ge, "above": operator.gt, "at most": operator.le, "below": operator.lt}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)), "|")
    print()


def label(entry: str, record: Record) -> str:
    return f"{entry} (stored)" if record.get("stored") else entry


def comparison(run: Run) -> None:
    """Every entry's time, memory and inertia, beside our entry of the same mode or else our plain one."""
    rows = []
    for case, entries in run.records.items():
        for entry, record in entries.items():
            base = entries.get(" ".join([OURS, *entry.split()[1:]]), entries.get(OURS))
            rows.append(
                [
                    case,
                    label(entry, record),
                    f"{record['seconds']:.4g}",
                    f"{record['seconds'] / base['seconds']:.2f}" if base else "",
                    f"{record['extra_mb']:.0f}",
                    f"{record['inertia']:.8g}",
                    f"{record['inertia'] / base['inertia'] - 1:+.3%}" if base else "",
                    record["n_iter"] or "",
                ]
            )
    table(["Workload", "Library", "Seconds", "Over ours", "Extra MB", "Inertia", "Over ours", "Passes"], rows)


def target(title: str, value: float, relation: str, bound: float, note: str = "") -> None:
    verdict = "met   " if _RELATIONS[relation](value, bound) else "MISSED"
    print(f"- {verdict} {title}: {value:.4g} ({relation} {bound:g}){note}")


def target_on_each(title: str, values: Mapping[str, float], cases: Sequence[str], relation: str, bound: float) -> None:
    """Judge the worst of `cases`, and list them all."""
    if measured := _among(values, cases):
        worst = (min if relation in ("at least", "above") else max)(measured.values())
        listing = "; " + ", ".join(f"{case} {value:.4g}" for case, value in measured.items())
        target(f"{title}, at worst", worst, relation, bound, coverage(len(measured), len(cases)) + listing)


def target_on_mean(title: str, values: Mapping[str, float], cases: Sequence[str], bound: float) -> None:
    if measured := _among(values, cases):
        mean = geometric_mean(measured.values())
        target(f"{title}, geometric mean", mean, "at least", bound, coverage(len(measured), len(cases)))


def coverage(measured: int, wanted: int) -> str:
    return "" if measured == wanted else f"; PARTIAL, on {measured} of {wanted}"


def _among(values: Mapping[str, float], cases: Sequence[str]) -> dict[str, float]:
    return {case: values[case] for case in cases if case in values}
