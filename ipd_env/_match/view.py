"""A match as one seat sees it."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

from ipd_env._games.turns import TurnState
from ipd_env._match.history import History
from ipd_env._match.setting import Identity, Message, Notice, Setting
from ipd_env._rules.rules import PublicRules
from ipd_env._support.errors import InputError
from ipd_env._support.random import seat_seed


class SeatLog:
    """All that one seat has seen. It only grows, so a view is this log and a length.

    Nothing secret may be reachable from here: no drawn length, no key, no intention of the opponent.
    """

    __slots__ = (
        "_my_gains",
        "_other_gains",
        "intended",
        "my_ticks",
        "opponent_ticks",
        "other",
        "own",
        "seed",
        "setting",
        "states",
        "turns",
    )

    def __init__(self, setting: Setting, seed: int | None = None) -> None:
        self.setting = setting
        self.seed = seat_seed(0, setting.seat) if seed is None else seed
        gains, game = setting.rules.scoring.gains, setting.rules.turns
        self._my_gains, self._other_gains = gains[setting.seat], gains[1 - setting.seat]
        # In a game of turns, the state before each round and after the last.
        self.states: list[TurnState] = [game.first_state()] if game else []
        self.own, self.other, self.intended = bytearray(), bytearray(), bytearray()
        # Every chat turn taken, with empty text for a silent one.
        self.turns: list[Message] = []
        self.my_ticks = self.opponent_ticks = 0

    def record(self, own: int, other: int, intended: int) -> None:
        """Add a round: this seat's executed move, the opponent's, and this seat's intended one."""
        if self.states:
            self._take_turn(own, other)
        self.own.append(own)
        self.other.append(other)
        self.intended.append(intended)
        self.my_ticks += self._my_gains[own][other]
        self.opponent_ticks += self._other_gains[other][own]

    def _take_turn(self, own: int, other: int) -> None:
        game, seat = self.setting.rules.turns, self.setting.seat
        assert game
        state = game.step(self.states[-1], (other, own) if seat else (own, other))
        if state.scores:
            self.my_ticks, self.opponent_ticks = state.scores[seat], state.scores[1 - seat]
        elif len(self.states) >= game.max_turns:
            raise game.too_long()
        self.states.append(state)

    def copy(self, seed: int) -> "SeatLog":
        """A log that goes its own way from here, with another seed."""
        twin = copy.copy(self)
        for name in ("own", "other", "intended", "turns", "states"):
            setattr(twin, name, getattr(self, name).copy())
        twin.seed = seed
        return twin

    def view(self, done: bool = False) -> "View":
        """The view at this moment, which later rounds don't change."""
        view = View()
        view._log = self
        view._moment = (len(self.own), len(self.turns), self.my_ticks, self.opponent_ticks, done)
        return view


