import pytest
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    """Axes that are rendered after the test, which is when Matplotlib finds most faults."""
    figure = Figure(layout="constrained", dpi=50)
    yield figure.subplots()
    figure.draw_without_rendering()
