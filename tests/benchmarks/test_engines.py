import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ipd_baselines import Strategy
from ipd_benchmarks import load_run, tournament
from ipd_benchmarks._engines.batch import BatchTask
from ipd_benchmarks._engines.plain import PlainTask
from ipd_benchmarks._engines.tables import TableTask
from ipd_env import StateTable, make, play
from ipd_env.authoring import uniform
from tests.strategies import dilemma_options, matrix_options, rps_options, seeds

atoms = st.sampled_from(
    [
        "move.isFirst",
        "move.number > 3",
        "move.remaining <= 2",
        'opponent.lastMove is "C"',
        'me.lastMove is "D"',
        'opponent.moveAgo(3) is "D"',
        "history.opponentCooperateRate >= 0.5",
        "history.opponentDefectCount(4) > 1",
        "me.score < opponent.score",
        "random(0.3)",
        "random(history.opponentCooperateRate(2))",
        'opponent.name is "0"',
        "mood > 0",
    ]
)
conditions = st.recursive(
    atoms,
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or", "and not"]), inner),
    max_leaves=3,
)
blocks = st.recursive(
    st.sampled_from(["cooperate", "defect", "play opponent.lastMove", "mood = (mood + 1) % 3\ndefect"]),
    lambda inner: st.builds("if {} then {} else {} end".format, conditions, inner, inner),
    max_leaves=5,
)
programs = blocks.map("var mood = 0\n{}".format)
library = st.sampled_from(["random", "extort_2", "contrite_tit_for_tat", "gradual", "soft_majority", "feld"])


def assert_engines_agree(players, game, **keywords):
    plain, *others = (
        tournament(players, game, engine=name, **keywords) for name in ("plain", "numpy", "numba")
    )
    for other in others:
        pd.testing.assert_frame_equal(other.matches, plain.matches, check_exact=True)
        pd.testing.assert_frame_equal(other.rounds, plain.rounds)


@given(st.lists(programs, min_size=1, max_size=2), library, dilemma_options, seeds)
def test_all_engines_play_the_same_dilemmas(texts, built_in, options, seed):
    players = {"built in": built_in, **{str(number): Strategy(text) for number, text in enumerate(texts)}}
    assert_engines_agree(players, "ipd", repetitions=4, seed=seed, self_play=True, **options)


@settings(max_examples=15)
@given(rps_options, seeds)
def test_all_engines_play_the_same_throws(options, seed):
    players = ["random", "constant", "biased(rock=1, paper=0, scissors=5)", "cycling", "frequency", "markov"]
    assert_engines_agree(players, "rps", repetitions=4, seed=seed, **options)


class Machine:
    """A seeded random state table for any matrix game."""

    def __init__(self, seed):
        self.seed = seed

    def table(self, setting):
        own, other = (setting.rules.action_counts[seat] for seat in (setting.seat, 1 - setting.seat))
        draw = np.random.default_rng(self.seed).integers
        return StateTable([[0.6, 1]] * 3, draw(own, size=(3, 2)), draw(3, size=(3, 2, own, other)))

    def act(self, view):
        table, state = self.table(view.setting), 0
        branches = [int(uniform(view.seed, round) >= 0.6) for round in range(view.round + 1)]
        for branch, own, other in zip(branches, view.my_moves, view.opponent_moves, strict=False):
            state = table.successors[state, branch, own, other]
        return table.actions[state, branches[-1]]


@settings(max_examples=25)
@given(matrix_options, seeds)
def test_all_engines_play_the_same_matrix_games(options, seed):
    players = {"one": Machine(1), "two": Machine(2), "random": "random", "learner": "fictitious_play"}
    assert_engines_agree(players, "matrix", repetitions=4, seed=seed, **options)


@pytest.mark.parametrize(("shape", "noise"), [((9, 9), 0), ((17, 3), 0), ((5, 16), 0.3), ((32, 32), 0.3)])
def test_large_tables_score_as_their_moves_say_and_are_stored_whole(shape, noise, tmp_path):
    table = np.random.default_rng(0).integers(-9, 100, (*shape, 2))
    players, options = (
        {"one": Machine(1), "random": "random"},
        {"payoffs": table, "noise": noise, "rounds": 30},
    )
    assert_engines_agree(players, "matrix", repetitions=4, **options)
    results = tournament(players, "matrix", 4, engine="numpy", out=tmp_path / "run.db", **options)
    for row, stored in enumerate(results.matches.itertuples()):
        match = results.match(row)
        again = play(
            make("matrix", **options), players[stored.player_a], players[stored.player_b], match.seed
        )
        assert (match.actions, match.intended) == (again.actions, again.intended)
        assert match.scores == tuple(sum(table[moves] for moves in match.actions))
    pd.testing.assert_frame_equal(load_run(tmp_path / "run.db").rounds, results.rounds)


def test_all_engines_play_the_same_boards():
    assert_engines_agree(
        ["random", "minimax(error_rate=0.3)", "first_free_cell"], "tictactoe", repetitions=30
    )


def test_matches_of_many_lengths_fill_several_blocks_of_lanes():
    assert_engines_agree(["joss", "random", "grim"], "ipd", repetitions=150, noise=0.1, stop_probability=0.1)


def test_talkers_are_heard_whatever_the_engine():
    results = tournament(
        ["always_cheater", "grim"], chat_turns=1, chat_every_round=True, rounds=3, repetitions=20
    )
    assert results.messages["match"].nunique() == 20


@pytest.mark.parametrize(
    ("player", "game", "engine"),
    [
        ("joss", "ipd", TableTask),
        (Strategy("if me.score / move.number > 2 then cooperate else defect end"), "ipd", BatchTask),
        ("agent:tictactoe", "tictactoe", BatchTask),
        (lambda view: 0, "ipd", PlainTask),
    ],
)
def test_the_fastest_engine_is_picked(monkeypatch, player, game, engine):
    used = set()
    for task in (TableTask, BatchTask, PlainTask):
        monkeypatch.setattr(
            task, "__call__", lambda self, call=task.__call__: used.add(type(self)) or call(self)
        )
    tournament([player, "random"], game, repetitions=30)
    assert used == {engine}


def test_many_long_matches_of_mixed_lengths_are_the_same_when_compiled():
    how = {"repetitions": 1500, "noise": 0.1, "stop_probability": 0.02}
    compiled, plain = (tournament(["joss", "grim"], engine=engine, **how) for engine in ("numba", "numpy"))
    pd.testing.assert_frame_equal(compiled.matches, plain.matches)
    pd.testing.assert_frame_equal(compiled.rounds, plain.rounds)
