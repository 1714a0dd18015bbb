"""The pretrained agents."""

import numpy as np
import pytest

import ipd_env
from ipd_benchmarks import tournament

LINES = [{0, 1, 2}, {3, 4, 5}, {6, 7, 8}, {0, 3, 6}, {1, 4, 7}, {2, 5, 8}, {0, 4, 8}, {2, 4, 6}]


@pytest.mark.parametrize("seat", [0, 1])
def test_the_tictactoe_agent_loses_to_no_line_of_play(seat):
    agent = ipd_env.make_policy("agent:tictactoe")
    setting = ipd_env.Setting(ipd_env.make("tictactoe").rules.public, seat)

    def winners(cells):
        won = [side for side in (0, 1) if any(line <= set(cells[side::2]) for line in LINES)]
        if won or len(cells) == 9:
            return {won[0] if won else None}
        options = set(range(9)) - set(cells)
        if len(cells) % 2 == seat:
            mine = [cell if turn % 2 == seat else ipd_env.PASS for turn, cell in enumerate(cells)]
            theirs = [ipd_env.PASS if turn % 2 == seat else cell for turn, cell in enumerate(cells)]
            options &= {agent.act(ipd_env.View.from_history(setting, mine, theirs))}
            assert options
        return set().union(*(winners([*cells, cell]) for cell in options))

    assert winners([]) == {seat, None}


def test_the_twist_agent_serves_fewer_years_than_any_classic():
    results = tournament(["agent:prison_twist", "classics"], preset="prison_twist", repetitions=20, seed=0)
    assert results.standings["player"].iloc[0] == "agent:prison_twist"


@pytest.mark.integration
def test_the_generalist_outscores_tit_for_tat_in_a_field_it_never_met():
    env, field = (
        ipd_env.make("ipd", noise=0.05, rounds=100, hide_horizon=True),
        ipd_env.make_players("axelrod_first"),
    )
    strangers = [policy for name, policy in field.items() if name.startswith("axelrod:FirstBy")]
    agent, rival = (
        np.mean(
            [ipd_env.play(env, player, other, seed).scores[0] for other in strangers for seed in range(6)]
        )
        for player in ipd_env.make_players(["agent:generalist", "tit_for_tat"]).values()
    )
    assert agent > rival
