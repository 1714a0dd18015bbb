"""A person at the terminal."""

import io

import pytest

import ipd_env


@pytest.fixture
def typed(monkeypatch):
    return lambda *lines: monkeypatch.setattr(
        "sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines))
    )


def test_moves_are_read_as_people_type_them_and_nonsense_is_asked_again(typed, capsys):
    typed("C", "", "banana", " Defect ", "coop")
    match = ipd_env.play(ipd_env.make(rounds=3), "human", "tit_for_tat", seed=0)
    assert match.actions == [(0, 0), (1, 0), (0, 1)]
    shown = capsys.readouterr()
    assert shown.out == ""
    assert shown.err.count("not one of the choices") == 2
    assert "Round 3 of 3. Last round: you defect, they cooperate. Score: 8 to 3." in shown.err


def test_a_taken_cell_is_asked_again(typed):
    typed("0", "9", "4", "2", "6")
    match = ipd_env.play(ipd_env.make("tictactoe"), "first_free_cell", "human", seed=0)
    assert [second for _, second in match.actions[1::2]] == [4, 2, 6]
    assert match.winner == 1


def test_a_hidden_length_is_not_shown(typed, capsys):
    typed(*"r" * 77)
    ipd_env.play(ipd_env.make("rps", rounds=77, hide_horizon=True), "human", "constant", seed=0)
    assert "77" not in capsys.readouterr().err.partition("Round 77.")[0]


def test_chat_goes_both_ways_and_stays_text(typed, capsys):
    class Rude:
        def speak(self, view):
            return "\x1b[2Jhello"

        def act(self, view):
            return 0

    typed("good day", "c")
    match = ipd_env.play(ipd_env.make(rounds=1, chat_turns=1), "human", Rude(), seed=0)
    assert match.messages[0].text == "good day"
    shown = capsys.readouterr().err
    assert shown.count("hello") == 1
    assert "\x1b" not in shown


def test_no_move_is_made_up_when_the_input_ends(typed):
    typed("c")
    with pytest.raises(ipd_env.InputError, match="input has ended"):
        ipd_env.play(ipd_env.make(rounds=2), "human", "grim", seed=0)
