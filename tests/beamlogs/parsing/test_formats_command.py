from beamlogs.formats.catalog import built_in_formats
from pipelines.cli.main import main
from tests.support import ROOT, hit


def test_the_list_and_the_manual_name_every_format(capsys):
    assert main(["formats"]) == 0
    listed, manual = capsys.readouterr().out, (ROOT / "docs/formats.md").read_text()
    for name in built_in_formats():
        assert f"  {name} " in listed
        assert f"`{name}`" in manual


def test_a_file_is_named_and_shown(write_log, capsys):
    log = write_log([hit(path="/\\x1b[2J"), "?", "2024/03/05 10:00:00 [warn] 7#7: slow"])
    assert main(["formats", str(log)]) == 0
    shown = capsys.readouterr().out
    assert "combined (1), nginx_error (1) up to line 3" in shown
    assert "/\\x1b[2J" in shown
    assert "1 rejected" in shown


def test_a_file_in_no_format_is_told(write_log, capsys):
    log = write_log(['{"when": 1}'])
    assert main(["formats", "--input", str(log)]) == 2
    assert "--json_fields" in capsys.readouterr().err
