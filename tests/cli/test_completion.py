from typer.testing import CliRunner

from centroidal.cli.main import app


def test_tab_completes_commands_and_choices():
    def completed(line):
        asked = {"_CENTROIDAL_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return CliRunner().invoke(app, env=asked, prog_name="centroidal").stdout.split()

    assert completed("centroidal cho") == ["choose-k"]
    assert completed("centroidal fit a.csv --effort th") == ["thorough"]
