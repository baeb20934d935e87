"""Clusters of vectors in words. A vector's numbers mean nothing to a reader, but the text beside it does."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from centroidal import progress
from centroidal.errors import InputError
from centroidal.explain import Explanation
from centroidal.tables.cells.table import Table
from centroidal.text.names import identifies, people_in
from centroidal.workflows.table.labels import Shown

_MAX_TEXTS = 100_000


@dataclass(frozen=True)
class Terms:
    """Each cluster's name and terms, and the column that they are from."""

    names: list[str]
    terms: list[list[dict[str, Any]]]
    column: str | None = None

    @classmethod
    def of(cls, shown: Shown, k: int) -> Self | None:
        """None unless vectors alone formed the clusters."""
        table, prepared = shown.table, shown.prepared
        if any(feature.role != "vector" for feature in prepared.preparation.features):
            return None
        numbered = cls([f"segment {cluster}" for cluster in range(k)], [[]] * k)
        some = np.flatnonzero(shown.labels >= 0)
        some = some[:: -(-len(some) // _MAX_TEXTS)]
        places = np.flatnonzero(prepared.has_value)[some]
        texts = {
            name: table.cells_of(name)[places].cast(pl.String)
            for name, decision in prepared.selection.decisions.items()
            if decision.role == "text" and not identifies(name) and not table.cells_of(name).dtype.is_nested()
        }
        if not texts:
            return numbered
        from centroidal.text.description import name_of, terms_of  # These are slow to import.
        from centroidal.text.vocabulary import Vocabulary

        progress.report("counting words")
        column = max(texts, key=lambda name: texts[name].str.len_bytes().sum())
        with suppress(InputError):  # The texts have no words in common.
            vocabulary, rows, _ = Vocabulary.learn(
                texts[column], [own[places] for own in people_in(table.names, table.cells_of, column)]
            )
            terms = terms_of(rows, shown.labels[some], k, vocabulary.words)
            names = [name_of(own) or plain for own, plain in zip(terms, numbered.names, strict=True)]
            counts = Counter(names)
            return cls(
                [f"{name} (no. {at})" if counts[name] > 1 else name for at, name in enumerate(names)], terms, column
            )
        return replace(numbered, column=column)

    def added_to(self, explanation: Explanation, table: Table, label: str | None) -> Explanation:
        """As with topics, texts are quoted only if the user asked for rows to be named."""
        if self.column is None:
            return explanation
        clusters = [one | {"terms": own} for one, own in zip(explanation.summary["clusters"], self.terms, strict=True)]
        explanation = replace(explanation, summary=explanation.summary | {"clusters": clusters, "text": self.column})
        if label is None:
            return explanation
        from centroidal.report.topics import Excerpt, excerpt

        texts = table.cells_of(self.column)

        def quote(row: dict[str, Any]) -> Excerpt:
            source = row["id"] if row["id"] and label != self.column else f"Row {row['row']:,}"
            text = texts[table.row_numbers.search_sorted(row["row"])]
            return excerpt(source, str(text or ""), [term["term"] for term in self.terms[row["cluster"]]])

        return replace(explanation, quotes=[[*map(quote, rows)] for rows in explanation.typical_rows])
