"""The sheets of a workbook that stand before its rows: the summary, and the profiles with their chart."""

import math
import textwrap
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from centroidal.explain.views import few_line, member_of, method_line, standing_label
from centroidal.plot import palette
from centroidal.report import grids
from centroidal.tables.io.xlsx import HEADING, INDENTED, write_text
from centroidal.tables.io.xlsx_cells import DAY, MOMENT
from centroidal.wording import counted, listed, short

_COUNT, _SHARE = "#,##0", "0.0%"
_MAX_PROFILED, _MAX_CHARTED = 250, 8  # segments, and lines of the profile
_LEADING_TOTALS = 2  # on the summary sheet
_MARKED = 0.25  # the contrast from which a cell is shaded, as in the report
_VISIBLE = 0.1  # the contrast from which a line is charted. That of a cycle is always 0
_CHART_ROWS, _LINE_POINTS, _MAX_POINTS = 20, 15, 409
_OF_A_CELL = ("values", "texts", "contrasts")
_USES = {"forms": "Form the segments", "describes": "Only describe them", "weights": "Weight", "left out": "Left out"}


class _Column(NamedTuple):
    heading: str
    width: int
    cells: Sequence[Any]
    number_format: str | None = None  # None for text


class _Page:
    """A sheet that is filled from the top, a line at a time."""

    def __init__(self, book: Any, sheet: Any, widths: Sequence[int]) -> None:
        self.sheet, self.row, self._book, self._widths = sheet, 0, book, widths
        self._styles: dict[tuple, Any] = {}
        for at, width in enumerate(widths):
            sheet.set_column(at, at, width)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(math.ceil(len(widths) / 12), 0)

    def style(self, **look: Any) -> Any:
        if (key := tuple(look.items())) not in self._styles:
            self._styles[key] = self._book.add_format({"text_wrap": True, "valign": "top"} | look)
        return self._styles[key]

    def say(self, text: str, font_size: int = 11, **look: Any) -> None:
        """A paragraph across the page."""
        style, widths, scale = self.style(font_size=font_size, **look), self._widths[:8], font_size / 11
        self._fit_height([(text, sum(widths) / scale)], scale)
        self.sheet.merge_range(self.row, 0, self.row, len(widths) - 1, "", style)
        write_text(self.sheet, self.row, 0, text, style)
        self.row += 1

    def section(self, heading: str) -> None:
        self.row += 1
        self.say(heading, 13, bold=True)

    def _fit_height(self, texts: Sequence[tuple[str, float]], scale: float = 1) -> None:
        """Spreadsheets do not all fit a row to its wrapped texts, each of which comes with its width."""
        n_lines = max(1, *(len(textwrap.wrap(text[:2000], int(0.9 * width))) for text, width in texts))
        self.sheet.set_row(self.row, min(_MAX_POINTS, n_lines * _LINE_POINTS * scale + 3))

    def line(self, cells: Sequence[tuple[Any, dict[str, Any]]]) -> None:
        self._fit_height([(own, self._widths[at]) for at, (own, _) in enumerate(cells) if isinstance(own, str)])
        for at, (value, look) in enumerate(cells):
            style = self.style(**{"bottom": 1, "bottom_color": palette.FAINT} | look)
            if isinstance(value, str):
                write_text(self.sheet, self.row, at, value, style)
            else:
                self.sheet.write(self.row, at, value, style)
        self.row += 1


def write_summary_sheet(
    book: Any, sheet: Any, fit: dict[str, Any], prediction: dict[str, Any] | None, title: str, notes: Sequence[str]
) -> None:
    """`fit` is the summary of a segmentation or of topics. With a `prediction`, sizes and notes are its own."""
    facts, group = fit.get("explanation") or {"verdict": fit["verdict"], "clusters": fit["topics"]}, group_of(fit)
    verdict, clusters, found = facts["verdict"], facts["clusters"], prediction or fit
    columns = _segment_columns(facts, prediction, group, member := member_of(fit))
    page = _Page(book, sheet, [column.width for column in columns])
    page.say(title, 18, bold=True)
    if prediction:
        page.say(f"{counted(found['rows'], member)} put into the {counted(len(clusters), group)} of an earlier fit", 13)
        page.say(f"The verdict of that fit: {verdict['headline']}.")
    else:
        page.say(verdict["headline"], 13, bold=True)
        page.say(" ".join([verdict["text"], *(level["text"] for level in verdict.get("levels", ()))]))
    for caution in verdict.get("cautions", ()):
        page.say(caution, font_color=palette.ACCENT)

    page.row += 1
    sides = [{"align": "right"} if column.number_format else INDENTED for column in columns]
    page.line([(column.heading, HEADING | side) for column, side in zip(columns, sides, strict=True)])
    looks = [{"num_format": own.number_format} if own.number_format else INDENTED for own in columns]
    for at in range(len(clusters)):
        cells = [(column.cells[at], look) for column, look in zip(columns, looks, strict=True)]
        page.line([(at, _painted(at) | {"align": "center"}), *cells[1:]])
    if n_left := found.get("noise", 0) + found["unlabelled"]:
        page.say(f"In no {group}: {counted(n_left, member)}.", font_color=palette.MUTED)
    if facts.get("is_weighted") and not prediction:
        page.say(f"Shares and profiles are weighted; counts of {member}s are not.", font_color=palette.MUTED)

    if notes := [*notes, *found["warnings"]]:
        page.section("Notes")
        for note in notes:
            page.say(note)
    if "method" in fit:
        page.section("How the segments were found")
        page.say(method_line(fit["method"]))
        if (deciders := facts.get("deciders")) and deciders["few"]:
            page.say(few_line(deciders, member))
        for use, treatments in grids.preparation(fit["preparation"]).items():
            told = (f"{listed([short(name) for name in names], 20)} ({treatment})" for treatment, names in treatments)
            page.say(f"{_USES[use]}: {'; '.join(told)}.")


