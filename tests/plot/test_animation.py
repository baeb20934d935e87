import numpy as np
import pytest
from PIL import Image

import centroidal as ct

SIX = np.array([[0, 0], [1, 1], [3, 1], [2, 2], [4, 3], [5, 5]])


def test_each_step_is_a_frame(tmp_path):
    movie = ct.plot.animate(SIX, ct.kmeans(SIX, 2, init=SIX[[0, 5]], record_centers=True), dpi=40)
    assert movie.titles == (
        "Start: the first centres",
        "Pass 1: assign rows to the nearest centre",
        "Pass 1: update centres (inertia 9.5)",
        "Pass 2: assign rows to the nearest centre",
        "Pass 2: update centres (inertia 9.5)",
        "Converged after 2 passes (inertia 9.5)",
    )
    movie.save(tmp_path / "steps.gif")
    with Image.open(tmp_path / "steps.gif") as gif:
        assert (gif.format, gif.n_frames) == ("GIF", 6)
    assert "data:image/gif;base64,R0lGOD" in movie._repr_html_()
    with pytest.raises(ct.InputError, match=r"\.gif"):
        movie.save(tmp_path / "steps.png")


def test_a_long_run_skips_passes_but_not_the_last():
    X = np.linspace(0, 1, 400)[:, None]
    result = ct.kmeans(X, 6, init=X[:6], tol=0, record_centers=True)
    titles = ct.plot.animate(X, result, dpi=30).titles
    assert len(titles) <= 34 < result.n_iter
    assert titles[-2].startswith(f"Pass {result.n_iter}: update")


def test_a_cluster_may_be_dropped_on_the_way():
    result = ct.kmeans(SIX, 3, init=[[90, 90], [0, 0], [5, 5]], on_empty="drop", record_centers=True)
    assert ct.plot.animate(SIX, result, dpi=30).titles[-1].endswith("(inertia 9.5)")


def test_a_result_must_be_recorded_and_belong_to_the_rows():
    with pytest.raises(ct.InputError, match="record_centers=True"):
        ct.plot.animate(SIX, ct.kmeans(SIX, 2))
    with pytest.raises(ct.InputError, match="X of the fit"):
        ct.plot.animate(SIX[:4], ct.kmeans(SIX, 2, record_centers=True))
