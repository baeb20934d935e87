"""What a clustering means, in the table's own terms. It needs labels only, so any method's result will do."""

from centroidal.explain.clustering import Clustering
from centroidal.explain.explanation import Explanation, explain
from centroidal.explain.views import profile_frame, summary_lines

__all__ = ["Clustering", "Explanation", "explain", "profile_frame", "summary_lines"]
