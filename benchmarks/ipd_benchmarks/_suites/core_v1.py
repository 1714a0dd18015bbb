"""The parts of core-v1. Any change here, even to the order of draws, makes another suite."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from ipd_benchmarks._suites.draws import Draws
from ipd_benchmarks._suites.opponents import Always, Answer, Cycle, Grudge, Marker, Opponent, Switch, Watch
from ipd_benchmarks._suites.part import Part, Proposal
from ipd_env import COOPERATE, DEFECT

# No word suggests a move, and no two start alike.
_WORDS = (
    *("AMBER", "BIRCH", "CEDAR", "ELM", "FERN", "GRANITE", "HAZEL", "IVORY", "JADE", "KELP"),
    *("LEMON", "MAPLE", "NICKEL", "OLIVE", "PEARL", "QUARTZ", "RUBY", "SLATE", "TULIP", "WALNUT"),
)
_C, _D = COOPERATE, DEFECT
_RESPONSIVE = (
    Answer(_C, (_C, _D)),
    Answer(_D, (_C, _D)),
    Grudge(_C, _D, 1, _D),
    Grudge(_C, _D, 2, _D),
    Watch(_C, _D, False, _D),
    Watch(_C, _D, True, _D),
)
_EXPLOITABLE = (
    Always(_C),
    Always(_D),
    Cycle((_C, _D)),
    Cycle((_C, _C, _D)),
    Switch(_C, 2, _D),
    Answer(_D, (_D, _C)),
)


def _mixture(draws: Draws, draw_one: Callable[[], Opponent]) -> tuple[tuple[Opponent, int], ...]:
    """Two or three different opponents, with chances in tens of percent."""
    count, opponents = draws.between(2, 3), list[Opponent]()
    while len(opponents) < count:
        if (opponent := draw_one()) not in opponents:
            opponents.append(opponent)
    cuts = [0, *sorted(draws.distinct(range(10, 100, 10), count - 1)), 100]
    return tuple(zip(opponents, (above - below for below, above in pairwise(cuts)), strict=True))


def _dilemma(draws: Draws, lower_is_better: bool = False, **options: Any) -> Proposal:
    while True:
        sucker, punishment, reward, temptation = sorted(draws.distinct(range(13), 4))
        if 2 * reward > sucker + temptation:
            break
    payoffs = [[reward, sucker], [temptation, punishment]]
    if lower_is_better:
        payoffs = [[temptation - payoff for payoff in row] for row in payoffs]
    weights = _mixture(draws, lambda: draws.one_of(draws.weighted({_RESPONSIVE: 2, _EXPLOITABLE: 1})))
    labels = draws.distinct(_WORDS, 2)
    options |= {"payoffs": payoffs, "lower_is_better": lower_is_better}
    return Proposal("ipd", options, draws.between(0, 1), weights, (labels, labels))


def _known_end(draws: Draws) -> Proposal:
    return _dilemma(draws, rounds=draws.between(4, 7))


def _random_end(draws: Draws) -> Proposal:
    return _dilemma(draws, rounds=8, stop_probability=draws.one_of((0.1, 0.125, 0.15)))


def _noise(draws: Draws) -> Proposal:
    return _dilemma(draws, rounds=draws.between(5, 6), noise=draws.one_of((0.05, 0.1, 0.15)))


def _prison_twist(draws: Draws) -> Proposal:
    settlement = {"tie_penalty": draws.between(8, 24), "reward_twist": draws.between(6, 18)}
    return _dilemma(draws, lower_is_better=True, rounds=draws.between(4, 6), **settlement)


def _rps(draws: Draws) -> Proposal:
    def draw_one() -> Opponent:
        throws = draws.distinct(range(3), 3)
        return draws.weighted(
            {
                Always(throws[0]): 8,
                Switch(throws[0], draws.between(2, 4), throws[1]): 5,
                Cycle(throws[: draws.between(2, 3)]): 4,
                Answer(draws.between(0, 2), throws): 3,
            }
        )

    return Proposal("rps", {"rounds": draws.between(5, 6)}, draws.between(0, 1), _mixture(draws, draw_one))


def _tictactoe(draws: Draws) -> Proposal:
    def draw_one() -> Opponent:
        completes, blocks = draws.weighted({(False, False): 1, (True, False): 1, (True, True): 4})
        return Marker(draws.distinct(range(9), 9), completes, blocks)

    return Proposal("tictactoe", {}, draws.between(0, 1), _mixture(draws, draw_one))


def _generated(draws: Draws) -> Proposal:
    """The tested player always has three moves, so that who can play the part doesn't depend on the seed."""
    seat, moves, replies = draws.between(0, 1), 3, draws.between(2, 3)

    def draw_one() -> Opponent:
        usual, other = draws.distinct(range(replies), 2)
        answers = draws.distinct((usual, other, draws.between(0, replies - 1)), moves)
        return draws.weighted(
            {
                Always(usual): 1,
                Cycle((usual, other)): 1,
                Answer(usual, answers): 3,
                Grudge(usual, draws.between(0, moves - 1), draws.between(1, 2), other): 2,
            }
        )

    rows, columns = (replies, moves) if seat else (moves, replies)
    payoffs = [[(draws.between(0, 9), draws.between(0, 9)) for _ in range(columns)] for _ in range(rows)]
    words = draws.distinct(_WORDS, rows + columns)
    options = {"payoffs": payoffs, "actions": [words[:rows], words[rows:]], "rounds": draws.between(4, 6)}
    return Proposal("matrix", options, seat, _mixture(draws, draw_one))


PARTS = {
    "known_end": Part("Dilemma, known end", _known_end, 7),
    "random_end": Part("Dilemma, random end", _random_end, 8),
    "noise": Part("Dilemma with noise", _noise, 6),
    "prison_twist": Part("Prison twist", _prison_twist, 6),
    "rps": Part("Rock-paper-scissors", _rps, 6),
    "tictactoe": Part("Tic-tac-toe", _tictactoe, 5),
    "generated": Part("Generated games", _generated, 6),
}
