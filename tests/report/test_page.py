import json
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from jinja2 import DictLoader, Environment
from labelled_tables import clustering, customers

import centroidal as ct
from centroidal.explain import explain
from centroidal.report import fragment, page, pages
from centroidal.tables.features.truth import compare

HOSTILE = ['<script>x="1"</script>', "$x$ {{7*7}} &amp;", "顧客の区分", "'><img src=x>\u202e\x1b", "W" * 5000]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)
        self.text = " ".join(self.text.split())
        self.sections = [value[3:] for name, value in self.attributes if name == "id"]

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data if self.lasttag != "style" else ""


def reported(data, **more):
    """The summary, and the whole page."""
    choice = ct.choose_k(data.rows[:300, :12], range(1, 4)).summary()
    widths = ct.metrics.silhouette(data.rows[:3000], data.labels[:3000]) if data.k > 1 else None
    found = explain(data, choice=choice, stability=[0.9] * data.k)
    summary = {"explanation": found.summary, "choice": choice, "silhouette": widths and widths.score, **more}
    return summary, page(summary, found, widths=widths, title=more.get("title"))


@pytest.fixture(scope="module")
def full():
    columns, group = customers()
    return reported(
        clustering(columns, group, ids=pl.Series("id", [f"secret{row}" for row in range(900)])),
        truth=compare("channel", pl.Series(columns["channel"]), group, 3).summary(),
        like={"table": [[400, 50, 0], [0, 250, 20], [5, 0, 175]], "old": [0, 1, 2]},
        preparation=[{"column": name, "use": "forms", "treatment": "standardised"} for name in columns],
    )


@pytest.fixture(scope="module")
def hostile():
    group = np.arange(200) % 5
    words = pl.Series(HOSTILE[0], np.array(HOSTILE)[group])
    columns = {name: np.random.default_rng(at).normal(9 * (group == at)) for at, name in enumerate(HOSTILE[1:])}
    return reported(
        clustering(columns | {HOSTILE[0]: words}, group, ids=words),
        title=HOSTILE[0] + "\udcff",
        warnings=HOSTILE,
        truth=compare(HOSTILE[3], words, group, 5).summary(),
        preparation=[{"column": name, "use": "left out", "treatment": name} for name in HOSTILE],
    )


def test_the_page_has_every_section_in_order(full):
    summary, html = full
    parsed = Parsed(html)
    expected = "segments totals deciders profiles map members typical truth moves choice silhouette unusual preparation"
    assert parsed.sections == expected.split()
    assert "825 of 900 rows (92%) get the same segment" in parsed.text
    for cluster in summary["explanation"]["clusters"]:
        assert cluster["name"] in parsed.text
        assert cluster["rule"]["text"] in parsed.text
    opening = Parsed(html[: html.index('id="ct-profiles"')]).text.lower()
    assert not [word for word in ("silhouette", "inertia", "k-means", "bic", "centroid") if word in opening]


def test_the_map_has_a_mark_for_each_row_and_a_shape_for_each_segment(full):
    summary, html = full
    layers = re.findall(r'<path fill="#\w+" d="([^"]*)"', html[html.index('id="ct-map"') : html.index("</svg>")])
    assert [layer.count("M") for layer in layers] == [one["size"] for one in summary["explanation"]["clusters"]]
    assert len({re.search("l[^z]*", layer).group() for layer in layers}) == 3


def test_typical_rows_are_cited_on_the_cards_if_they_have_names(full):
    names = pl.Series("country", ["Chad", "Mali", "Togo", "Oman", "Peru", "Cuba"])
    html = reported(clustering({"gdp": [1, 2, 4, 30, 32, 35]}, [0, 0, 0, 1, 1, 1], ids=names))[1]
    assert "For example: Mali; Chad; Togo" in html
    assert "For example" not in full[1]


def test_a_saved_summary_gives_the_sections_that_quote_no_row(full):
    parsed = Parsed(page(json.loads(json.dumps(full[0]))))
    assert parsed.sections == [
        "segments",
        "totals",
        "deciders",
        "profiles",
        "truth",
        "moves",
        "choice",
        "silhouette",
        "preparation",
    ]
    assert "secret" in full[1]
    assert "secret" not in parsed.text


def test_users_text_stays_text_and_nothing_is_fetched(hostile):
    for html in (hostile[1], fragment(hostile[0])):
        parsed = Parsed(html.encode().decode())
        assert not {"script", "img", "link", "a", "iframe"} & set(parsed.tags)
        assert not [name for name, _ in parsed.attributes if name in ("src", "href") or name.startswith("on")]
        assert not re.search("url\\(|@import|[\u202e\x1b]", html)
        assert all(text in parsed.text for text in HOSTILE[:3])


