"""The `ipd check` command."""

import json

from typer.testing import CliRunner

from ipd_benchmarks._cli import app


def check(tmp_path, text, *options):
    path = tmp_path / "mine.strategy"
    path.write_text(text)
    return CliRunner().invoke(app, ["check", str(path), *options])


def test_a_good_program_is_tried_against_classics(tmp_path):
    assert "win_stay_lose_shift" in check(tmp_path, "play opponent.lastMove").stdout
    result = check(tmp_path, "play opponent.lastMove", "--preset", "prison_twist", "--json")
    report = json.loads(result.stdout)
    trial = next(trial for trial in report["trials"] if trial["opponent"] == "always_defect")
    assert (result.exit_code, report["states"], trial["your_score"], trial["their_score"]) == (0, 2, 71, 98)


def test_a_fault_is_pointed_at(tmp_path):
    text = "# \x1b[2J\n\tplay opponent.lastMoev # \x1b[2J"
    result = check(tmp_path, text)
    place, line, caret, suggestion = result.stderr.splitlines()
    assert result.exit_code == 1
    assert place.endswith("mine.strategy:2:7: unknown name 'opponent.lastMoev'")
    assert caret.index("^") == line.index("opponent")
    assert suggestion.strip() == "Did you mean opponent.lastMove?"
    assert "\x1b" not in result.stderr
    (problem,) = json.loads(check(tmp_path, text, "--json").stdout)["problems"]
    assert (problem["line"], problem["column"]) == (2, 7)


def test_a_toml_file_is_sent_to_the_commands_that_read_it(ipd):
    assert "ipd run FILE --dry-run" in ipd("check", "study.toml", code=1).err
