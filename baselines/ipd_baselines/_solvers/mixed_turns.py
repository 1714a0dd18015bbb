"""The best play in a game of turns against a mixture. Each move of the opponent is evidence of who it is."""

from dataclasses import dataclass, replace
from typing import Any

from ipd_baselines._solvers.mixture import Mixture
from ipd_baselines._solvers.turn_plan import MoveChances, TurnPlan, chances_of, turn_plan_for
from ipd_env import Identity, Policy, Setting, TurnState, View

# The chance that the opponent is each member, given its moves so far.
_Belief = tuple[float, ...]


@dataclass(frozen=True)
class _Believed:
    position: Any
    belief: _Belief


class MixedTurnPlan(TurnPlan):
    """The position of each of its states, but for the first, is the game's own together with a belief."""

    def __init__(self, mixture: Mixture, opponent: Setting) -> None:
        mixture.check_rules(opponent.rules)
        self._members: list[MoveChances] = [
            chances_of(member.policy, replace(opponent, me=Identity(member.name)))
            for member in mixture.members
        ]
        self._prior = tuple(member.chance for member in mixture.members)
        super().__init__(self._mixed_chances, opponent)

    def state_at(self, view: View) -> TurnState:
        """The game's state, with the belief that the opponent's moves have led to."""
        plain, belief = self.game.first_state(), self._prior
        for own, other in zip(view.my_moves, view.opponent_moves, strict=True):
            if plain.mover != self._seat and (shares := self._shares(plain, belief).get(other)):
                belief = _normalised(shares)
            plain = self.game.step(plain, (other, own) if self._seat else (own, other))
        return _joined(plain, belief)

    def _mixed_chances(self, state: TurnState) -> dict[int, float]:
        return {move: sum(shares) for move, shares in self._shares(*self._parted(state)).items()}

    def _following(self, state: TurnState) -> dict[int, TurnState]:
        plain, belief = self._parted(state)
        if state.mover == self._seat:
            return {move: _joined(after, belief) for move, after in super()._following(plain).items()}
        return {
            move: _joined(self._after_opponent(plain, move), _normalised(shares))
            for move, shares in self._shares(plain, belief).items()
        }

    def _shares(self, plain: TurnState, belief: _Belief) -> dict[int, list[float]]:
        """For each move that may come: the chance that the opponent is each member and makes it."""
        shares: dict[int, list[float]] = {}
        for member, (weight, chances) in enumerate(zip(belief, self._members, strict=True)):
            for move, chance in chances(plain).items() if weight else ():
                if share := weight * chance:
                    shares.setdefault(move, [0.0] * len(belief))[member] = share
        return shares

    def _parted(self, state: TurnState) -> tuple[TurnState, _Belief]:
        if isinstance(state.position, _Believed):
            return state._replace(position=state.position.position), state.position.belief
        return state, self._prior


def turn_plan_against(opponent: Policy | Mixture, setting: Setting) -> TurnPlan:
    """`setting` is the opponent's."""
    if isinstance(opponent, Mixture):
        return MixedTurnPlan(opponent, setting)
    return turn_plan_for(opponent, setting)


def _joined(plain: TurnState, belief: _Belief) -> TurnState:
    return plain._replace(position=_Believed(plain.position, belief))


def _normalised(shares: list[float]) -> _Belief:
    total = sum(shares)
    return tuple(share / total for share in shares)
