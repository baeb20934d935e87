"""What is shared names nobody."""

import hashlib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app
from centroidal.text.vocabulary import Vocabulary

SUBJECTS = [
    ["parcel", "courier", "late", "tracking", "doorstep", "driver", "box", "lost"],
    ["invoice", "refund", "charged", "card", "twice", "bill", "price", "receipt"],
    ["password", "login", "locked", "reset", "account", "browser", "code", "verify"],
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tickets(seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(SUBJECTS[at % 3], 6)) for at in range(90)]


def shared(command):
    """All that a fit writes for passing around."""
    result = CliRunner().invoke(app, f"fit {command} -k 3 -o out --force".split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return "".join(Path("out", name).read_text("utf-8") for name in ("model.json", "summary.json", "report.html"))


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_marker_is_in_no_shared_output(seed):
    rng, texts = np.random.default_rng(seed), tickets(seed)
    marks = ["zqx" + "".join(rng.choice(list("abcdefgh"), 6)) for _ in range(100)]
    customers = [marks[at % 15] for at in range(90)]
    for at in range(90):
        texts[at] += f" {customers[at]} {marks[at % 3 + 20]}@example.com +44 20 7946 0958 {marks[at % 3 + 30]}-48213"
    texts[rng.integers(90)] += f" {marks[40]}" * 9
    pl.DataFrame({"ref": marks[10:], "customerName": customers, "note": texts}).write_csv("notes.csv")
    output = shared("notes.csv --text note --truth ref")
    assert not [secret for secret in ["zqx", "7946 ", "-48213", *tickets(seed)] if secret in output.lower()]
    assert "Most typical: Row " in output
    assert adjusted_rand_score(np.arange(90) % 3, pl.read_csv("out/clusters.csv")["cluster"]) == 1


def test_files_are_named_and_quoted_only_on_request():
    Path("docs").mkdir()
    for at, text in enumerate(tickets()):
        Path(f"docs/zqx{at}.txt").write_text(f"{text} secret{at}000")
    Path("docs/zqx.pdf").write_bytes(b"%PDF-1.7")
    Path("docs/zqx.txt.gz").write_bytes(b"\x1f\x8b\x08broken")
    output = shared("docs")
    assert "zqx" not in output
    assert "secret" not in output
    assert "Most typical: Document " in output
    shared("docs --label file")
    for secret in ("zqx", "secret"):
        assert [secret in Path("out", name).read_text("utf-8") for name in ("report.html", "model.json")] == [1, 0]


def test_a_label_names_the_typical_rows():
    frame = pl.DataFrame({"ticket": range(1000, 1090), "note": tickets()})
    found = ct.topics(frame, 3, text="note", label="ticket")
    for topic, own in enumerate(found.excerpts):
        at = int(own[0].source) - 1000
        assert (found.labels[at], "".join(own[0].pieces)) == (topic, frame["note"][at])


@pytest.mark.parametrize(
    ("form", "copies"),
    [
        ("Dear Zqxa, {}", 25),
        ("{} for Mrs. Zqxa van Zqxb", 25),
        ("{}\n\nKind regards,\nZqxa Zqxb", 12),
        ("From: Zqxa Zqxb\n{}", 12),
        ("{} zqxa zqxb (zqxa.zqxb@example.com)", 25),
        ("{} said Zqxa Zqxb today", 6),
        ("Zqxa K. Zqxb's {}", 6),
        ("{} 田中様", 25),
    ],
)
def test_a_name_that_recurs_is_no_word(form, copies):
    texts = [form.format(text) if at < copies else text for at, text in enumerate(tickets())]
    assert not [word for word in Vocabulary.learn(pl.Series(texts))[0].words if "zqx" in word or "田中" in word]


def test_words_that_only_look_like_names_stay():
    texts = [f"{text} in New York" if at < 30 else text for at, text in enumerate(tickets())]
    texts[:4] = [f"Dear Bill, {text}" for text in texts[:4]]
    products = [SUBJECTS[at % 3][at % 8] for at in range(90)]
    frame = pl.DataFrame({"name": ["Bill Price"] * 4 + ["Ann"] * 86, "product_name": products, "note": texts})
    assert {"york", *np.ravel(SUBJECTS)} <= set(ct.topics(frame, 3, text="note").vocabulary.words)


def test_a_signature_cannot_be_confirmed_by_its_hash():
    signature = "Zqxabcde Zqxfghijk, 020 7946 0958"
    found = ct.topics([f"{text}\n{signature}" for text in tickets()], 3)
    found.save("model.json")
    assert found.summary["vocabulary"]["boilerplate"] == 1
    assert hashlib.sha256(signature.encode()).hexdigest()[:16] not in Path("model.json").read_text()


@pytest.mark.parametrize(("n", "k"), [(12, 12), (30, 12), (90, 40)])
def test_no_topic_or_term_stands_for_one_document(n, k):
    texts = tickets()[:n]
    found = ct.topics(texts, k)
    sizes = np.bincount(found.labels).tolist()
    assert sizes == sorted(sizes, reverse=True) == found.summary["sizes"]
    assert min(sizes) > 1
    assert bool(found.summary["warnings"]) == (found.k < k)
    assert found.predict(texts).tolist() == found.labels.tolist()
    rows = found.vocabulary.rows(pl.Series(texts)).toarray()
    assert found.summary["inertia"] == pytest.approx((1 - (rows * found.centers[found.labels]).sum(axis=1)).sum())
    for topic, terms in enumerate(found.terms):
        own = [text.split() for text, label in zip(texts, found.labels, strict=True) if label == topic]
        assert all(sum(term in words for words in own) > 1 for term in terms)
