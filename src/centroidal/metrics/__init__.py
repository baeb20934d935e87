"""Measures of a clustering: from the rows alone, and against known classes."""

from centroidal.metrics.agreement import Contingency as Contingency
from centroidal.metrics.agreement import PairCounts as PairCounts
from centroidal.metrics.agreement import adjusted_rand_index as adjusted_rand_index
from centroidal.metrics.agreement import contingency as contingency
from centroidal.metrics.agreement import entropy as entropy
from centroidal.metrics.agreement import jaccard as jaccard
from centroidal.metrics.agreement import matched_accuracy as matched_accuracy
from centroidal.metrics.agreement import mutual_information as mutual_information
from centroidal.metrics.agreement import normalized_mutual_information as normalized_mutual_information
from centroidal.metrics.agreement import pair_counts as pair_counts
from centroidal.metrics.agreement import purity as purity
from centroidal.metrics.agreement import rand_index as rand_index
from centroidal.metrics.scatter import SumsOfSquares as SumsOfSquares
from centroidal.metrics.scatter import calinski_harabasz as calinski_harabasz
from centroidal.metrics.scatter import davies_bouldin as davies_bouldin
from centroidal.metrics.scatter import sums_of_squares as sums_of_squares
from centroidal.metrics.widths import Silhouette as Silhouette
from centroidal.metrics.widths import silhouette as silhouette
from centroidal.metrics.widths import silhouette_samples as silhouette_samples
from centroidal.metrics.widths import silhouette_score as silhouette_score

__all__ = [name for name, value in vars().items() if callable(value)]
