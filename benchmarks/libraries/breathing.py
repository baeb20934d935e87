"""Fritzke's breathing k-means."""

from functools import partial

from bkmeans import BKMeans

from benchmarks.libraries import scikit_learn

fit = partial(scikit_learn.fit, estimator=BKMeans)
