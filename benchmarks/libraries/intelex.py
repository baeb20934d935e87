"""Intel's extension for scikit-learn, which runs on oneDAL."""

from functools import partial

from sklearnex.cluster import KMeans

from benchmarks.libraries import scikit_learn

fit = partial(scikit_learn.fit, estimator=KMeans)
model = partial(scikit_learn.model, estimator=KMeans)
# oneDAL only reads the rows, so the copy that `copy_x` makes by default would be time lost.
passes = partial(scikit_learn.passes, estimator=partial(KMeans, copy_x=False))