class View:
    """A frozen picture of a match from one seat: all that a policy may know.

    Moves are the executed ones unless named `intended`. Scores are raw totals, before the settlement.
    """

    __slots__ = ("_log", "_moment")
    _log: SeatLog
    _moment: tuple[int, int, int, int, bool]

    @staticmethod
    def from_history(
        setting: Setting,
        my_moves: Sequence[int] = (),
        opponent_moves: Sequence[int] = (),
        *,
        my_intended: Sequence[int] | None = None,
        messages: Iterable[Message] = (),
    ) -> "View":
        """The view after these moves, for asking a policy about a position without playing to it."""
        intended = my_moves if my_intended is None else my_intended
        if not len(my_moves) == len(opponent_moves) == len(intended):
            raise InputError("both players' histories must have one move for each round")
        mine, theirs = (
            set(range(setting.rules.action_counts[seat])) for seat in (setting.seat, 1 - setting.seat)
        )
        if not ({*my_moves, *intended} <= mine and {*opponent_moves} <= theirs):
            raise InputError(f"a history holds something that is no action in {setting.rules.game}")
        log = SeatLog(setting)
        for moves in zip(my_moves, opponent_moves, intended, strict=True):
            log.record(*moves)
        log.turns.extend(messages)
        return log.view()

    @property
    def setting(self) -> Setting:
        """The rules, seat, players, league round and notices, as one hashable value."""
        return self._log.setting

    @property
    def rules(self) -> PublicRules:
        """The game and its options, as far as players may know them."""
        return self._log.setting.rules

    @property
    def seat(self) -> int:
        """This player's side: 0 or 1."""
        return self._log.setting.seat

    @property
    def seed(self) -> int:
        """This seat's own seed for the match: the one that `play` gives to `reset`."""
        return self._log.seed

    @property
    def me(self) -> Identity:
        """This player's name and team."""
        return self._log.setting.me

    @property
    def opponent(self) -> Identity:
        """The other player's name and team."""
        return self._log.setting.opponent

    @property
    def league_round(self) -> int:
        """The round of the league that this match is in, from 1. Outside a league it is 1."""
        return self._log.setting.league_round

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was posted on a public board before the match."""
        return self._log.setting.notices

    @property
    def round(self) -> int:
        """Rounds played so far, which is 0 when the first move is asked for."""
        return self._moment[0]

    @property
    def rounds_left(self) -> int | None:
        """Rounds still to play, the coming one included; None unless the length is known for certain."""
        horizon = self.rules.horizon
        return None if horizon is None or horizon.rounds is None else horizon.rounds - self.round

    @property
    def done(self) -> bool:
        """Whether the match is over."""
        return self._moment[4]

    @property
    def my_moves(self) -> History:
        """This seat's moves after any noise, oldest first, as a read-only sequence."""
        return History(self._log.own, self._moment[0])

    @property
    def opponent_moves(self) -> History:
        """The opponent's moves after any noise, oldest first, as a read-only sequence."""
        return History(self._log.other, self._moment[0])

    @property
    def my_intended(self) -> History:
        """The moves that this seat chose, before any noise."""
        return History(self._log.intended, self._moment[0])

    @property
    def my_score(self) -> float:
        """This seat's raw total so far."""
        return self._moment[2] / self.rules.scoring.ticks_per_point

    @property
    def opponent_score(self) -> float:
        """The opponent's raw total so far."""
        return self._moment[3] / self.rules.scoring.ticks_per_point

    @property
    def ticks(self) -> tuple[int, int]:
        """My total and the opponent's exactly, as whole numbers of `1 / rules.scoring.ticks_per_point`."""
        return self._moment[2], self._moment[3]

    def rounds_since(self, earlier: "View | None") -> Iterable[tuple[int, int, int]] | None:
        """Each round since an earlier view of this match: my move, the opponent's, and my intended one.

        It is None if `earlier` is of another match, or later. Give None for every round from the start.
        """
        log, end = self._log, self._moment[0]
        start = 0 if earlier is None else earlier._moment[0]
        if earlier is not None and (earlier._log is not log or start > end):
            return None
        if end - start == 1:  # the usual case, which slices would slow
            return ((log.own[start], log.other[start], log.intended[start]),)
        return zip(log.own[start:end], log.other[start:end], log.intended[start:end], strict=True)

    @property
    def messages(self) -> tuple[Message, ...]:
        """What both seats have said so far, oldest first."""
        return tuple(turn for turn in self._turns if turn.text)

    @property
    def messages_left(self) -> int:
        """Chat turns that this seat may still take before the coming move."""
        rules = self.rules
        if self.done or not rules.chat_turns or (self.round and not rules.chat_every_round):
            return 0
        count = self._moment[1]
        recent = self._log.turns[max(0, count - 2 * rules.chat_turns) : count]
        return rules.chat_turns - sum(turn.round == self.round and turn.seat == self.seat for turn in recent)

    @property
    def state(self) -> TurnState | None:
        """In a game of turns: the game's own `position`, and the `mover`."""
        return self._log.states[self._moment[0]] if self._log.states else None

    @property
    def waiting(self) -> bool:
        """Whether it is the other seat's turn, so that this one can only pass."""
        state = self.state
        return state is not None and not self.done and state.mover != self.seat

    @property
    def board(self) -> tuple[int | None, ...]:
        """In a game on a grid, the seat that holds each cell, or None for a free one. Otherwise empty."""
        game, state = self.rules.turns, self.state
        return game.board(state.position) if game and state else ()

    @property
    def legal_actions(self) -> tuple[int, ...]:
        """What may be played now: only the pass while waiting, and nothing once the match is over."""
        if self.done:
            return ()
        game, state = self.rules.turns, self.state
        if not (game and state):
            return tuple(range(self.rules.action_counts[self.seat]))
        return game.moves_in(state) if state.mover == self.seat else (game.pass_action,)

    @property
    def _turns(self) -> tuple[Message, ...]:
        return tuple(self._log.turns[: self._moment[1]])

    def _content(self) -> tuple[Any, ...]:
        moves = (bytes(self.my_moves), bytes(self.opponent_moves), bytes(self.my_intended))
        return (self.setting, *moves, self._turns, self._moment)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (*self._content(), self.seed)

    def __deepcopy__(self, memo: dict[int, Any]) -> "View":
        return self

    def __repr__(self) -> str:
        return (
            f"View(game={self.rules.game!r}, seat={self.seat}, round={self.round}, "
            f"my_score={self.my_score:g}, opponent_score={self.opponent_score:g})"
        )


def _restore(
    setting: Setting,
    own: bytes,
    other: bytes,
    intended: bytes,
    turns: tuple[Message, ...],
    moment: tuple[int, int, int, int, bool],
    seed: int,
) -> View:
    view = View.from_history(setting, own, other, my_intended=intended, messages=turns)
    view._moment, view._log.seed = moment, seed
    return view
