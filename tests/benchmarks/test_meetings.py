"""Who meets whom: panels and edges."""

import itertools

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ipd_env
from ipd_benchmarks import StoreError, UnfinishedRunWarning, export_run, load_run, sweep, tournament
from ipd_env import InputError
from tests.benchmarks.studies.support import Double

PANEL = ["grim", "random", "joss"]
NOISY = {"noise": 0.1, "rounds": 12, "repetitions": 5}
RING = ["grim", "random", "joss", "tit_for_tat"]


def pairs(results):
    return {frozenset(pair) for pair in results.matches[["player_a", "player_b"]].to_numpy()}


def in_order(results):
    matches = results.matches.astype({"arm": str, "player_a": str, "player_b": str, "winner": str})
    return matches.sort_values(["arm", "player_a", "player_b", "repetition"], ignore_index=True)


def test_players_meet_only_the_panel_and_are_ranked_alone(tmp_path):
    players = ["always_cooperate", "always_defect", "tit_for_tat"]
    panel = ["grim", "suspicious_tit_for_tat"]
    played = tournament(players, opponents=panel, rounds=10, repetitions=2, out=tmp_path / "run.db")
    stored = load_run(tmp_path / "run.db")
    assert stored.complete
    for results in (played, stored):
        assert results.panel == panel
        assert pairs(results) == set(map(frozenset, itertools.product(players, panel)))
        assert results.standings[["rank", "player", "mean_score", "matches"]].to_numpy().tolist() == [
            [1, "always_cooperate", (30 + 27) / 2, 4],
            [2, "tit_for_tat", (30 + 25) / 2, 4],
            [3, "always_defect", (14 + 10) / 2, 4],
        ]
    export_run(stored, tmp_path / "tables")
    assert set(pd.read_csv(tmp_path / "tables/standings.csv")["player"]) == set(players)


@settings(max_examples=8, deadline=None)
@given(
    names=st.lists(st.sampled_from(["a", "h", "z", *PANEL]), min_size=2, max_size=2, unique=True),
    seed=st.integers(0, 99),
    engine=st.sampled_from(["plain", "numpy"]),
)
def test_a_players_name_and_company_change_nothing(names, seed, engine):
    alone = tournament({"m": "joss"}, opponents=PANEL, seed=seed, **NOISY).standings
    twins = tournament(dict.fromkeys(names, "joss"), opponents=PANEL[::-1], seed=seed, engine=engine, **NOISY)
    assert sorted(twins.standings["player"]) == sorted(names)
    assert twins.standings["rank"].tolist() == [1, 1]
    assert twins.standings["mean_score"].tolist() == pytest.approx([alone["mean_score"][0]] * 2, rel=1e-12)


@pytest.mark.parametrize("game", ["tictactoe", "battle_of_the_sexes", "rps"])
def test_in_any_game_all_players_get_the_same_seeds_and_seats(game):
    matches = tournament({"a": "random", "z": "random"}, game, 3, opponents="random").matches
    first, second = (matches[(matches["player_a"] == name) | (matches["player_b"] == name)] for name in "az")
    for column in ("seed", "score_a", "score_b"):
        assert first[column].tolist() == second[column].tolist()
    seats = (first["player_a"] == "a").tolist()
    assert seats == (second["player_a"] == "z").tolist()
    assert seats[0] != seats[1]


def test_a_match_against_the_panel_can_be_played_again_from_its_seed():
    match = tournament("joss", opponents="random", **NOISY).matches.iloc[1]
    env = ipd_env.make("ipd", noise=0.1, rounds=12)
    again = ipd_env.play(env, match["player_a"], match["player_b"], seed=int(match["seed"]))
    assert again.scores == (match["score_a"], match["score_b"])


