"""Inertia as a curve: against k, and against the pass."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from centroidal.errors import InputError
from centroidal.plot import palette, style
from centroidal.plot.subjects import subject_of
from centroidal.wording import counted


def elbow(choice: Any, ax: Axes | None = None) -> Axes:
    """Draw inertia against k for `choose_k`'s result or a segmentation, and mark the choice, elbow and runners-up."""
    choice = subject_of(choice, "elbow")
    if not hasattr(choice, "runners_up"):
        raise InputError("The elbow plot needs the result of a sweep. Give it what choose_k(X) returns.")
    ks, inertias = choice.table["k"].to_numpy(), choice.table["inertia"].to_numpy()
    # The long tail of a wide sweep would squeeze the bend into a corner.
    bend = max(choice.k, choice.elbow or 1)
    count = max(10, np.searchsorted(ks, max([2 * bend, *choice.runners_up]), "right") + 1)
    x_label = "Number of clusters, k" + (f" (the sweep went on to {ks[-1]})" if count < len(ks) else "")
    ks, inertias = ks[:count], inertias[:count]
    ax = _curve(ax, ks, inertias, x_label, float(np.interp(bend, ks, inertias)))
    marks: list[tuple[str, list[int], dict[str, Any]]] = [
        ("Chosen", [choice.k], {"marker": "o", "s": 70, "color": palette.ACCENT}),
        ("Elbow", [choice.elbow], {"marker": "D", "s": 130, "facecolors": "none", "edgecolors": palette.INK}),
        ("Runners-up", list(choice.runners_up), {"marker": "s", "s": 36, "color": palette.COLORS[1]}),
    ]
    for name, wanted, look in marks:
        if places := [place for k in wanted for place in np.flatnonzero(ks == k)]:
            label = f"{name}: {', '.join(map(str, ks[places]))}"
            ax.scatter(ks[places], inertias[places], label=label, zorder=5 if name == "Chosen" else 4, **look)
    ax.legend(frameon=False, fontsize=9, loc="upper right", labelspacing=0.9)
    title = "No evidence of separate groups" if choice.k == 1 else f"{choice.k} clusters recommended"
    style.heading(ax, title, "Inertia falls with k in any data; the elbow is where the fall slows")
    return ax


def history(result: Any, ax: Axes | None = None) -> Axes:
    """Draw the inertia after each pass, for a result of `kmeans` or a fitted estimator."""
    result = subject_of(result, "history")
    suffix = "" if hasattr(result, "history") else "_"
    if not hasattr(result, f"history{suffix}"):
        raise InputError("There is no history to draw. Give what kmeans(X, k) returns, or a fitted KMeans.")
    inertias = np.asarray(getattr(result, f"history{suffix}"))
    ax = _curve(ax, np.arange(1, len(inertias) + 1), inertias, "Pass", inertias[-1])
    ending = "Converged" if getattr(result, f"converged{suffix}") else "Stopped by max_iter, not converged,"
    passes, final = counted(len(inertias), "pass", "passes"), getattr(result, f"inertia{suffix}")
    style.heading(ax, "Inertia by pass", f"{ending} after {passes}; final inertia {style.number(final)}")
    return ax


def _curve(ax: Axes | None, steps: np.ndarray, inertias: np.ndarray, x_label: str, focus: float) -> Axes:
    """The scale is logarithmic if on a linear one the inertia `focus` would lie on the floor."""
    ax = style.axes(ax)
    ax.plot(steps, inertias, color=palette.LINE, marker="o", markersize=4 if len(steps) <= 50 else 2)
    is_steep = inertias.max() > 30 * focus and inertias.min() > 1e-12 * inertias.max()
    if is_steep:
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if inertias.max() < 1e3 * inertias.min() else (1,)))
        ax.yaxis.set_minor_formatter(NullFormatter())
    ax.yaxis.set_major_formatter(style.plain_numbers())
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    margin = max(0.5, 0.03 * np.ptp(steps))
    ax.set(xlabel=x_label, ylabel="Inertia (log scale)" if is_steep else "Inertia")
    ax.set_xlim(steps.min() - margin, steps.max() + margin)
    ax.grid(axis="y", color=palette.FAINT)
    ax.set_axisbelow(True)
    return ax
