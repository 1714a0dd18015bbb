"""The tic-tac-toe environment. Both seats act in every step, and the waiting one passes."""

from collections.abc import Mapping
from typing import Any

from ipd_env._envs.base import GameEnv, Step
from ipd_env._games import tictactoe


class BoardEnv(GameEnv):
    def _begin(self) -> None:
        self._marks = [0, 0]

    def step(self, actions: Mapping[str, Any]) -> Step:
        moves = self._checked(actions)
        mover = len(self._logs[0].own) % 2
        self._marks[mover], score, over = tictactoe.take_turn(
            self._marks[mover], self._marks[1 - mover], moves[mover], moves[1 - mover]
        )
        scores = (-score, score) if mover else (score, -score)
        for seat, log in enumerate(self._logs):
            log.record(moves[seat], moves[1 - seat], moves[seat])
            log.my_ticks, log.opponent_ticks = scores[seat], scores[1 - seat]
        paid = self.rules.objective == "score"
        return self._stepped((float(paid * scores[0]), float(paid * scores[1])), over)
