"""Which Axelrod players have finitely many states, and how much of a match's history each can see."""

from collections.abc import Callable, Hashable, Sequence
from enum import Enum
from typing import Any, NamedTuple


class Sight(NamedTuple):
    """All that a `strategy` method reads, besides the numbers and flags that its player keeps."""

    # The last moves of each side, and the opponent's first ones. Until these are past, it knows the round.
    own: int = 0
    other: int = 0
    opening: int = 0
    # It counts each of the opponent's moves up to this.
    counted: int = 0
    # It knows the round, modulo this.
    period: int = 1

    def state(self, player: Any, own: Sequence[int], other: Sequence[int]) -> Hashable:
        """Equal for two histories after which the player goes on alike."""
        rounds = len(own)
        kept = [value for value in vars(player).values() if isinstance(value, int | float | Enum)]
        return (
            min(rounds, max(self.own, self.other, self.opening, 1)),
            rounds % self.period,
            tuple(own[max(rounds - self.own, 0) :]),
            tuple(other[max(rounds - self.other, 0) :]),
            tuple(other[: self.opening]),
            tuple(min(other.count(move), self.counted) for move in (0, 1)),
            tuple(kept),
            player.fsm.state if hasattr(player, "fsm") else None,
        )


def _lookup_sight(player: Any) -> Sight:
    key = next(iter(player.lookup_dict))
    return Sight(len(key.self_plays), len(key.op_plays), len(key.op_openings))


# These are by the class that defines `strategy`, so each covers the subclasses that only set its parameters.
_FIXED = {
    Sight(): "Cooperator Defector FSMPlayer Random",
    Sight(1, 1): (
        "ALLCorALLD Alternator AntiTitForTat Appeaser Bully BurnBothEnds ContriteTitForTat Desperate "
        "FirstByGrofman ForgetfulGrudger Hopeless MemoryOnePlayer NaiveProber Negation RandomTitForTat "
        "SoftGrudger SuspiciousTitForTat TitForTat Willing WinStayLoseShift"
    ),
    Sight(2, 2): "MemoryTwoPlayer SlowTitForTwoTats2 SpitefulTitForTat TitFor2Tats TwoTitsForTat",
    Sight(3, 3): "Capri FirstByNydegger",
    Sight(other=3): "HardTitFor2Tats HardTitForTat SecondByLeyvraz",
    Sight(own=1, counted=2): "EasyGo FoolMeOnce Grudger GrudgerAlternator OppositeGrudger",
    Sight(opening=3, counted=1): "Aggravater SpitefulCC",
    Sight(other=1, opening=4): "HardProber Prober Prober2 Prober3",
}
_BY_NAME = {name: sight for sight, names in _FIXED.items() for name in names.split()}
_BY_PARAMETERS: dict[str, Callable[[Any], Sight]] = {
    "Cycler": lambda player: Sight(period=len(player.cycle)),
    "Detective": lambda player: Sight(other=1, opening=len(player.initial_actions)),
    "Gambler": _lookup_sight,
    "GeneralSoftGrudger": lambda player: Sight(other=player.n),
    "Handshake": lambda player: Sight(opening=len(player.initial_plays)),
    "LookerUp": _lookup_sight,
    "NTitsForMTats": lambda player: Sight(other=player.M),
}


def sight_of(player: Any) -> Sight | None:
    """None for a player that isn't known to be finite. The library's own `memory_depth` is no proof."""
    name = next(kind for kind in type(player).__mro__ if "strategy" in vars(kind)).__name__
    if name not in _BY_PARAMETERS:
        return _BY_NAME.get(name)
    sight = _BY_PARAMETERS[name](player)
    # Axelrod takes any parameters, and a depth of 0 or less slices a history in other ways.
    deep_enough = name not in ("GeneralSoftGrudger", "NTitsForMTats") or sight.other > 0
    return sight if deep_enough and all(isinstance(depth, int) for depth in sight) else None
