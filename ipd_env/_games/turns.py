"""Games in which the seats take turns, both see everything, and the end pays."""

import dataclasses
import json
import operator
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

from ipd_env._games.game import COMMON_OPTIONS, Ending, Game, checked_names, symbols_for
from ipd_env._games.matrix import REPEATED_OPTIONS, TABLE_OPTIONS
from ipd_env._games.tables import MAX_PAYOFF
from ipd_env._support.errors import InputError, IpdError, brief

MAX_MOVES = 126
MAX_TURNS = 100_000
_PASS = "pass"
_RESERVED = REPEATED_OPTIONS | TABLE_OPTIONS | {"game", "seed", "seat", "opponent", "render_mode", "views"}


class TurnState(NamedTuple):
    """A game's own `position`, and the seat to move. At the end, `scores` and `ended_by` are set."""

    position: Any
    mover: int
    scores: tuple[int, int] | None = None
    ended_by: Ending | None = None


class TurnGame(Game):
    """Subclass this to add a game of turns, with no chance and nothing hidden.

    Set `name`, `title`, `moves` (their names) and `max_turns`, and write the seven abstract methods. A
    position is any hashable value. If the subclass is a frozen dataclass, its fields are options of `make`.

    Both seats act in each step of the environment: the waiting one passes, with an action that follows the
    moves. An illegal action forfeits the match, which pays the ends of `score_range`.
    """

    moves: Sequence[str]
    max_turns: int
    score_range: tuple[int, int] = (-1, 1)
    sides: tuple[str, str] = ("first", "second")
    """What the seats are called."""
    board_columns: int = 0
    """The width of the grid, in a game that has a `board`."""

    @abstractmethod
    def start(self) -> Hashable:
        """The first position. Seat 0 moves in it."""

    @abstractmethod
    def legal(self, position: Any, seat: int) -> Iterable[int]:
        """The moves open to the seat whose turn it is, as indices into `moves`."""

    @abstractmethod
    def after(self, position: Any, seat: int, move: int) -> Hashable:
        """The position after the seat's legal move."""

    @abstractmethod
    def result(self, position: Any, seat: int) -> tuple[int, int] | None:
        """Both seats' scores, as whole numbers, if the game is over when it would be `seat`'s turn."""

    @abstractmethod
    def features(self, position: Any, seat: int) -> Sequence[float]:
        """The position as this seat's observation: always as many numbers, from -1 to 1."""

    @abstractmethod
    def describe(self, position: Any) -> str:
        """The position in words, for models, people and reports."""

    @abstractmethod
    def explain(self) -> str:
        """The rules in words."""

    def next_seat(self, position: Any, seat: int) -> int:
        """Who moves in the position that `seat` has just made. By default the seats alternate."""
        return 1 - seat

    def board(self, position: Any) -> tuple[int | None, ...]:
        """If move n marks cell n of a grid: the seat that holds each cell, or None. It is then drawn."""
        return ()

    @property
    def symmetric(self) -> bool:
        """Always False, since seat 0 moves first."""
        return False

    @property
    def zero_sum(self) -> bool:
        """Taken from `score_range`, and checked against each result. Set it to False if that is wrong."""
        return self.score_range[0] == -self.score_range[1]

    @property
    def available(self) -> bool:
        """False in a stored run whose game is not registered here: its positions can't be worked out."""
        return True

    @property
    def pass_action(self) -> int:
        """The action of the seat that waits."""
        return len(self.moves)

    def first_state(self) -> TurnState:
        """The state before the first move."""
        return self._state(self._own("start"), 0)

    def moves_in(self, state: TurnState) -> tuple[int, ...]:
        """The mover's legal moves, in order."""
        if state.ended_by:
            return ()
        given = list(self._own("legal", state.position, state.mover))
        if not given or not all(hasattr(move, "__index__") and 0 <= move < len(self.moves) for move in given):
            raise self._fault(
                f"legal gave {brief(given)} for {brief(state.position)}, but a position with no result needs "
                f"one or more indices into moves, from 0 to {len(self.moves) - 1}"
            )
        return tuple(sorted(set(map(operator.index, given))))

    def advance(self, state: TurnState, move: int) -> TurnState:
        """The state after a legal move."""
        position = self._own("after", state.position, state.mover, move)
        return self._state(position, self._own("next_seat", position, state.mover))

    def step(self, state: TurnState, actions: Sequence[int]) -> TurnState:
        """The state after (seat 0, seat 1) actions, legal or not. The mover is judged first."""
        if state.ended_by:
            return state
        mover, waiter = state.mover, 1 - state.mover
        if actions[mover] not in self.moves_in(state):
            return self._forfeited(state, mover)
        if actions[waiter] != self.pass_action:
            return self._forfeited(state, waiter)
        return self.advance(state, actions[mover])

    def observe(self, state: TurnState, seat: int) -> list[float]:
        """The seat's features, and whether it is its turn."""
        features = list(self._own("features", state.position, seat))
        if not all(-1 <= feature <= 1 for feature in features):
            raise self._fault(f"features gave {brief(features)}, but each must be from -1 to 1")
        if len(features) != self._feature_count:
            raise self._fault(
                f"features must always give as many numbers: {self._feature_count}, not {len(features)}"
            )
        return [*features, state.mover == seat]

    def too_long(self) -> InputError:
        """The error for a match that has no result after `max_turns`."""
        return self._fault(f"a match has no result after its max_turns of {self.max_turns:,}")

    def actions_of(self, seat: int) -> tuple[str, ...]:
        """The names of the moves, and then "pass"."""
        return (*map(str, self.moves), _PASS)

    def symbols_of(self, seat: int) -> str:
        """One character for each action, with "-" for the pass."""
        return symbols_for(self.actions_of(seat)[:-1]) + "-"

    @property
    def options(self) -> frozenset[str]:
        """The names of the options that `make` takes for this game."""
        return COMMON_OPTIONS | set(self.own_options)

    @property
    def own_options(self) -> dict[str, Any]:
        """The fields of a game that is a dataclass, as JSON data. `configured` takes them."""
        return dict(json.loads(json.dumps(self._fields)))

    def configured(self, options: Mapping[str, Any]) -> Self:
        """The game with some of its fields changed. Each must keep its type."""
        if not options:
            return self
        for name, value in options.items():
            held, value = self._fields[name], _frozen(value)
            if (
                held is not None
                and type(value) is not type(held)
                and (type(held), type(value)) != (float, int)
            ):
                raise InputError(f"{name} can't be {brief(value)}: it should be like {brief(held)}")
        changed: Self = dataclasses.replace(self, **{name: _frozen(value) for name, value in options.items()})  # type: ignore[type-var]
        changed.check()
        return changed

    def outline(self) -> dict[str, Any]:
        """What a stored run keeps, beside the options, in order to open where the game is unknown."""
        kept = ("moves", "max_turns", "score_range", "sides", "zero_sum")
        return {**super().outline(), **json.loads(json.dumps({name: getattr(self, name) for name in kept}))}

    def check(self) -> None:
        """Raise if the game's attributes or its first position are not well formed."""
        super().check()
        names = checked_names(getattr(self, "moves", None))
        if not 1 <= len(names) <= MAX_MOVES or _PASS in map(str.casefold, names):
            raise self._fault(f"moves must name 1 to {MAX_MOVES} moves, and none may be called {_PASS}")
        turns = getattr(self, "max_turns", None)
        if type(turns) is not int or not 1 <= turns <= MAX_TURNS:
            raise self._fault(f"max_turns must be a whole number from 1 to {MAX_TURNS:,}, not {brief(turns)}")
        if not (_is_whole_pair(self.score_range) and self.score_range[0] < self.score_range[1]):
            raise self._fault(
                f"score_range must be two whole numbers, the lower first, not {brief(self.score_range)}"
            )
        methods = {name for name in dir(TurnGame) if callable(getattr(TurnGame, name))}
        if taken := (_RESERVED | methods) & self._fields.keys():
            raise self._fault(f"the name of its option {min(taken)} is taken")
        try:
            hash((self, json.dumps(self._fields)))
        except TypeError:
            raise self._fault(
                "as a dataclass it must be frozen, with numbers, texts or tuples as fields"
            ) from None
        if self.first_state().ended_by:
            raise self._fault("it is over before the first move")
        self.moves_in(self.first_state())

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _settings(other) == _settings(self)

    def __hash__(self) -> int:
        return hash(self.id)

    @cached_property
    def _feature_count(self) -> int:
        return len(self._own("features", self._own("start"), 0))

    @property
    def _fields(self) -> dict[str, Any]:
        fields: tuple[dataclasses.Field[Any], ...] = (
            dataclasses.fields(self) if dataclasses.is_dataclass(self) else ()
        )
        return {each.name: getattr(self, each.name) for each in fields if each.name not in _NO_OPTIONS}

    def _state(self, position: Any, mover: Any) -> TurnState:
        if not isinstance(position, Hashable) or mover not in (0, 1):
            raise self._fault(
                f"a position must be hashable, such as a number or a tuple, and the next seat 0 or 1: "
                f"not {brief(position)} and {brief(mover)}"
            )
        scores = self._own("result", position, mover)
        if scores is None:
            return TurnState(position, int(mover))
        low, high = self.score_range
        if not (_is_whole_pair(scores) and low <= min(scores) and max(scores) <= high):
            raise self._fault(
                f"result gave {brief(scores)}, which is neither None nor two whole numbers within its "
                f"score_range, {low} to {high}"
            )
        if self.zero_sum and sum(scores):
            raise self._fault(f"result gave {brief(scores)}: set zero_sum = False")
        return TurnState(position, int(mover), (int(scores[0]), int(scores[1])), Ending.RESULT)

    def _forfeited(self, state: TurnState, loser: int) -> TurnState:
        low, high = self.score_range
        return TurnState(
            state.position, 1 - state.mover, (high, low) if loser else (low, high), Ending.FORFEIT
        )

    def _own(self, method: str, *arguments: Any) -> Any:
        """Call the author's code, so that whatever goes wrong names the game and not a player."""
        try:
            answer = getattr(self, method)(*arguments)
            return list(answer) if method in ("legal", "features") else answer
        except IpdError:
            raise
        except Exception as error:
            raise self._fault(f"{method} raised {type(error).__name__}: {error}") from error

    def _fault(self, cause: str) -> InputError:
        return InputError(f"the game {self.name} is faulty: {cause}")


_NO_OPTIONS = frozenset({"name", "title", "version"})


def _settings(game: object) -> dict[str, Any]:
    return {name: value for name, value in vars(game).items() if name != "_feature_count"}


def _is_whole_pair(pair: Any) -> bool:
    try:
        return len(pair) == 2 and all(abs(value) <= MAX_PAYOFF and value == int(value) for value in pair)
    except TypeError:
        return False


def _frozen(value: Any) -> Any:
    """JSON and TOML have lists where a field has tuples."""
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
