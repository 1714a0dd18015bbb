"""A lineup's opponents, acting in many matches at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipd_env import BatchActor, BatchView, StateTable, VectorGame
from ipd_env._batch.actors import batch_actor
from ipd_env._random import uniform
from ipd_env._table import table_of
from ipd_wrappers._lineup import Lineup, matchup


class Opponents:
    """`pairing` says whom each match holds. All state tables in one seat act as one, to spare calls."""

    def __init__(self, game: VectorGame, lineup: Lineup) -> None:
        self._game = game
        self.pairing = np.zeros(game.num_envs, np.intp)
        self._actors: list[tuple[BatchActor, int]] = []
        self._actor_of = np.zeros(len(lineup.pairings), np.intp)
        tables: tuple[dict[int, StateTable], ...] = ({}, {})
        for pairing, (name, learner_seat) in enumerate(lineup.pairings):
            setting = matchup(name, learner_seat).setting(game.rules.public, 1 - learner_seat)
            if table := table_of(lineup.policies[name], setting):
                tables[setting.seat][pairing] = table
            else:
                self._add(batch_actor(lineup.policies[name], setting, game.num_envs), setting.seat, [pairing])
        for seat, by_pairing in enumerate(tables):
            if by_pairing:
                self._add(_JoinedTables(by_pairing, self.pairing), seat, list(by_pairing))

    def moves(self, playing: NDArray[np.bool_]) -> NDArray[np.int64]:
        """[match, seat], with the opponents' moves filled in where `playing` holds."""
        moves = np.zeros((len(playing), 2), np.int64)
        if len(self._actors) == 1 and playing.all():
            actor, seat = self._actors[0]
            moves[:, seat] = actor.act(self._game.views(seat))
            return moves
        views, asked = (self._game.views(0), self._game.views(1)), self._actor_of[self.pairing]
        for index in np.unique(asked[playing]).tolist():
            rows, (actor, seat) = np.flatnonzero(playing & (asked == index)), self._actors[index]
            moves[rows, seat] = actor.act(views[seat].take(rows))
        return moves

    def _add(self, actor: BatchActor, seat: int, pairings: list[int]) -> None:
        self._actor_of[pairings] = len(self._actors)
        self._actors.append((actor, seat))


class _JoinedTables:
    """Tables laid end to end, in which each match starts at the first state of its own pairing's."""

    def __init__(self, tables: dict[int, StateTable], pairing: NDArray[np.intp]) -> None:
        offsets = np.cumsum([0, *(len(table.cuts) for table in tables.values())])[:-1]
        branches = max(table.cuts.shape[1] for table in tables.values())
        parts = [
            [_widened(array, branches) for array in (table.cuts, table.actions, table.successors + offset)]
            for table, offset in zip(tables.values(), offsets, strict=True)
        ]
        self._cuts, self._actions, self._successors = map(np.concatenate, zip(*parts, strict=True))
        self._starts = np.zeros(max(tables) + 1, np.intp)
        self._starts[list(tables)] = offsets
        self._pairing = pairing
        self._state, self._branch = np.zeros((2, len(pairing)), np.intp)

    def act(self, views: BatchView) -> NDArray[np.int8]:
        rows = views.rows
        state = self._successors[self._state[rows], self._branch[rows], views.my_last, views.opponent_last]
        self._state[rows] = state = np.where(views.round > 0, state, self._starts[self._pairing[rows]])
        if self._cuts.shape[1] > 1:
            self._branch[rows] = (uniform(views.seed, views.round)[:, None] < self._cuts[state]).argmax(
                axis=1
            )
        return np.asarray(self._actions[state, self._branch[rows]])


def _widened(array: NDArray[Any], branches: int) -> NDArray[Any]:
    """The array with its last branch repeated. The copies have no chance of being drawn."""
    return array[:, np.minimum(np.arange(branches), array.shape[1] - 1)]
