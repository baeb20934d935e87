"""Measures of a clustering: from the rows alone, and against known classes."""

from centroidal.metrics.agreement import (
    Contingency,
    PairCounts,
    adjusted_rand_index,
    contingency,
    entropy,
    jaccard,
    matched_accuracy,
    mutual_information,
    normalized_mutual_information,
    pair_counts,
    purity,
    rand_index,
)
from centroidal.metrics.scatter import SumsOfSquares, calinski_harabasz, davies_bouldin, sums_of_squares
from centroidal.metrics.widths import Silhouette, silhouette, silhouette_samples, silhouette_score

__all__ = [
    "Contingency",
    "PairCounts",
    "Silhouette",
    "SumsOfSquares",
    "adjusted_rand_index",
    "calinski_harabasz",
    "contingency",
    "davies_bouldin",
    "entropy",
    "jaccard",
    "matched_accuracy",
    "mutual_information",
    "normalized_mutual_information",
    "pair_counts",
    "purity",
    "rand_index",
    "silhouette",
    "silhouette_samples",
    "silhouette_score",
    "sums_of_squares",
]
