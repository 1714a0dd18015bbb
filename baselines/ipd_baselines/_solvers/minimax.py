"""Minimax values for any of the games."""

from numbers import Integral
from typing import Any

from ipd_baselines._solvers.board import board_position
from ipd_baselines._solvers.cache import cached
from ipd_baselines._solvers.gap_game import GapGame, Position
from ipd_env import GameEnv, InputError, Rules, View
from ipd_env._play import _game_of
from ipd_env.support import brief


class MinimaxValues:
    """What each state and move is worth when both players play perfectly to win.

    The solver knows the distribution of the match's length, even if it is hidden from the players.
    """

    def __init__(self, env: GameEnv | Rules) -> None:
        self._rules = rules = rules_of(env)
        self._game = (
            None if rules._on_board else cached(("minimax", rules), lambda: GapGame(rules, rules.horizon))
        )

    def at(self, view: View) -> Position:
        """The position that this view shows, for the seat that it belongs to."""
        if view.rules != self._rules.public:
            raise InputError(f"this view is from a game with other rules than {self._rules}")
        if view.done:
            raise InputError("the match is over, so there is no move to value")
        if self._game is None:
            return board_position(view)
        return self._position(self._game, view.round, self._game.stakes.gap_of(view))

    def at_gap(self, round: int, gap: float) -> Position:
        """The position after `round` rounds, for a player whose raw total minus the opponent's is `gap`."""
        if self._game is None:
            raise InputError("tic-tac-toe has no score gap: give a view to at()")
        steps = self._game.stakes.steps_for(gap)
        if steps is None or not isinstance(round, Integral) or abs(steps) > round:
            raise InputError(f"no match has a gap of {brief(gap)} after {brief(round)} rounds")
        return self._position(self._game, round, steps)

    def _position(self, game: GapGame, round: int, steps: int) -> Position:
        if self._rules.horizon.high is not None and round >= self._rules.horizon.high:
            raise InputError(f"the match is over after {round} rounds, so there is no move to value")
        shared = game.position(round, steps)
        return Position(shared.value, dict(shared.move_values), dict(shared.strategy))

    def __reduce__(self) -> tuple[Any, ...]:
        return MinimaxValues, (self._rules,)


def rules_of(env: GameEnv | Rules) -> Rules:
    return env if isinstance(env, Rules) else _game_of(env).rules
