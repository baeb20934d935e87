import doctest
from pathlib import Path


def test_the_examples_of_the_measures_page():
    page = Path(__file__).parents[2] / "docs/measures.md"
    assert doctest.testfile(str(page), module_relative=False).failed == 0
