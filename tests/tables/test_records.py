import gzip
import json
from datetime import date

import pytest

import centroidal as ct
from centroidal.tables import sources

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
    assert ct.read_table(file_of(content)).to_dict(as_series=False) == {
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
        ('{"a": 1} {"a": 2}\n', "Record 1 is not"),
        ('{\n "a": [1, 2]\n}', "Record 1 is not"),
        ('[{"a": 1}', "JSON is damaged"),
        ("{}\n{}\n", "no rows"),
    ],
)
def test_refusals_name_the_record(file_of, content, message):
    with pytest.raises(ct.InputError, match=message):
        ct.read_table(file_of(content))
