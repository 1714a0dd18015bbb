"""The built-in names, each defined by the trackers and facts that it reads."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ipd_baselines._language.tree import (
    INTENDED_MOVE,
    OPPONENT_MOVE,
    OWN_MOVE,
    Assign,
    Constant,
    Expression,
    Fact,
    If,
    Kind,
    Tracker,
    Variable,
    apply,
)

MAX_LOOK_BACK = 10_000
UNKNOWN_REMAINING = 1e9
_BITS_IN_AN_ARRAY = 61  # longer windows are held as Python integers


class Name(NamedTuple):
    """`bare` is the name's value alone; `looking_back` gives its value with a number of moves in brackets."""

    kind: Kind
    bare: Expression | None
    looking_back: Callable[[int], Expression] | None = None


def _last(move: Variable) -> Tracker:
    name = f"last {move.name}"
    return Tracker(name, False, (Assign(name, move),))


def _add(name: str, amount: Expression | float) -> Assign:
    return Assign(name, apply("+", Variable(name), amount))


def _tally(move: Variable, defects: bool, *, in_a_row: bool) -> Tracker:
    name = f"{'streak' if in_a_row else 'count'} {move.name} {defects}"
    hit = move if defects else apply("not", move)
    miss = (Assign(name, Constant(0.0)),) if in_a_row else ()
    return Tracker(name, 0.0, (If(((hit, (_add(name, 1.0),)),), miss),))


def _recent(move: Variable, length: int) -> Tracker:
    name = f"recent {move.name} {length}"
    update = Assign(name, apply("push", Variable(name), move, 2**length - 1))
    return Tracker(name, 0, (update,), object if length > _BITS_IN_AN_ARRAY else None)


def _move_ago(move: Variable, lag: int) -> Expression:
    return apply(">=", _recent(move, lag), 2 ** (lag - 1))


def _window_size(length: int) -> Tracker:
    name = f"window {length}"
    return Tracker(name, 0.0, (Assign(name, apply("min", _add(name, 1.0).value, float(length))),))


def _window_count(move: Variable, defects: bool, length: int) -> Expression:
    defections = apply("count_bits", _recent(move, length))
    return defections if defects else apply("-", _window_size(length), defections)


def _rate(count: Expression, size: Expression, defects: bool) -> Expression:
    return apply("choose", _IS_FIRST, 0.0 if defects else 1.0, apply("/", count, size))


def _window_rate(move: Variable, defects: bool, length: int) -> Expression:
    return _rate(_window_count(move, defects, length), _window_size(length), defects)


def _score(player: str, mine: Variable, theirs: Variable) -> Expression:
    """Summed in whole units and divided once, as the environment does, so that equal totals compare equal."""
    name = f"score {mine.name}"
    if_defecting = apply("choose", theirs, Fact(f"{player} units P"), Fact(f"{player} units T"))
    if_cooperating = apply("choose", theirs, Fact(f"{player} units S"), Fact(f"{player} units R"))
    total = Tracker(name, 0.0, (_add(name, apply("choose", mine, if_defecting, if_cooperating)),))
    return apply("/", total, Fact("scale"))


def _player_names(player: str, whose: str, move: Variable, other: Variable) -> dict[str, Name]:
    names = {
        f"{player}.lastMove": Name("move", _last(move)),
        f"{player}.moveAgo": Name("move", None, partial(_move_ago, move)),
        f"{player}.score": Name("number", _score(player, move, other)),
        f"{player}.name": Name("text", Fact(f"{player} name")),
        f"{player}.team": Name("text", Fact(f"{player} team")),
    }
    for word, defects in (("Cooperate", False), ("Defect", True)):
        count = _tally(move, defects, in_a_row=False)
        rate = _rate(count, apply("-", _NUMBER, 1.0), defects)
        stem = f"history.{whose}{word}"
        names[f"{stem}Count"] = Name("number", count, partial(_window_count, move, defects))
        names[f"{stem}Rate"] = Name("number", rate, partial(_window_rate, move, defects))
        names[f"{stem}Streak"] = Name("number", _tally(move, defects, in_a_row=True))
    return names


_IS_FIRST = Tracker("is first", True, (Assign("is first", Constant(False)),))
_NUMBER = Tracker("move number", 1.0, (_add("move number", 1.0),))
_LENGTH_IS_KNOWN = apply(">", Fact("length"), 0.0)
_REMAINING = apply("-", apply("+", Fact("length"), 1.0), _NUMBER)

NAMES: dict[str, Name] = {
    "move.isFirst": Name("condition", _IS_FIRST),
    "move.isLast": Name("condition", apply("and", _LENGTH_IS_KNOWN, apply("==", _NUMBER, Fact("length")))),
    "move.number": Name("number", _NUMBER),
    "move.remaining": Name("number", apply("choose", _LENGTH_IS_KNOWN, _REMAINING, UNKNOWN_REMAINING)),
    "move.remainingIsKnown": Name("condition", _LENGTH_IS_KNOWN),
    **_player_names("opponent", "opponent", OPPONENT_MOVE, OWN_MOVE),
    **_player_names("me", "my", OWN_MOVE, OPPONENT_MOVE),
    "me.lastIntendedMove": Name("move", _last(INTENDED_MOVE)),
    "league.round": Name("number", Fact("league round")),
    "game.noise": Name("number", Fact("noise")),
    "game.lowerIsBetter": Name("condition", Fact("lower is better")),
    **{
        f"game.{cell}": Name("number", apply("/", Fact(f"me units {cell}"), Fact("scale"))) for cell in "RSTP"
    },
}

# How many numbers each function takes, and what it gives.
FUNCTIONS: dict[str, tuple[int, Kind]] = {
    "random": (1, "condition"),
    "min": (2, "number"),
    "max": (2, "number"),
    "abs": (1, "number"),
    "floor": (1, "number"),
}
