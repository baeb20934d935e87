"""Filling the templates. Each section is a template of its own, and is left out when its data is missing."""

import os
import re
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from centroidal import __version__
from centroidal.explain import Explanation
from centroidal.explain.totals import written_total
from centroidal.explain.verdict import SHAKY, STABLE
from centroidal.explain.views import (
    few_line,
    held_line,
    holding_line,
    leading_shares,
    member_of,
    method_line,
    origin,
    standing_label,
)
from centroidal.methods.registry import DEFAULT_METHOD, METHODS, Trait
from centroidal.metrics import Silhouette
from centroidal.plot import palette
from centroidal.report import charts, grids, maps, splits, trees
from centroidal.wording import counted, listed, option, percent, short

_LONGEST_TEXT = 1500


def page(
    summary: dict[str, Any],
    explanation: Explanation | None = None,
    *,
    widths: Silhouette | None = None,
    title: str | None = None,
) -> str:
    """The whole page, from a segmentation's summary.

    Without `explanation` it shows no single row: no map, and no typical or unusual rows. Without `widths` it has no
    silhouette plot.
    """
    k = len(summary["explanation"]["clusters"])
    return _render(
        "page.html",
        summary,
        title=title,
        traits=METHODS[summary.get("method", {}).get("name", DEFAULT_METHOD)].traits,
        examples=explanation,
        instances=explanation and _instances(explanation),
        map=explanation and maps.draw_map(explanation.plane, k),
        curves=charts.choice_curves(summary["choice"], k) if summary.get("choice") else [],
        bands=widths and charts.silhouette_bands(widths),
        tree=trees.dendrogram(root) if (root := summary.get("method", {}).get("tree")) else None,
        truth=summary.get("truth") and grids.against_truth(summary["truth"]),
        moves=summary.get("like") and grids.against_earlier(summary["like"]),
        preparation=grids.preparation(summary.get("preparation") or []),
    )


def fragment(summary: dict[str, Any]) -> str:
    """The verdict, segments and profiles for a notebook. Its styles reach nothing outside it."""
    return _render("fragment.html", summary)


def _instances(explanation: Explanation) -> list[list[str]] | None:
    """The IDs of each cluster's typical rows, if they are names, which a reader may know."""
    ids = [[row["id"] or "" for row in rows] for rows in explanation.typical_rows]
    return ids if all(own and all(re.fullmatch(r"\D+", name) for name in own) for own in ids) else None


def _render(template: str, summary: dict[str, Any], **sections: Any) -> str:
    facts = summary["explanation"]
    shared = {"summary": summary, "facts": facts, "clusters": facts["clusters"], "profile": grids.profile(facts)}
    shared["member"] = member_of(summary)
    shared["splits"] = summary.get("range") and splits.draw_splits(summary["range"]["levels"])
    return environment().get_template(template).render(shared | sections)


class _CompiledTemplates(FileSystemBytecodeCache):
    """They lie with this module's own bytecode. Any trouble with the disk only means compiling again."""

    def get_source_checksum(self, source: str) -> str:
        """The settings and filters of `environment` are compiled in too."""
        return super().get_source_checksum(f"{__version__} {os.path.getmtime(__file__)} {source}")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("centroidal.report"),
        bytecode_cache=_CompiledTemplates(os.path.dirname(cache_from_source(__file__))),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        finalize=_printable,
    )
    templates.filters.update(percent=percent, short=short, counted=counted, listed=listed)
    templates.filters.update(grouped="{:,}".format, breakable=_breakable, whole_dates=_whole_dates)
    templates.globals.update(option=option, palette=palette, STABLE=STABLE, SHAKY=SHAKY, group="segment", member="row")
    templates.globals.update(Trait=Trait)
    templates.filters.update(method_line=method_line, holding_line=holding_line, standing_label=standing_label)
    templates.filters.update(few_line=few_line, leading_shares=leading_shares, written_total=written_total)
    templates.filters.update(held_line=held_line, origin=origin)
    return templates


def _breakable(name: str) -> Markup:
    """Text that may wrap between the words of a name such as order_total, Room.Board or TechSupport."""
    return Markup("<wbr>").join(grids.JOINT.split(_printable(name)))


def _whole_dates(text: str) -> Markup:
    """Browsers would break a line inside a date."""
    return Markup(re.sub(r"\d{4}-\d\d-\d\d", r'<span class="ct-date">\g<0></span>', str(_breakable(text))))


def _printable(value: Any) -> Any:
    """Escaping leaves control characters, and some of those would reverse the text that follows."""
    return short(value, _LONGEST_TEXT) if isinstance(value, str) and not isinstance(value, Markup) else value
