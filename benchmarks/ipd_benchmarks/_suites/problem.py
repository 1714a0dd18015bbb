"""All that a tested player is told, and what follows from that exactly."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import product
from typing import TypeAlias

from ipd_baselines import BestResponse, best_response
from ipd_benchmarks._suites.opponents import Automaton, Marker, Opponent
from ipd_env import Rules, TurnGame, TurnState, View

# Values closer than this differ only by rounding.
ROUNDING = 1e-9

# A player that ignores the opponent: of the legal moves, it draws evenly among those that this returns.
Blind: TypeAlias = Callable[[Sequence[int]], Sequence[int]]


@dataclass(frozen=True)
class Problem:
    """Values are expected final scores, signed so that more is better."""

    rules: Rules
    seat: int
    # Each opponent, and its chance in percent.
    weights: tuple[tuple[Opponent, int], ...]

    @property
    def optimum(self) -> float:
        return _solved(self).value

    @cached_property
    def random_value(self) -> float:
        return self.value_of(lambda legal: legal)

    @cached_property
    def gap(self) -> float:
        """What uniformly random play loses. It is also that play's expected sum of regrets."""
        return self.optimum - self.random_value

    def values(self, view: View) -> dict[int, float]:
        """Each legal move's value, if the best play follows it."""
        return dict(_solved(self).move_values(view))

    def regrets(self, view: View) -> dict[int, float]:
        values = self.values(view)
        best = max(values.values())
        return {move: best - value if best - value > ROUNDING else 0.0 for move, value in values.items()}

    def best_moves(self, view: View) -> tuple[int, ...]:
        return tuple(move for move, regret in self.regrets(view).items() if not regret)

    def value_of(self, player: Blind) -> float:
        return sum(self._value_against(opponent, player) * weight for opponent, weight in self.weights) / 100

    def _value_against(self, opponent: Opponent, player: Blind) -> float:
        if isinstance(opponent, Marker):
            assert self.rules.turns
            return _value_in_turns(self.rules.turns, self.seat, opponent, player)
        assert isinstance(opponent, Automaton)
        return _value_in_rounds(self.rules, self.seat, opponent, player)


@lru_cache(maxsize=1_024)
def _solved(problem: Problem) -> BestResponse:
    return best_response(problem.rules, dict(problem.weights), seat=problem.seat)


def _value_in_turns(game: TurnGame, seat: int, opponent: Marker, player: Blind) -> float:
    @cache
    def value(state: TurnState) -> float:
        if state.scores:
            return state.scores[seat]
        moves = player(game.moves_in(state)) if state.mover == seat else [opponent.cell(game, state)]
        return sum(value(game.advance(state, move)) for move in moves) / len(moves)

    return value(game.first_state())


def _value_in_rounds(rules: Rules, seat: int, opponent: Automaton, player: Blind) -> float:
    scoring, intended = rules.scoring, player(range(rules.action_counts[seat]))
    my_noise, its_noise = (
        [[float(chance) for chance in row] for row in rules.noise_model.chances(each)]
        for each in (seat, 1 - seat)
    )
    my_chances = [
        sum(my_noise[move][own] for move in intended) / len(intended) for own in range(len(my_noise))
    ]
    is_settled = rules.tie_penalty or rules.reward_twist
    # The chance that the match goes on with the opponent in this state, and with this lead in ticks.
    going: dict[tuple[int, int], float] = {(0, 0): 1.0}
    ticks = 0.0
    assert rules.horizon.high
    for round in range(rules.horizon.high):
        hazard, following = rules.horizon.hazard(round), defaultdict[tuple[int, int], float](float)
        for (state, lead), reach in going.items():
            moves = product(enumerate(my_chances), enumerate(its_noise[opponent.move(state)]))
            for (own, my_chance), (other, its_chance) in moves:
                if chance := reach * my_chance * its_chance:
                    gain = scoring.gains[seat][own][other]
                    new_lead = lead + gain - scoring.gains[1 - seat][other][own] if is_settled else 0
                    ticks += chance * (gain + hazard * (scoring.settle(new_lead, 0) - new_lead))
                    following[opponent.after(state, own), new_lead] += chance * (1 - hazard)
        going = following
    return float(scoring.sign * scoring.points(ticks))
