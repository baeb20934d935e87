"""Accuracy of one linear classifier on Fashion-MNIST's test set, from raw pixels and from visual words.

The data (Xiao, Rasul and Vollgraf, 2017) is read from Debian's package dataset-fashion-mnist. Both kinds of features
are centred and brought to one overall scale, so that the same penalty means the same for both.
"""

import gzip
from pathlib import Path

import numpy as np

from benchmarks import report
from benchmarks.libraries import OURS, SKLEARN
from benchmarks.measure import Record, timed
from benchmarks.run import Run

CASES = ("fashion-mnist",)
FOLDER = Path("/usr/share/datasets/fashion-mnist")
PIXELS, WORDS = f"{SKLEARN} raw pixels", f"{OURS} visual words"


def main(run: Run) -> None:
    if not FOLDER.is_dir():
        print("Skipped: install Debian's package dataset-fashion-mnist.")
        return
    for case in run.cases:
        for entry in (PIXELS, WORDS):
            run.measure(case, entry, classify)
    rows = [
        [report.label(entry, record), record["features"], f"{record['seconds']:.3g}", f"{record['accuracy']:.2%}"]
        for entries in run.records.values()
        for entry, record in entries.items()
    ]
    report.table(["Features", "Columns", "Seconds to make them", "Test accuracy"], rows)
    gains = {
        case: 100 * (entries[WORDS]["accuracy"] - entries[PIXELS]["accuracy"])
        for case, entries in run.records.items()
        if WORDS in entries and PIXELS in entries
    }
    report.target_on_each("Points of accuracy above raw pixels", gains, CASES, "at least", 2)


def read(part: str) -> tuple[np.ndarray, np.ndarray]:
    pictures = gzip.decompress((FOLDER / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FOLDER / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    return np.frombuffer(pictures, np.uint8, offset=16).reshape(-1, 28, 28), np.frombuffer(labels, np.uint8, offset=8)


def classify(library: str, case: str, variant: int) -> Record:
    from sklearn.linear_model import LogisticRegression

    (train, train_labels), (test, test_labels) = read("train"), read("t10k")

    def features() -> list[np.ndarray]:
        if library == SKLEARN:
            return [part.reshape(len(part), -1).astype(np.float32) for part in (train, test)]
        from centroidal.images import VisualWords

        words = VisualWords(256, grids=(3,), random_state=variant).fit(train)
        return [words.transform(train), words.transform(test)]

    seconds, (X, X_test) = timed(features)
    mean, spread = X.mean(axis=0), np.sqrt(X.var(axis=0).sum())
    for part in (X, X_test):
        part -= mean
        part /= spread
    classifier = LogisticRegression(C=5, max_iter=1000).fit(X, train_labels)
    return {"seconds": seconds, "features": X.shape[1], "accuracy": classifier.score(X_test, test_labels)}
