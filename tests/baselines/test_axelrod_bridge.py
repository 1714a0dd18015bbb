"""Axelrod's strategies here, and ours there."""

import pickle

import axelrod
import pytest

import ipd_env
from ipd_baselines import to_axelrod
from ipd_env import InputError, PolicyError

pytestmark = pytest.mark.integration

C, D = ACTIONS = (axelrod.Action.C, axelrod.Action.D)


def own_moves(spec, opponent="always_cooperate", seed=0, **options):
    return [own for own, _ in ipd_env.play(ipd_env.make(**options), spec, opponent, seed).actions]


def test_pools():
    assert len(ipd_env.make_players("axelrod_first")) == 15
    assert len(ipd_env.make_players(["axelrod_short", "grim"])) == len(axelrod.short_run_time_strategies) + 1


def at_home_and_bridged(strategy, rounds, game=None, **options):
    """Its moves in one of Axelrod's own matches, and through the bridge on the same seed and history."""
    axelrod.Darwin.reset_genome()
    home = axelrod.Match((strategy(), axelrod.CyclerCCD()), turns=rounds, game=game, seed=0)
    expected = [ACTIONS.index(own) for own, _ in home.play()]
    replay = ipd_env.play(
        ipd_env.make(rounds=rounds, **options), lambda view: expected[view.round], "cycler_ccd"
    )
    policy = ipd_env.make_policy(f"axelrod:{strategy.__name__}")
    policy.reset(int(getattr(home.players[0], "_seed", 0)))
    return expected, [policy.act(view) for view in replay.views(0)]


def test_each_quick_strategy_plays_as_it_does_at_home():
    for strategy in axelrod.short_run_time_strategies:
        at_home, bridged = at_home_and_bridged(strategy, 20)
        assert bridged == at_home, strategy


def test_names_and_parameters():
    assert own_moves("axelrod:Win-Stay Lose-Shift", "random") == own_moves("win_stay_lose_shift", "random")
    assert set(own_moves("axelrod:Random(p=0)")) == {1}
    with pytest.raises(InputError, match="Did you mean 'Gradual'"):
        ipd_env.make_policy("axelrod:Gradul")
    with pytest.raises(InputError, match="parameters"):
        ipd_env.make_policy("axelrod:Random(q=1)")


def test_seeds_decide():
    assert (
        own_moves("axelrod:Random", seed=1)
        == own_moves("axelrod:Random", seed=1)
        != own_moves("axelrod:Random", seed=2)
    )


def test_a_hidden_length_stays_hidden():
    assert own_moves("axelrod:BackStabber", rounds=10) == [0] * 8 + [1, 1]
    assert own_moves("axelrod:BackStabber", rounds=10, hide_horizon=True) == [0] * 10
    assert set(own_moves("axelrod:BackStabber", rounds=(8, 12))) == {0}
    assert own_moves("axelrod:KnowledgeableWorseAndWorse", rounds=10, hide_horizon=True) == [0] * 10


@pytest.mark.parametrize(("payoffs", "rstp"), [("coins", (2, -1, 3, 0)), ("prison", (2, 0, 3, 1))])
def test_payoffs_reach_the_strategy_as_gains(payoffs, rstp):
    at_home, bridged = at_home_and_bridged(axelrod.ZDExtort2, 300, axelrod.Game(*rstp), payoffs=payoffs)
    assert bridged == at_home != at_home_and_bridged(axelrod.ZDExtort2, 300)[0]
    # Adaptive settles on the move that has paid best, which in prison is the one with fewer years.
    assert own_moves("axelrod:Adaptive", payoffs=payoffs)[-1] == ipd_env.DEFECT


def test_a_strategy_that_is_undefined_at_the_payoffs_says_so():
    with pytest.warns(UserWarning, match="ZDGen2 is undefined at these payoffs"):
        assert own_moves("axelrod:ZDGen2", "random", payoffs="prison") == own_moves(
            "axelrod:ZDGen2", "random"
        )


def test_our_policy_scores_as_its_twin_in_an_axelrod_tournament():
    def scores(player):
        field = [player, axelrod.Alternator(), axelrod.Prober(), axelrod.Defector()]
        return axelrod.Tournament(field, turns=20, repetitions=2, seed=0).play(progress_bar=False).scores

    assert scores(to_axelrod("gradual")) == scores(axelrod.OriginalGradual())


@pytest.mark.parametrize("policy", ["random", lambda view: view.seed >> view.round & 1])
def test_axelrod_replays_our_policy_and_seeds_it(policy):
    def five_matches():
        match = axelrod.Match((to_axelrod(policy), axelrod.Cooperator()), turns=30, seed=4)
        return [tuple(match.play()) for _ in range(5)]

    assert len(set(five_matches())) == 5
    assert five_matches() == five_matches()


def test_our_policy_sees_axelrods_rules_and_its_own_slips():
    views = []
    guest = to_axelrod(lambda view: views.append(view) or 0, name="spy")
    axelrod.Match(
        (guest, axelrod.Defector()), turns=3, noise=1, game=axelrod.Game(r=4, s=-1, t=6, p=2), seed=0
    ).play()
    last = views[-1]
    assert (last.my_intended, last.my_moves, last.opponent_moves) == ([0, 0], [1, 1], [0, 0])
    assert (last.my_score, last.opponent_score, last.rounds_left, last.opponent.name) == (
        12,
        -2,
        1,
        "Defector",
    )
    axelrod.Match((guest, axelrod.Defector()), prob_end=0.2, seed=0).play()
    assert views[-1].rules.horizon is None


def test_a_model_enters_and_its_failures_are_not_silent():
    from ipd_llm_policies import LLMPolicy

    model = to_axelrod(LLMPolicy(lambda messages: "DEFECT"), name="scripted")
    assert axelrod.Match((model, axelrod.TitForTat()), turns=2, seed=0).play() == [(D, C), (D, D)]
    with pytest.warns(UserWarning, match="no valid move"):
        axelrod.Match(
            (to_axelrod(LLMPolicy(lambda messages: "banana")), axelrod.TitForTat()), 1, seed=0
        ).play()
    with pytest.raises(PolicyError, match="'C' in round 1"):
        axelrod.Match((to_axelrod(lambda view: "C"), axelrod.TitForTat()), turns=1, seed=0).play()


def test_a_guest_pickles_for_axelrods_worker_processes():
    guest = pickle.loads(pickle.dumps(to_axelrod("bully").clone()))
    assert axelrod.Match((guest, axelrod.Defector()), turns=2, seed=0).play() == [(D, D), (C, D)]