def test_more_players_and_repetitions_pay_only_for_what_is_new(tmp_path):
    member, out = Double("COOPERATE", show_names=True), tmp_path / "run.db"
    panel, rules = {"judge": member.policy, "grim": "grim"}, {"rounds": 3, "noise": 0.2}
    with pytest.warns(UnfinishedRunWarning):
        tournament("joss", opponents=panel, repetitions=2, out=out, max_calls=4, concurrency=1, **rules)
    # The newcomers share the members' names, though "judge" is another player.
    players = {"joss": "joss", "grim": "grim", "judge": "always_defect"}
    resumed = tournament(players, opponents=panel, repetitions=3, out=out, **rules)
    assert len(member.prompts) == len(resumed.calls) == 3 * 3 * 3
    assert resumed.panel == ["judge (panel)", "grim (panel)"]
    assert not any("(panel)" in prompt for prompt in member.prompts)
    fresh, stored = tournament(players, opponents=panel, repetitions=3, **rules), load_run(out)
    assert stored.complete
    assert in_order(stored).equals(in_order(fresh))
    pd.testing.assert_frame_equal(stored.standings, fresh.standings)

    assert tournament("joss", opponents=panel, repetitions=4, out=out, **rules).panel == resumed.panel
    assert "equally often" in load_run(out).info.unfinished


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ({"opponents": PANEL}, {"opponents": PANEL[:2]}),
        ({"opponents": PANEL}, {"opponents": [*PANEL, "gradual"]}),
        ({"opponents": {"it": "grim"}}, {"opponents": {"it": "joss"}}),
        ({"opponents": PANEL}, {}),
        ({}, {"opponents": PANEL}),
        ({}, {"edges": [(0, 1), (1, 2), (2, 3)]}),
        ({"edges": [(0, 1), (2, 3)]}, {}),
        ({"edges": [(0, 1), (2, 3)]}, {"edges": [(0, 2), (1, 3)]}),
    ],
)
def test_a_changed_design_is_refused_and_the_run_stays_whole(first, then, tmp_path):
    out = tmp_path / "run.db"
    before = tournament(RING, out=out, **first, **NOISY)
    with pytest.raises(StoreError, match=r"panel|edges"):
        tournament(RING, out=out, **then, **NOISY)
    assert load_run(out).complete
    assert in_order(load_run(out)).equals(in_order(before))


def test_a_new_level_cannot_bring_in_a_changed_member(tmp_path):
    sweep("joss", {"rounds": [2]}, opponents={"rival": "grim"}, out=tmp_path / "run.db")
    with pytest.raises(StoreError, match="the panel's rival's player was 'grim'"):
        sweep("joss", {"rounds": [3]}, opponents={"rival": "joss"}, out=tmp_path / "run.db")


def test_edges_play_their_part_of_the_round_robin(tmp_path):
    edges = [("grim", "random"), ("joss", "random"), ("random", "grim"), ("joss", "joss")]
    out, everything = tmp_path / "run.db", in_order(tournament(RING, self_play=True, **NOISY))
    with pytest.warns(UserWarning, match="on no edge.*tit_for_tat"):
        assert pairs(tournament(RING, edges=edges, out=out, **NOISY)) == set(map(frozenset, edges))
    assert load_run(out).complete
    edges.append(("tit_for_tat", "grim"))
    tournament(RING, edges=iter(edges), out=out, **NOISY)
    stored = load_run(out)
    assert stored.complete
    assert len(stored.info.design["edges"]) == 4
    assert len(in_order(stored).merge(everything)) == len(stored.matches) == 4 * 5


def test_a_graphs_nodes_are_names_or_places():
    networkx = pytest.importorskip("networkx")
    ring = {frozenset(pair) for pair in zip(RING, [*RING[1:], RING[0]], strict=True)}
    for graph in (
        networkx.cycle_graph(RING),
        networkx.cycle_graph(4),
        networkx.MultiDiGraph(networkx.cycle_graph(RING)),
    ):
        assert pairs(tournament(RING, edges=graph, **NOISY)) == ring
    numbered = {"2": "grim", "1": "joss", "0": "random"}
    assert pairs(sweep(numbered, {"rounds": [1]}, edges=networkx.star_graph(2))) == {
        frozenset("01"),
        frozenset("02"),
    }


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"edges": [("model", "grimm")]}, "grimm.*grim"),
        ({"edges": [(0, 2)]}, "players are 0 to 1"),
        ({"edges": [(0, -1)]}, "players are 0 to 1"),
        ({"edges": ("model", "grim")}, "an edge is a pair"),
        ({"edges": [("model", "grim", 2.0)]}, "an edge is a pair"),
        ({"edges": {"model": ["grim"]}}, "pairs of players' names"),
        ({"edges": []}, "no edges"),
        ({"edges": range(10**12)}, "more than 2,001,000 edges"),
        ({"edges": [(0, 1)], "opponents": "grim"}, "not both"),
        ({"opponents": []}, "no opponents"),
        ({"opponents": "grim", "self_play": True}, "self_play"),
        ({"opponents": {"grim": "grim", "grim (panel)": "joss"}}, "kept for a member"),
        ({"opponents": PANEL, "repetitions": 10**7}, "60,000,000 matches"),
        ({"oponents": PANEL}, "opponents"),
    ],
)
def test_a_bad_design_is_refused_before_anything_is_written(keywords, message, tmp_path):
    double = Double("DEFECT")
    with pytest.raises(InputError, match=message):
        tournament({"model": double.policy, "grim": "grim"}, out=tmp_path / "run.db", **keywords)
    assert not double.prompts
    assert not list(tmp_path.iterdir())
