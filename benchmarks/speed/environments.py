"""Steps a second, with random actions drawn beforehand and resets included."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pettingzoo
import pyspiel
from open_spiel.python import rl_environment

import ipd_env
from speed.measuring import Row, fastest, rate

STEPS = 20_000
COPIES, VECTOR_STEPS = 4_096, 500
THREE_BY_THREE = [[(3, 2), (0, 4), (1, 1)], [(5, 0), (1, 1), (2, 3)], [(2, 2), (4, 1), (0, 5)]]
OPENSPIEL_DILEMMA = "repeated_game(stage_game=matrix_pd(),num_repetitions=100)"


def _pairs(actions: int) -> list[list[int]]:
    pairs: list[list[int]] = np.random.default_rng(0).integers(actions, size=(STEPS, 2)).tolist()
    return pairs


def _parallel_loop(env: Any) -> Callable[[], None]:
    agents = env.possible_agents
    actions = [dict(zip(agents, pair, strict=True)) for pair in _pairs(env.action_space(agents[0]).n)]

    def loop() -> None:
        env.reset(seed=0)
        for both in actions:
            env.step(both)
            if not env.agents:
                env.reset()

    return loop


def _openspiel_loop() -> Callable[[], None]:
    env, actions = rl_environment.Environment(pyspiel.load_game(OPENSPIEL_DILEMMA)), _pairs(2)

    def loop() -> None:
        env.reset()
        for both in actions:
            if env.step(both).last():
                env.reset()

    return loop


def _raw_state_loop() -> Callable[[], None]:
    game, actions = pyspiel.load_game(OPENSPIEL_DILEMMA), _pairs(2)

    def loop() -> None:
        state = game.new_initial_state()
        for both in actions:
            state.apply_actions(both)
            state.observation_tensor(0), state.observation_tensor(1), state.rewards()
            if state.is_terminal():
                state = game.new_initial_state()

    return loop


def _vector_loop() -> Callable[[], None]:
    vec = ipd_env.make_vec("ipd", num_envs=COPIES)
    actions = np.random.default_rng(0).integers(2, size=(VECTOR_STEPS, COPIES, 2))

    def loop() -> None:
        vec.reset(seed=0)
        for both in actions:
            vec.step(both)

    return loop


def rows() -> Iterator[Row]:
    theirs = pettingzoo.make("parallel", "classic/rps-v2", max_cycles=100)
    envs = (ipd_env.make("ipd"), ipd_env.make("rps"), ipd_env.make("matrix", payoffs=THREE_BY_THREE), theirs)
    ipd, rps, matrix, zoo, spiel = fastest(*map(_parallel_loop, envs), _openspiel_loop())
    for game, ours in (("ipd", ipd), ("rps", rps)):
        for peer, seconds, target in (
            ("PettingZoo's rps", zoo, 10),
            ("OpenSpiel's rl_environment", spiel, 1.5),
        ):
            yield Row(
                f"{game} step, against {peer}",
                rate(STEPS / ours),
                rate(STEPS / seconds),
                seconds / ours,
                target,
            )
    yield Row(
        "3×3 matrix step, against ipd's",
        rate(STEPS / matrix),
        rate(STEPS / ipd),
        ipd / matrix,
        0.7,
        style="{:.0%}",
    )
    # Each takes under a tenth of a second, so a few turns could all fall in one slow spell.
    raw, vector = fastest(_raw_state_loop(), _vector_loop(), repeats=50)
    ours, peer_rate = COPIES * VECTOR_STEPS / vector, STEPS / raw
    yield Row("make_vec, against OpenSpiel's raw state", rate(ours), rate(peer_rate), ours / peer_rate, 50)
