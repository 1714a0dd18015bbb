"""A match as one seat sees it."""

from collections.abc import Iterable, Sequence
from typing import Any

from ipd_env._games import tictactoe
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
        "intended",
        "my_ticks",
        "opponent_ticks",
        "other",
        "own",
        "payoffs",
        "seed",
        "setting",
        "turns",
    )

    def __init__(self, setting: Setting, seed: int | None = None) -> None:
        self.setting = setting
        self.seed = seat_seed(0, setting.seat) if seed is None else seed
        self.payoffs = setting.rules._scoring.payoffs
        self.own, self.other, self.intended = bytearray(), bytearray(), bytearray()
        # Every chat turn taken, with empty text for a silent one.
        self.turns: list[Message] = []
        self.my_ticks = self.opponent_ticks = 0

    def record(self, own: int, other: int, intended: int) -> None:
        self.own.append(own)
        self.other.append(other)
        self.intended.append(intended)
        self.my_ticks += self.payoffs[own][other]
        self.opponent_ticks += self.payoffs[other][own]

    def view(self, done: bool = False) -> "View":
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
        if not {*my_moves, *opponent_moves, *intended} <= set(range(len(setting.rules.payoffs))):
            raise InputError(f"a history holds something that is no action in {setting.rules.game}")
        log = SeatLog(setting)
        for moves in zip(my_moves, opponent_moves, intended, strict=True):
            log.record(*moves)
        log.turns.extend(messages)
        return log.view()

    @property
    def setting(self) -> Setting:
        return self._log.setting

    @property
    def rules(self) -> PublicRules:
        return self._log.setting.rules

    @property
    def seat(self) -> int:
        return self._log.setting.seat

    @property
    def seed(self) -> int:
        """This seat's own seed for the match: the one that `play` gives to `reset`."""
        return self._log.seed

    @property
    def me(self) -> Identity:
        return self._log.setting.me

    @property
    def opponent(self) -> Identity:
        return self._log.setting.opponent

    @property
    def league_round(self) -> int:
        return self._log.setting.league_round

    @property
    def notices(self) -> tuple[Notice, ...]:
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
        return self._moment[4]

    @property
    def my_moves(self) -> History:
        return History(self._log.own, self._moment[0])

    @property
    def opponent_moves(self) -> History:
        return History(self._log.other, self._moment[0])

    @property
    def my_intended(self) -> History:
        return History(self._log.intended, self._moment[0])

    @property
    def my_score(self) -> float:
        return self._moment[2] / self.rules._scoring.ticks_per_point

    @property
    def opponent_score(self) -> float:
        return self._moment[3] / self.rules._scoring.ticks_per_point

    @property
    def messages(self) -> tuple[Message, ...]:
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
    def board(self) -> tuple[int | None, ...]:
        """The seat that holds each tic-tac-toe cell, or None for a free one. Empty in other games."""
        if not self.rules._on_board:
            return ()
        first, second = self._marks
        return tuple(
            0 if first >> cell & 1 else 1 if second >> cell & 1 else None for cell in range(tictactoe.CELLS)
        )

    @property
    def legal_actions(self) -> tuple[int, ...]:
        if self.done:
            return ()
        if not self.rules._on_board:
            return tuple(range(len(self._log.payoffs)))
        if self.round % 2 != self.seat:
            return (tictactoe.PASS,)
        return tuple(cell for cell, seat in enumerate(self.board) if seat is None)

    @property
    def _marks(self) -> tuple[int, int]:
        """Seat 0's and seat 1's tic-tac-toe marks."""
        by_seat = (self.my_moves, self.opponent_moves)[:: -1 if self.seat else 1]
        return tictactoe.marks_after(zip(by_seat[0], by_seat[1], strict=True))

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
