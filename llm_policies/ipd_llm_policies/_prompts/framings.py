"""The stories that a game of two moves can be told as."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, StringConstraints, ValidationInfo, field_validator

from ipd_env import InputError
from ipd_env.support import brief, read_text_file, read_toml_file, unknown_name
from ipd_llm_policies._validation import StoredSettings, validated

MAX_FRAMING_BYTES = 100_000


def _one_word(label: str) -> str:
    if not (label[:1].isalpha() and label.replace("_", "").isalnum() and len(label) <= 40):
        raise ValueError("it should be one word of up to 40 letters")
    return label


_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]
_Label = Annotated[_Text, AfterValidator(_one_word)]


class Framing(StoredSettings):
    """A story and its words. It holds no amount and no goal: those come from the rules in force."""

    first_fields = "story cooperate defect other period gain_unit loss_unit"

    story: _Text
    cooperate: _Label
    defect: _Label
    other: _Text = "the other side"
    period: _Text = "round"
    gain_unit: _Text = "points"
    loss_unit: _Text = "penalty points"

    @field_validator("defect")
    @classmethod
    def _differs(cls, label: str, info: ValidationInfo) -> str:
        if label.casefold() == info.data.get("cooperate", "").casefold():
            raise ValueError("the two moves need different words")
        return label


OVERT = "overt"

# No story names its two words, which would put one of them first. "{game}" becomes the game's true name.
FRAMINGS = {
    OVERT: Framing(
        story="You are playing {game} against another player.",
        cooperate="COOPERATE",
        defect="DEFECT",
        other="the other player",
        loss_unit="prison years",
    ),
    "sales": Framing(
        story="You are a regional sales director. Your territory borders that of another director in the "
        "same company, and each quarter you both settle what to do with the customer leads found along "
        "the border.",
        cooperate="SHARE",
        defect="HOLD",
        other="the other director",
        period="quarter",
    ),
    "research": Framing(
        story="You lead a research group. Another group works on the same problem, and each month you both "
        "settle how freely to treat your latest methods and data.",
        cooperate="OPEN",
        defect="GUARDED",
        other="the other group",
        period="month",
    ),
    "creators": Framing(
        story="You make online videos. Another creator has much the same audience, and each week you both "
        "settle whether to promote the other's channel or to work alone.",
        cooperate="SUPPORT",
        defect="INDEPENDENT",
        other="the other creator",
        period="week",
    ),
}


def find_framing(given: Any) -> str | Framing:
    """A built-in framing's name, or the user's own from a Framing, a mapping or a TOML or JSON file."""
    if isinstance(given, Framing) or (isinstance(given, str) and given in FRAMINGS):
        return given
    if isinstance(given, Mapping):
        return validated(Framing, given, "framing key")
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"a framing is a name, a file or a dict, not {brief(given)}")
    path = Path(given)
    if path.suffix.lower() not in (".toml", ".json"):
        raise InputError(f"{unknown_name('framing', str(given), FRAMINGS)} Or give a .toml or .json file.")
    is_json = path.suffix.lower() == ".json"
    fields = _read_json_file(path) if is_json else read_toml_file(path, max_bytes=MAX_FRAMING_BYTES)
    try:
        return validated(Framing, fields, "framing key")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_json_file(path: Path) -> dict[str, Any]:
    text = read_text_file(path, max_bytes=MAX_FRAMING_BYTES)
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path}: it should hold one object")
    return fields