def group_of(fit: dict[str, Any]) -> str:
    return "topic" if "topics" in fit else "segment"


def _segment_columns(
    facts: dict[str, Any], prediction: dict[str, Any] | None, group: str, member: str
) -> list[_Column]:
    """Those that are empty throughout are left out."""
    clusters = facts["clusters"]

    def of_each(key: str, records: Sequence[dict[str, Any]] = clusters) -> list[Any]:
        return [record.get(key) for record in records]

    sizes, rules = prediction["sizes"] if prediction else of_each("size"), [one.get("rule") or {} for one in clusters]
    columns = [
        _Column(group.capitalize(), 11, of_each("cluster"), "0"),
        _Column("Name", min(34, 10 + max(map(len, of_each("name")))), of_each("name")),
        _Column(f"{member.capitalize()}s", max(11, len(member) + 4), sizes, _COUNT),
    ]
    if prediction:
        for heading, counts in (("Share", sizes), ("Share at the fit", of_each("size"))):
            total = max(1, sum(counts))
            columns.append(_Column(heading, 10, [count / total for count in counts], _SHARE))
    else:
        columns.append(_Column(f"Share of {member}s", max(10, len(member) + 4), of_each("share"), _SHARE))
        totals = [line for line in facts.get("totals", ()) if line["shares"]][:_LEADING_TOTALS]
        columns += [_Column(f"Share of {short(line['column'])}", 16, line["shares"], _SHARE) for line in totals]
        columns.append(_Column("Stability", 11, of_each("stability"), "0.00"))
        columns.append(_Column("Standing", 16, [standing_label(one) or None for one in clusters]))
    words = [", ".join(own["term"] for own in one.get("terms", ())) or None for one in clusters]
    columns += [_Column("Words that set it apart", 60, words), _Column("Rule of thumb", 40, of_each("text", rules))]
    if not prediction:
        columns.append(_Column("True of the segment", 12, of_each("recall", rules), "0%"))
        columns.append(_Column(f"{member.capitalize()}s that fit and are here", 18, of_each("precision", rules), "0%"))
    return [column for column in columns if any(cell is not None for cell in column.cells)]


def write_profile_sheet(book: Any, sheet: Any, facts: dict[str, Any], is_earlier: bool, member: str) -> None:
    """`facts` is an explanation's summary."""
    clusters, lines = facts["clusters"][:_MAX_PROFILED], facts["profile"]
    names = [f"{one['cluster']}: {short(one['name'], 80)}" for one in clusters]
    headings = [(name, HEADING | _painted(at) | {"align": "right"}) for at, name in enumerate(names)]
    page = _Page(book, sheet, [34, 10, *[24] * len(clusters), 22])
    page.say("Profiles at the fit" if is_earlier else "Profiles", 18, bold=True)
    chart_row, charted = page.row, _most_telling(lines) if len(clusters) > 1 else []
    page.row += _CHART_ROWS * bool(charted)
    page.say(f"Values are in the table's own units. Blue is higher than in the other {member}s, and orange lower.")
    heading = [("Column", HEADING), ("Figure", HEADING), *headings, (f"All {member}s", HEADING | {"align": "right"})]
    page.line(heading)
    for forms in (True, False):
        if (own := [line for line in lines if line["forms"] == forms]) and not forms:
            page.section("Not used to form the segments")
        for line in own:
            figure = "average" if line["statistic"] == "mean" else line["statistic"]
            cells = [_figure(line, *cell) for cell in zip(*(line[key] for key in _OF_A_CELL), strict=True)]
            overall = _figure(line, line["overall"], line["overall_text"], 0)
            page.line([(_label(line), {}), (figure, {"font_color": palette.MUTED}), *cells[: len(clusters)], overall])
    for count, told in (
        (facts["columns_omitted"], "Not shown: {:,} columns with smaller differences."),
        (len(facts["clusters"]) - len(clusters), "The summary file has the profiles of the other {:,} segments."),
        (facts["profile_sample"], f"Profiles are estimates from a sample of {{:,}} {member}s."),
    ):
        if count:
            page.say(told.format(count), font_color=palette.MUTED)
    if totals := facts.get("totals"):
        page.section("Totals")
        page.line(heading)
        for line in totals:
            _write_total(page, line, len(clusters))
    if charted:
        page.section("The chart's figures")
        n_series = min(len(clusters), len(palette.COLORS))
        page.line(heading[: 2 + n_series])
        sheet.insert_chart(
            chart_row, 0, _chart(book, sheet.name, page.row, len(charted), len(facts["clusters"]), member)
        )
        for line in charted:
            cells = [(contrast, {"num_format": "0.00"}) for contrast in line["contrasts"][:n_series]]
            page.line([(short(_label(line)), {}), ("contrast", {"font_color": palette.MUTED}), *cells])


