"""Group genes by the shape of their expression over time, whatever its level and strength.

The cosine of two rows that are each centred on their own mean is their Pearson correlation. The data is made up.
"""

import numpy as np

import centroidal as ct

rng = np.random.default_rng(0)
hours = np.linspace(0, 24, 13)
shapes = {
    "rising": hours / 12,
    "falling": -hours / 12,
    "early peak": 2 * np.exp(-((hours - 6) ** 2) / 10),
    "daily": np.cos(2 * np.pi * hours / 24),
}
kind = rng.integers(len(shapes), size=2000)
level, strength = rng.normal(8, 2, (2000, 1)), rng.lognormal(0, 0.6, (2000, 1))
expression = level + strength * np.array([*shapes.values()])[kind] + rng.normal(0, 0.2, (2000, len(hours)))
truth = np.array([*shapes])[kind]

by_level = ct.kmeans(expression, len(shapes))
by_shape = ct.kmeans(expression - expression.mean(axis=1, keepdims=True), len(shapes), metric="cosine")

print(f"Genes grouped with their shape, by distance: {ct.metrics.matched_accuracy(truth, by_level.labels):.0%}")
print(f"By correlation: {ct.metrics.matched_accuracy(truth, by_shape.labels):.0%}")
print(f"Mean correlation of a gene with its centre: {1 - by_shape.inertia / len(expression):.2f}")
