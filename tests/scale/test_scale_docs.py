import doctest
from pathlib import Path


def test_the_example_prints_what_the_page_shows():
    assert doctest.testfile(str(Path(__file__).parents[2] / "docs/scale.md"), module_relative=False) == (0, 5)