def _write_total(page: _Page, line: dict[str, Any], k: int) -> None:
    muted, amount = {"font_color": palette.MUTED}, {"num_format": _COUNT if abs(line["total"]) >= 1000 else "0.00"}
    page.line([(line["column"], {}), ("sum", muted), *((own, amount) for own in [*line["sums"][:k], line["total"]])])
    if line["shares"]:
        page.line([(None, {}), ("share", muted), *((own, {"num_format": _SHARE}) for own in [*line["shares"][:k], 1])])


def _label(line: dict[str, Any]) -> str:
    return line["column"] if line["level"] is None else f"{line['column']}: {line['level']}"


def _figure(line: dict[str, Any], value: Any, text: str | None, contrast: float) -> tuple[Any, dict[str, Any]]:
    """The exact value, shown with the digits that the report gives it."""
    look: dict[str, Any] = {"align": "right"}
    if value is None or text is None:
        return None, look
    if abs(contrast) >= _MARKED and text != line["overall_text"]:
        look["bg_color"] = _tint(palette.LINE if contrast > 0 else palette.ACCENT, round(0.3 * abs(contrast), 2))
    if line["statistic"] == "share":
        return value, look | {"num_format": "0%"}
    if line["kind"] == "date" and text[:4] > "1900":
        return datetime.fromisoformat(text), look | {"num_format": MOMENT if " " in text else DAY}
    bare = text.lstrip("<>").removesuffix("%") if line["kind"] == "number" else text
    whole, point, decimals = bare.replace(",", "").removeprefix("-").partition(".")
    if not (whole + decimals).isdecimal():  # a time of day, a weekday, or a number with a power of ten
        return (value, look | {"num_format": "0.00E+00"}) if line["kind"] == "number" else (text, look)
    digits = ("#,##0" if "," in text else "0") + point + "0" * len(decimals)
    return value, look | {"num_format": digits + "%" * text.endswith("%")}


def _most_telling(lines: list[dict[str, Any]]) -> list[dict[str, Any]]:
    def rank(at: int) -> tuple[bool, float]:
        return not lines[at]["forms"], -max(map(abs, lines[at]["contrasts"]))

    telling = [at for at in sorted(range(len(lines)), key=rank) if -rank(at)[1] >= _VISIBLE]
    return [lines[at] for at in sorted(telling[:_MAX_CHARTED])]


def _chart(book: Any, sheet_name: str, first_row: int, n_lines: int, k: int, member: str) -> Any:
    """Its names are references to cells of text. Given as strings, the library would read some as formulas."""
    chart, last_row, muted = book.add_chart({"type": "column"}), first_row + n_lines - 1, {"color": palette.MUTED}
    for at, color in enumerate(palette.COLORS[:k], 2):
        series = {
            "name": [sheet_name, first_row - 1, at],
            "categories": [sheet_name, first_row, 0, last_row, 0],
            "values": [sheet_name, first_row, at, last_row, at],
        }
        chart.add_series(series | {"fill": {"color": color}, "gap": 120})
    which = "each segment" if k <= len(palette.COLORS) else f"each of the first {len(palette.COLORS)} segments"
    chart.set_title({"name": f"How {which} differs from the other {member}s", "name_font": {"size": 13}})
    chart.set_x_axis({"label_position": "low", "line": muted, "major_tick_mark": "none"})
    scale = {"min": -1, "max": 1, "major_unit": 0.5, "num_format": "0.0", "line": {"none": True}}
    grid = {"visible": True, "line": {"color": palette.FAINT}}
    about = {"name": "-1: lower than all others. 1: higher", "name_font": muted | {"bold": False}}
    chart.set_y_axis(scale | about | {"major_gridlines": grid})
    chart.set_legend({"position": "bottom"})
    chart.set_chartarea({"border": {"none": True}})
    chart.set_size({"width": 470 + 172 * min(k, 5), "height": 20 * _CHART_ROWS - 10})
    return chart


def _painted(cluster: int) -> dict[str, Any]:
    color = palette.COLORS[cluster % len(palette.COLORS)]
    return {"bg_color": color, "font_color": palette.text_on(color), "bold": True}


def _tint(color: str, strength: float) -> str:
    return "#" + bytes(round(255 - strength * (255 - part)) for part in bytes.fromhex(color[1:])).hex()
