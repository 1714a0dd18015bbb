"""What a Stable-Baselines3 model was shown: which game, with what memory, and whether normalised.

A card or a marked space says, or the user does. For a model with neither, what it has kept of its training
must leave one possibility.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ipd_baselines._rl.agent_file import CARD_ATTRIBUTE, Card
from ipd_baselines._rl.traces import Traces
from ipd_env import Encoder, InputError
from ipd_env.hosting import rules_for
from ipd_env.support import brief
from ipd_wrappers.learning import mark_of

# The adapters of every other game have always marked their spaces.
_UNMARKED_GAMES = ("ipd", "rps", "tictactoe")
_STACKED = (
    "it learnt on stacked frames, as from VecFrameStack, and an agent is shown one observation a move. "
    "Train it with a longer memory= in their place"
)
_GIVE_STATISTICS = "give vec_normalize=PATH, the file that VecNormalize's save wrote"


def find_card(model: Mapping[str, Any], traces: Traces, game: str | None, memory: int | None) -> Card:
    """`model` is its attributes, and `game` and `memory` are what the user says."""
    if CARD_ATTRIBUTE in model:
        card = Card.from_dict(model[CARD_ATTRIBUTE])
    elif mark := mark_of(model["action_space"]):
        card = Card(_encoder(mark["game"], mark["memory"]))
    else:
        card = Card(_unmarked_encoder(model, traces, game, memory))
    check_stated(card, game, memory)
    _check_spaces(model, card.encoder)
    return card


def check_stated(card: Card, game: str | None, memory: int | None) -> None:
    stated = _encoder(game or card.encoder.game, card.encoder.memory if memory is None else memory)
    if _words(stated) != _words(card.encoder):
        raise InputError(f"it learnt {_words(card.encoder)}, not {_words(stated)}")


def check_unnormalized(traces: Traces, encoder: Encoder) -> None:
    """Refuses a model whose statistics are needed and not given: its zip file doesn't hold them."""
    is_raw = traces.are_from(encoder)
    if is_raw is False:
        raise InputError(
            f"it learnt on observations that were normalised or otherwise changed: {_GIVE_STATISTICS}"
        )
    if is_raw is None and traces.may_be_normalized:
        raise InputError(
            f"it may have learnt on normalised observations: {_GIVE_STATISTICS}, "
            "or vec_normalize=false if it didn't"
        )


def _encoder(game: str, memory: int) -> Encoder:
    name = rules_for(game, {}).game
    return Encoder(name, rules_for(game, {"memory": memory}).memory if _has_memory(name) else 0)


def _has_memory(game: str) -> bool:
    return Encoder(game, 1).size > Encoder(game, 0).size


def _words(encoder: Encoder) -> str:
    return f"{encoder.game} with memory={encoder.memory}" if _has_memory(encoder.game) else encoder.game


def _action_count(game: str) -> int:
    return len(rules_for(game, {}).action_names)


def _check_spaces(model: Mapping[str, Any], encoder: Encoder) -> None:
    observations, actions = model["observation_space"], model["action_space"]
    if observations == encoder.space() and getattr(actions, "n", None) == _action_count(encoder.game):
        return
    size = int(np.prod(observations.shape or 0))
    if size > encoder.size and size % encoder.size == 0:
        raise InputError(_STACKED)
    raise InputError(
        f"its spaces, {brief(observations)} and {actions}, aren't those of {_words(encoder)}. "
        "Of the wrappers that change observations, only VecNormalize can be played"
    )


def _unmarked_encoder(
    model: Mapping[str, Any], traces: Traces, game: str | None, memory: int | None
) -> Encoder:
    observations, actions = model["observation_space"], model["action_space"]
    fitting = [name for name in _UNMARKED_GAMES if _action_count(name) == getattr(actions, "n", None)]
    game = game or next(iter(fitting), None)
    if game and memory is not None:
        return _encoder(game, memory)
    size = int(np.prod(observations.shape or 0))
    readings = _readings(_encoder(game, 0), size) if game else {}
    if 1 not in readings:
        raise InputError(
            f"the model's spaces, {brief(observations)} and {actions}, are those of no game here. "
            "If it learnt one, on observations that weren't stacked, say which with game= and memory="
        )
    plain = readings.pop(1)
    stacks = [encoder for encoder in readings.values() if traces.may_be_stack_of(encoder)]
    if any(map(traces.last_are_from, stacks)) and traces.are_from(plain) is False:
        raise InputError(_STACKED)
    # At the start of a match, stacked frames look just like an empty memory.
    if stacks and model["num_timesteps"] and not traces.sums_are_from(plain):
        raise InputError(
            f"its {size} inputs may be {plain.memory} rounds of memory or stacked frames, which can't be "
            f"played. If it didn't learn under VecFrameStack, give memory={plain.memory}"
        )
    return plain


def _readings(forgetful: Encoder, size: int) -> dict[int, Encoder]:
    """For each number of stacked frames, the encoder that would then give this many inputs."""
    per_round = replace(forgetful, memory=1).size - forgetful.size
    readings = {}
    for frames in range(1, size // forgetful.size + 1):
        memory = (size // frames - forgetful.size) // per_round if per_round else 0
        if (encoder := replace(forgetful, memory=memory)).size * frames == size:
            readings[frames] = encoder
    return readings
