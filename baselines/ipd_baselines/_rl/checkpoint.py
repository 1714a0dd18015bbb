"""Stable-Baselines3 models and their zip files.

A checkpoint from `train` is an ordinary SB3 zip. Its model has the agent's card as an attribute, which
survives SB3's own loading and saving. A standard network is also stored in it as plain arrays.
"""

import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ipd_baselines._rl.agent_file import (
    Card,
    agent_bytes,
    checked_archive,
    loading,
    read_agent,
    write_atomically,
)
from ipd_baselines._rl.network import DenseNetwork, Network
from ipd_baselines._rl.policy import TrainedPolicy
from ipd_env import Encoder, InputError
from ipd_env._games import GAMES
from ipd_env.support import brief, require_extra

CARD_ATTRIBUTE = "ipd_env_card"
_ARRAYS_MEMBER = "agent.npz"


def from_sb3(model: Any, name: str | None = None, *, deterministic: bool = True) -> TrainedPolicy:
    """A frozen copy of a model that learnt on this package's array observations, as a policy."""
    if not hasattr(model, "policy_class"):
        raise InputError(f"expected a Stable-Baselines3 model, not {brief(model)}")
    if model.get_vec_normalize_env() and model.get_vec_normalize_env().norm_obs:
        raise InputError("a model that learnt on normalised observations can't play: use norm_obs=False")
    network, card = _read_model(vars(model), model.policy.state_dict())
    return TrainedPolicy(network, card, name or type(model).__name__, deterministic)


def read_checkpoint(path: Path) -> tuple[Network, Card]:
    with loading(path), checked_archive(path) as archive:
        if _ARRAYS_MEMBER in archive.namelist():
            with checked_archive(io.BytesIO(archive.read(_ARRAYS_MEMBER))) as arrays:
                return read_agent(arrays)
        if "policy.pth" not in archive.namelist():
            raise InputError("it holds no Stable-Baselines3 model. Plain arrays are played with agent:PATH")
        loader = require_extra("stable_baselines3.common.save_util", "rl")
        # Unlike a model's own `load`, this serves any algorithm and leaves the global generators alone.
        attributes, weights, _ = loader.load_from_zip_file(path, device="cpu")
        return _read_model(attributes, weights["policy"])


def stored_card(path: Path) -> Card | None:
    """A checkpoint's card, read without running anything in it."""
    with loading(path), checked_archive(path) as archive:
        data = json.loads(archive.read("data")).get(CARD_ATTRIBUTE)
        return Card.from_dict(data) if data else None


def write_checkpoint(path: Path, model: Any, extra_members: Mapping[str, bytes]) -> None:
    buffer = io.BytesIO()
    model.save(buffer, exclude=["ep_info_buffer"])
    network, card = _read_model(vars(model), model.policy.state_dict())
    with zipfile.ZipFile(buffer, "a") as archive:
        if isinstance(network, DenseNetwork):
            archive.writestr(_ARRAYS_MEMBER, agent_bytes(network, card))
        for name, content in extra_members.items():
            archive.writestr(name, content)
    write_atomically(path, buffer.getvalue())


def _read_model(attributes: Mapping[str, Any], weights: Mapping[str, Any]) -> tuple[Network, Card]:
    require_extra("sb3_contrib", "rl")
    from ipd_baselines._rl.torch_network import network_of

    if CARD_ATTRIBUTE in attributes:
        card = Card.from_dict(attributes[CARD_ATTRIBUTE])
    else:
        card = Card(_encoder_for(attributes["observation_space"], attributes["action_space"]))
    return network_of(attributes, weights), card


def _encoder_for(observations: Any, actions: Any) -> Encoder:
    """The number of actions tells the game, and then the observation's size tells the memory."""
    for game in GAMES.values():
        if getattr(actions, "n", None) == len(game.actions) and observations.shape:
            spare = observations.shape[0] - Encoder(game.name, 0).size
            encoder = Encoder(game.name, max(0, spare // (2 * len(game.actions))))
            if encoder.space() == observations:
                return encoder
    raise InputError(f"the model's spaces, {brief(observations)} and {actions}, are those of no game here")
