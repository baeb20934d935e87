"""The report, the summary and the model get shared, so they name nobody."""

import hashlib
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import centroidal as ct

MARKER = "qzx"
FORMS = {
    "customer_id": "qzx{:04}",
    "anything": "qzx{}@example.org",
    "name": "Ann Qzx{}",
    "seen by": "qzx {}",
    "remarks": "called qzx about order {}",
    "ref": "QZX-{:03}",
}


def shared(found, folder):
    found.save(folder / "model.json")
    found.report(folder / "report.html")
    return (json.dumps(found.summary) + "".join(path.read_text() for path in sorted(folder.iterdir()))).casefold()


def people(n, seed=0):
    rng = np.random.default_rng(seed)
    groups = np.arange(n) % 2
    return pl.DataFrame({"age": 30 + 40 * groups + rng.normal(size=n), "illness": np.array(["flu", "gout"])[groups]})


@settings(max_examples=15)
@given(st.sampled_from(list(FORMS)), st.integers(40, 300), st.sampled_from([20, 40, 10**6]), st.integers(0, 99))
def test_a_marker_in_a_column_of_people_is_in_nothing_shared(tmp_path_factory, name, n, n_people, seed):
    numbers = np.random.default_rng(seed).permutation(n) % n_people
    cells = [FORMS[name].format(number) for number in numbers]
    cells[1] = cells[0].upper()  # A note on respellings would quote it.
    table = people(n, seed).with_columns(pl.Series(name, cells))
    found = ct.segment(table, 2)
    assert MARKER not in shared(found, tmp_path_factory.mktemp("shared"))
    assert MARKER not in json.dumps(found.assign(table).summary).casefold()


@pytest.mark.parametrize(
    ("stray", "rows"), [("qzx syndrome", 1), ("qzx syndrome", 4), ("qzx@example.org", 12), ("+44 20 7946 0958", 12)]
)
@pytest.mark.parametrize("others", [["flu"], ["flu", "gout"]])
def test_a_category_of_one_person_cannot_be_told_from_what_is_shared(tmp_path, stray, rows, others):
    ages = people(100)["age"].scatter(0, 400)  # so that the row is cited as unusual
    table = pl.DataFrame({"age": ages, "illness": ([stray] * rows + others * 100)[:100]})
    text = shared(found := ct.segment(table, 2), tmp_path)
    assert stray not in text
    assert hashlib.sha256(stray.encode()).hexdigest()[:8] not in text
    guesses = pl.DataFrame({"age": 30.0, "illness": [stray, "another"]})
    assert len(set(found.assign(guesses).distances)) == 1
    assert (found.assign(table).labels == found.labels).all()


def test_a_bad_cell_is_cited_by_its_row(tmp_path):
    table = people(50).with_columns(pl.Series("age", ["ask Qzx", *range(20, 69)], strict=False))
    found = ct.segment(table, 2)
    assert MARKER not in shared(found, tmp_path)
    assert "Column 'age' should hold numbers: took 1 cell as missing, starting in row 1." in found.summary["warnings"]


def test_a_label_names_rows_in_the_report_alone(tmp_path):
    found = ct.segment(people(50).with_columns(country=pl.format("Qzx {}", pl.int_range(50))), 2, label="country")
    assert MARKER in shared(found, tmp_path)
    assert MARKER not in (tmp_path / "model.json").read_text().casefold()