def test_a_notebook_fragment_styles_only_itself(full):
    html = fragment(full[0])
    css = re.sub(r"/\*.*?\*/|@media[^{]*\{", "", re.search("<style>(.*)</style>", html, re.S).group(1))
    selectors = [one.strip() for rule in re.findall(r"([^{}]+)\{", css) for one in rule.split(",")]
    assert len(selectors) > 50
    assert all(selector.startswith(".centroidal") for selector in selectors)
    assert not {"html", "body"} & set(Parsed(html).tags)


def shapes():
    rng = np.random.default_rng(0)
    side = np.arange(120) % 2
    yield "all rows", {"x": rng.normal(size=50), "y": rng.normal(size=50)}, [0] * 50
    yield "all rows", {"x": [3.0] * 5, "y": [1.0] * 5, "z": [1.0] * 5}, [0] * 5
    yield "high x", {"x": rng.normal(5 * side)}, side
    yield "pet is dog", {"pet": np.array(["cat", "dog"])[side], "home": rng.choice(["flat", "house"], 120)}, side
    yield "Grey rows are in no segment", {"x": rng.normal(5 * side), "y": rng.normal(5 * side)}, [-1, -1, *side[2:]]
    yield "Not shown: 1,960 columns", {f"c{at}": rng.normal(side) for at in range(2000)}, side


@pytest.mark.parametrize(("words", "columns", "labels"), list(shapes()))
def test_tables_of_any_shape_get_a_page(words, columns, labels):
    html = reported(clustering(columns, labels))[1]
    assert words in Parsed(html).text
    assert not re.search(r"\b(nan|inf|None(?! of))\b", html)


def test_the_page_stays_small_for_many_rows_columns_and_segments():
    rng = np.random.default_rng(0)
    labels = np.arange(60_000) % 100
    data = clustering({f"c{at}": rng.normal(rng.normal(0, 3, 100)[labels]) for at in range(12)}, labels)
    html = reported(data)[1]
    assert len(html.encode()) < 1_500_000
    assert "Profiles are estimates from a sample of" in html


def test_the_report_does_not_import_matplotlib_or_scikit_learn():
    code = "import sys, centroidal.report; sys.exit('matplotlib' in sys.modules or 'sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


_MEASURE = """<script>onload = () => { document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    spill: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    columns: new Set([...page.querySelectorAll(".ct-card")].map(card => card.offsetLeft)).size,
    marks: page.querySelector(".ct-plane path").getBoundingClientRect().width > 0,
  }))) }</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
def test_in_a_browser_the_page_fits_a_phone_and_a_desktop(full, hostile, tmp_path):
    frames = [(html, width) for html in (full[1], hostile[1]) for width in (360, 1200)]
    quoted = [(html.replace("&", "&amp;").replace('"', "&quot;"), width) for html, width in frames]
    host = tmp_path / "host.html"
    iframes = "".join(f'<iframe width="{width}" srcdoc="{html}"></iframe>' for html, width in quoted)
    host.write_text(f'<!doctype html><meta charset="utf-8">{iframes}{_MEASURE}', "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    output = subprocess.run([*command, host.as_uri()], capture_output=True, text=True, check=True).stdout
    measured = json.loads(Parsed(output).text)
    assert [one["spill"] for one in measured] == [0, 0, 0, 0]
    assert [one["columns"] for one in measured] == [1, 3, 1, 2]  # Long words get wider cards.
    assert all(one["marks"] for one in measured)


@pytest.mark.parametrize(
    ("name", "wrapped", "n_tables"),
    [
        ("average_monthly_recurring_revenue_in_euros", "average monthly recurring … euros", 2),
        ("CustomerLifetimeValue", "Customer<wbr>Lifetime<wbr>Value", 2),
        ("Kundenzufriedenheitsbewertung", "Kundenzufriedenheitsbewertung", 3),
    ],
)
def test_long_names_wrap_between_words_or_get_room(name, wrapped, n_tables):
    page = ct.segment(pl.DataFrame({name: np.arange(90.0)}), 9)._repr_html_()
    assert f"high {wrapped}" in page
    assert page.count('<table class="ct-profile"') == n_tables
    assert ('"ct-cards ct-three"' in page) == (n_tables == 2)


def test_compiled_templates_are_kept_and_trouble_with_them_does_no_harm(tmp_path):
    def rendered(folder, source):
        kept = pages._CompiledTemplates(str(folder))
        return Environment(loader=DictLoader({"a": source}), bytecode_cache=kept).get_template("a").render(x=1)

    assert rendered(tmp_path, "{{ x }}") == "1"
    assert rendered(tmp_path, "{{ x + 1 }}") == "2"
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:30])
    assert rendered(tmp_path, "{{ x + 1 }}") == rendered(tmp_path / "gone", "{{ x + 1 }}") == "2"
