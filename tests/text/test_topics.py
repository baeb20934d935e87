import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app
from centroidal.text.folders import files_in, holds_documents
from centroidal.text.vocabulary import Vocabulary
from centroidal.text.words import blocks, word_counts
from centroidal.workflows.documents import reading as topics_input
from centroidal.workflows.documents.fit import topics

WORDS = np.array([a + b + "x" for a in "bcdfghklmnpr" for b in ("al", "er", "im", "ot", "un", "ys", "ab", "ec")])


def corpus(n, k, seed=0):
    rng, classes = np.random.default_rng(seed), np.arange(n) % k
    own = [rng.choice(WORDS[15 * c : 15 * c + 15] if k > 1 else WORDS, 8) for c in classes]
    return [" ".join([*words, *rng.choice(WORDS, 4)]) for words in own], classes


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, status=0):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Cafe\u0301, CAFÉ<br />mp3 a", {"café": 2, "mp3": 1}),
        ("see https://x.org/key jo@x.org AB12345 42", {"see": 1}),
        ("हिन्दी भाषा", {"हिन्दी": 1, "भाषा": 1}),
        ("北京的大学 linux", {"北京": 1, "的": 1, "大学": 1, "linux": 1}),
    ],
)
def test_words(text, words):
    assert dict(word_counts(next(blocks(pl.Series([text])))).select("word", "count").rows()) == words


def test_weights_follow_the_formula_and_keep_other_languages_stop_words():
    texts = ["the war war bill", "the war and peace", "bill of the peace once", "war"]
    vocabulary, rows, _ = Vocabulary.learn(pl.Series(texts))
    assert vocabulary.words == ["bill", "peace", "war"]
    first = np.array([np.log(5 / 2), 0, (1 + np.log(2)) * np.log(5 / 3)])
    np.testing.assert_allclose(rows.toarray()[0], first / np.linalg.norm(first))


@pytest.mark.parametrize(("n", "k"), [(24, 2), (150, 3), (300, 6)])
def test_planted_topics_are_found_despite_a_signature(n, k):
    texts, classes = corpus(n, k)
    texts = [
        text + "\nConfidential message, intended solely for its recipient." * (at < n / 2)
        for at, text in enumerate(texts)
    ]
    found = topics(texts)
    assert found.k == k
    assert adjusted_rand_score(classes, found.labels) > 0.95
    assert "confidential" not in found.vocabulary.words
    rows = found.vocabulary.rows(pl.Series(texts))
    assert found.summary["silhouette"] == pytest.approx(silhouette_score(rows, found.labels, metric="cosine"))
    assert adjusted_rand_score(topics(texts[::-1]).labels[::-1], found.labels) == 1


@pytest.mark.parametrize("seed", range(3))
def test_random_words_have_no_topics_even_with_copies(seed):
    texts = corpus(200, 1, seed)[0]
    assert topics(texts + texts[:5] * 4).summary["verdict"]["headline"].startswith("No distinct topics")


@pytest.mark.parametrize("sizes", [[40, 30, 20], [100, 20, 15], [40, 30]])
def test_stock_answers_are_topics(sizes):
    found = topics(np.repeat(["too expensive", "slow delivery", "rude staff"][: len(sizes)], sizes).tolist())
    assert (found.summary["sizes"], found.summary["verdict"]["finding"]) == (sizes, "separate")


def test_a_saved_model_predicts_the_same_and_keeps_no_secret():
    texts = corpus(90, 3)[0]
    texts += [
        f"{texts[0]} swordfish <script>",
        f"{texts[0]} swordfish 2",
        f"{texts[0]} swordfish",
        "",
        None,
        "N/A",
        "zzz",
    ]
    found = topics(pd.Series(texts, dtype="string"), 3)
    assert found.labels[-4:].tolist() == [-1] * 4
    found.save("model.json")
    loaded = ct.load("model.json")
    assert loaded.predict(texts).tolist() == found.labels.tolist()
    assert loaded.predict(["zzz"]).tolist() == loaded.predict([None]).tolist() == [-1]
    loaded.report("report.html")
    for name in ("model.json", "report.html"):
        assert "swordfish" not in Path(name).read_text()
        assert texts[0] not in Path(name).read_text()


