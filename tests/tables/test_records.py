import gzip
import json
from datetime import date

import pandas as pd
import pytest

import centroidal as ct
from centroidal.tables.io import sources
from centroidal.tables.io.reading import open_table

RECORDS = [
    {"id": 2**60 + 1, "x": 1.234, "on": "2024-03-25", "home": None, "tags": ["a"], "*": True},
    {"x": "n/a", "id": 2, "home": {"city": "Zoë\r\n2", "at": {"lat": 1e-12}}},
    {"id": 3, "x": float("nan"), "home": {"city": "Oslo"}, "*": False},
    {"id": "4", "x": 7, "on": None},
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize("block_bytes", [10, 10_000])
@pytest.mark.parametrize(
    "content",
    [
        LINES,
        f"// exported today\n```jsonl\n{LINES[:-1]},\n```\n",
        "\n" + LINES.replace("\n", "\r\n\r\n"),
        gzip.compress(LINES.encode("utf-16")),
        json.dumps(RECORDS, indent=1),
    ],
    ids=["lines", "remarks", "blank lines", "gzip", "array"],
)
def test_records(file_of, monkeypatch, content, block_bytes):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block_bytes)
    assert open_table(file_of(content)).typed()[0].to_dict(as_series=False) == {
        "id": [2**60 + 1, 2, 3, 4],
        "x": [1.234, None, None, 7],
        "on": [date(2024, 3, 25), None, None, None],
        "home.city": [None, "Zoë\n2", "Oslo", None],
        "home.at.lat": [None, 1e-12, None, None],
        "tags": ['["a"]', None, None, None],
        "*": ["true", None, "false", None],
    }


def test_text_with_quotes_and_digits_survives(file_of):
    records = [{"a": 'say "hi"\\', "b": 0.1 + 0.2, "c": True}, {"a": "", "b": 1e300, "c": 2}, {"c": False}]
    table = ct.read_table(file_of("\n".join(map(json.dumps, records))))
    assert (table["a"].to_list(), table["b"].to_list()) == (['say "hi"\\', None, None], [0.1 + 0.2, 1e300, None])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n\n{"a": 2', "Record 3 is not"),
        ('{"a": 1}\n[2]\n', "Record 2 is not"),
        ('{"a": 1}\nnull\n', "Record 2 is not"),
        ('{"a": 1}\n{"a": 1} {"a": 2}\n', "Record 2 is not"),
        ('{"cats": [{"a": 1}], "dogs": [{"a": 2}]}', "several lists of records: 'cats', 'dogs'"),
        ('[{"a": 1}', "JSON is damaged"),
        ("{}\n{}\n", "no rows"),
    ],
)
def test_refusals_name_the_record(file_of, content, message):
    with pytest.raises(ct.InputError, match=message):
        ct.read_table(file_of(content))


FRAME = pd.DataFrame({"town": ["Oslo", "Rome", "Bern"], "x": [1.5, 2.5, 4.0]}, index=[7, 0, 3])
DOCUMENTS = {orient: FRAME.to_json(orient=orient) for orient in ("columns", "index", "split", "records")} | {
    "table": FRAME.to_json(orient="table", index=False, indent=1),
    "lists": json.dumps(FRAME.to_dict("list")),
    "rows": json.dumps([list(FRAME), *FRAME.to_numpy().tolist()]),
    "wrapped": json.dumps({"n": 3, "links": [{"to": 1}], "answer": {"data": FRAME.to_dict("records")}}, indent=1),
    "pretty objects": "\n".join(json.dumps(record, indent=1) for record in FRAME.to_dict("records")),
}


@pytest.mark.parametrize("layout", DOCUMENTS)
def test_documents(file_of, layout):
    assert open_table(file_of(DOCUMENTS[layout])).typed()[0].to_dict(as_series=False) == FRAME.to_dict("list")


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_an_index_of_names_is_kept(file_of, orient):
    table = ct.read_table(file_of(FRAME.set_axis(["p", "q", "r"]).to_json(orient=orient)))
    assert table.to_dict(as_series=False) == {"index": ["p", "q", "r"], **FRAME.to_dict("list")}


def test_one_record_is_one_row(file_of):
    assert ct.read_table(file_of('{"a": 1, "tags": [1, 2], "home": {"x": 2}}\n')).columns == ["a", "tags", "home.x"]
