import copy
import csv
from collections import Counter, defaultdict

import pyspiel
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ipd_env
from ipd_env import PASS
from tests.env.helpers import step, take_cell


def fresh():
    env = ipd_env.make("tictactoe")
    env.reset(seed=0)
    return env


def test_published_counts_of_positions_and_games():
    games_from = {}

    def explore(cells):
        env.reset(seed=0)
        infos = {}
        for cell in cells:
            infos = take_cell(env, cell)[4]
        view = env.view(f"player_{len(cells) % 2}")
        if view.board not in games_from:
            if view.done:
                games_from[view.board] = Counter([infos["player_0"]["outcome"]])
            else:
                games_from[view.board] = sum(
                    (explore([*cells, cell]) for cell in view.legal_actions), Counter()
                )
        return games_from[view.board]

    env = fresh()
    assert explore([]) == {1: 131_184, -1: 77_904, 0: 46_080}
    assert len(games_from) == 5_478


@given(st.permutations(range(9)))
def test_agrees_with_openspiel(cells):
    env, state = fresh(), pyspiel.load_game("tic_tac_toe").new_initial_state()
    for cell in cells:
        assert list(env.view(f"player_{state.current_player()}").legal_actions) == state.legal_actions()
        state.apply_action(cell)
        _, rewards, terminations, _, _ = take_cell(env, cell)
        assert (list(rewards.values()), terminations["player_0"]) == (state.returns(), state.is_terminal())
        if state.is_terminal():
            break


def test_published_games_replay_to_their_results(public_data):
    games = defaultdict(list)
    with (public_data / "tictactoe_moves.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            games[row["UUID"], row["DateTime"], row["GameNumber"]].append(row)
    outcomes = {"winner1st": 1, "winner2nd": -1, "draw": 0}
    finished = [rows for rows in games.values() if rows[0]["Result"] in outcomes]
    assert len(finished) == 149
    for rows in finished:
        env = fresh()
        for row in rows:
            if row["MoveOutcome"] == "Valid":
                infos = take_cell(env, 3 * (int(row["MoveRow"]) - 1) + int(row["MoveCol"]) - 1)[4]
        assert infos["player_0"]["outcome"] == outcomes[rows[0]["Result"]]


def test_masks_show_free_cells_to_the_mover_and_pass_to_the_other():
    infos = take_cell(fresh(), 4)[4]
    assert infos["player_0"]["action_mask"].tolist() == [0] * 9 + [1]
    assert infos["player_1"]["action_mask"].tolist() == [1, 1, 1, 1, 0, 1, 1, 1, 1, 0]


@pytest.mark.parametrize(("actions", "loser"), [((PASS, 4), 1), ((PASS, PASS), 1), ((0, 1), 0), ((0, 4), 1)])
def test_an_illegal_action_forfeits_and_leaves_the_board(actions, loser):
    env = fresh()
    take_cell(env, 4)
    board = copy.copy(env.view("player_0").board)
    _, rewards, terminations, _, infos = step(env, *actions)
    assert (rewards[f"player_{loser}"], rewards[f"player_{1 - loser}"]) == (-1, 1)
    assert all(terminations.values())
    assert infos["player_0"]["view"].board == board


def test_an_action_outside_the_space_raises():
    with pytest.raises(ValueError, match="player_0 played 10 in round 1"):
        step(fresh(), 10, PASS)
