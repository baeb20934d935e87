import numpy as np
import polars as pl
import pytest
from labelled_tables import clustering
from sklearn.decomposition import PCA

from centroidal.explain import Clustering, explain


@pytest.mark.parametrize("d", [3, 60])
def test_the_plane_is_that_of_the_principal_components(d):
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 3
    data = clustering({f"c{at}": rng.normal(rng.normal(0, 3, 3)[labels]) for at in range(d)}, labels)
    plane, pca = explain(data).plane, PCA(2).fit(data.rows)
    expected = pca.transform(data.rows)[np.argsort(labels, kind="stable")]
    assert np.abs(plane.points) == pytest.approx(np.abs(expected), abs=1e-3)
    assert plane.kept == pytest.approx(pca.explained_variance_ratio_.sum())


@pytest.mark.parametrize("bend", [lambda x: -x / 7, np.log])
def test_ticks_name_a_columns_own_values_where_they_lie(bend):
    x = np.geomspace(3, 4000, 500)
    data = Clustering({"x": pl.Series(x)}, bend(x)[:, None], ["x"], (x > 100).astype(int), 2)
    places, texts = zip(*explain(data).plane.x.ticks, strict=True)
    assert len(texts) >= 4
    assert places == pytest.approx([bend(float(text.replace(",", ""))) for text in texts], abs=1e-3)
