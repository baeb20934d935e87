import doctest
from pathlib import Path


def test_the_example_of_the_report_page():
    assert not doctest.testfile(str(Path(__file__).parents[2] / "docs/report.md"), module_relative=False).failed