def test_a_table_from_the_command_line():
    texts, classes = corpus(90, 3)
    pl.DataFrame({"note": [f"<img src=x> {text}" for text in texts], "kind": classes}).write_csv("notes.csv")
    summary = json.loads(run("fit notes.csv --text note --truth kind --label note -o out --json").stdout)
    assert (summary["k"], summary["truth"]["matched"], summary["columns"]["note"]) == (3, 90, "text")
    page = Path("out/report.html").read_text()
    assert "&lt;img" in page
    assert "<img" not in page
    run("predict out/model.json notes.csv -o new.csv")
    assert pl.read_csv("new.csv")["cluster"].equals(pl.read_csv("out/clusters.csv")["cluster"])
    assert "--weight is for tables" in run("fit notes.csv --text note --weight kind", 2).stderr
    assert "--force" in run("fit notes.csv --text note -o out", 2).stderr


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "привет"), ("cp932", "こんにちは")])
def test_a_folder_says_once_which_encoding_was_assumed(encoding, word):
    Path("docs").mkdir()
    for at, text in enumerate(corpus(60, 3)[0]):
        Path(f"docs/{at}.txt").write_text(text + f"\n{word}" * 12 * (at < 20), encoding)
    notes = topics("docs", 3).summary["warnings"]
    assert notes == ["Read 20 files as Windows-1252. If that is wrong, name the encoding=."]
    assert topics("docs", 3, encoding=encoding).summary["warnings"] == []


def test_a_folder_from_the_command_line():
    for at, (text, kind) in enumerate(zip(*corpus(60, 3), strict=True)):
        Path(f"docs/{kind}").mkdir(parents=True, exist_ok=True)
        Path(f"docs/{kind}/_{at}.txt").write_text(text, ["utf-8", "utf-16"][at % 2])
    Path("docs/.hidden").write_text("hidden")
    Path("docs/empty.txt").touch()
    Path("docs/logo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    summary = json.loads(run("fit docs --truth folder -o docs/out --json").stdout)
    assert (summary["truth"]["matched"], summary["unlabelled"]) == (60, 2)
    assert "document 2" in summary["warnings"][0]
    assert "logo.png" in run("predict docs/out/model.json docs -o new.csv").stdout
    assert pl.read_csv("new.csv")[:, :3].equals(pl.read_csv("docs/out/clusters.csv")[:, :3])
    assert "is an input" in run("predict docs/out/model.json docs -o docs/0/_0.txt --force", 2).stderr
    assert json.loads(run("fit docs --truth folder -o docs/out --json --force").stdout) == summary
    assert "Put 1 document" in run("predict docs/out/model.json docs/0/_0.txt -o one.csv").stdout


@pytest.mark.parametrize("name", ["part.parquet", "part"])
def test_a_folder_of_parquet_is_a_table(name):
    pl.DataFrame({"x": [1]}).write_parquet(name)
    Path("_SUCCESS").touch()
    assert not holds_documents(Path())
    Path("README.md").write_text("About these rows")
    assert not holds_documents(Path())


@pytest.mark.parametrize(
    ("documents", "options", "message"),
    [
        ([], {}, "no documents"),
        (["", None], {}, "no words"),
        (["red fox", 3], {}, "Document 1"),
        (["fox"], {"k": 201}, "limit is 200"),
        (["x" * 2000], {}, "which is the limit"),
        (corpus(9, 3)[0], {"k": 10}, "Lower k"),
        (pl.DataFrame({"a": [1], "b": ["x"]}), {}, "Name the column"),
        (pl.DataFrame({"a": [1]}), {"text": "a"}, "not text"),
    ],
)
def test_bad_input(documents, options, message, monkeypatch):
    monkeypatch.setattr(topics_input, "MAX_BYTES", 1000)
    with pytest.raises(ct.InputError, match=message):
        topics(documents, **options)


def test_documents_beside_earlier_results_still_count():
    Path("docs").mkdir()
    for at, text in enumerate(corpus(30, 3)[0]):
        Path(f"docs/{at}.txt").write_text(text)
    run("fit docs -k 3 -o docs")
    summary = json.loads(run("fit docs -k 3 --json").stdout)
    assert (summary["rows"], summary["unlabelled"]) == (30, 0)


def test_a_linked_folder_is_read_once():
    for name in ("docs", "elsewhere"):
        Path(name).mkdir()
        Path(name, "a.txt").touch()
    for name, target in [("circle", "."), ("linked", "../elsewhere"), ("up", "..")]:
        Path("docs", name).symlink_to(target, target_is_directory=True)
    assert files_in(Path("docs")) == [Path("docs/a.txt"), Path("docs/linked/a.txt")]
