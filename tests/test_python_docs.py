import doctest
from pathlib import Path


def test_the_examples_print_what_the_page_shows():
    failed, attempted = doctest.testfile(str(Path(__file__).parents[1] / "docs/python.md"), module_relative=False)
    assert attempted
    assert not failed
