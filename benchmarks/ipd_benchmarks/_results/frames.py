"""A run's records as tidy DataFrames. Seat 0 is "a" and seat 1 is "b"."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ipd_benchmarks._records.info import ArmInfo
from ipd_benchmarks._records.moves import unpack_moves
from ipd_benchmarks._records.played import ENDINGS
from ipd_benchmarks._records.records import Records

_SEATS = tuple(enumerate("ab"))
CALL_PLACE = ("arm", "player", "player_a", "player_b", "repetition", "seat", "round", "phase", "attempt")
_REPLY_FIELDS = (
    *("reasoning", "finish_reason", "refused", "settings", "logprobs"),
    *("input_tokens", "output_tokens", "cached_tokens", "cost", "seconds"),
)
# Replies that earlier versions stored lack these.
_LATER_REPLY_FIELDS = {
    "answered_by": "model",
    "fingerprint": "fingerprint",
    "raw_finish_reason": "raw_finish_reason",
    "reasoning_tokens": "reasoning_tokens",
}


def _names(numbers: NDArray[Any], names: Iterable[str]) -> Any:
    return pd.Categorical.from_codes(numbers, pd.Index(list(names)), validate=False)


def _identity(records: Records, rows: Any) -> dict[str, Any]:
    return {
        "arm": _names(records.arm[rows], records.catalog.arms),
        **{f"player_{s}": _names(records.player[seat, rows], records.catalog.players) for seat, s in _SEATS},
        "repetition": records.repetition[rows],
    }


def matches_frame(records: Records) -> pd.DataFrame:
    fallbacks = np.zeros((2, len(records)), np.int32)
    for row, details in records.details.items():
        for (_, seat), decision in details.decisions.items():
            fallbacks[seat, row] += decision.fallback
    winner = np.where(records.outcome == 0, -1, np.where(records.outcome > 0, *records.player))
    columns = {
        **_identity(records, slice(None)),
        "rounds": records.rounds,
        **{f"score_{s}": records.scores[seat] for seat, s in _SEATS},
        **{f"raw_score_{s}": records.raw_scores[seat] for seat, s in _SEATS},
        "winner": _names(winner, records.catalog.players),
        **{f"fallbacks_{s}": fallbacks[seat] for seat, s in _SEATS},
        "seed": records.seed,
        "ended_by": _names(records.ended_by, [ending.value for ending in ENDINGS]),
    }
    # The frame shares the records' memory. Keeping a second frame on it makes pandas copy before any write.
    return pd.DataFrame(columns, copy=False)


def rounds_frame(records: Records, arms: Mapping[str, ArmInfo], rows: NDArray[np.intp]) -> pd.DataFrame:
    lengths = records.rounds[rows].astype(np.int64)
    starts = np.cumsum(lengths) - lengths
    match = np.repeat(rows, lengths)
    counts = np.array(
        [max(arms[name].rules.action_counts) if name in arms else 1 for name in records.catalog.arms]
    )
    executed, intended = unpack_moves(records.moves(rows), counts.astype(np.uint8)[records.arm[match]])
    fallback = np.zeros((2, len(match)), np.bool_)
    for position in np.flatnonzero(np.isin(rows, list(records.details))):
        for (round, seat), decision in records.details[rows[position]].decisions.items():
            fallback[seat, starts[position] + round] = decision.fallback
    columns = {
        "match": match,
        **_identity(records, match),
        "round": (np.arange(len(match)) - np.repeat(starts, lengths) + 1).astype(np.int32),
        **{f"action_{s}": executed[seat] for seat, s in _SEATS},
        **{f"intended_{s}": intended[seat] for seat, s in _SEATS},
        **{f"fallback_{s}": fallback[seat] for seat, s in _SEATS},
    }
    return pd.DataFrame(columns, copy=False)


def messages_frame(records: Records) -> pd.DataFrame:
    names = list(records.catalog.players)
    rows = [
        (row, said.round + 1, said.seat, names[records.player[said.seat, row]], said.text)
        for row, details in sorted(records.details.items())
        for said in details.messages
    ]
    return _text_frame(rows, ["match", "round", "seat", "player", "text"])


def decisions_frame(records: Records) -> pd.DataFrame:
    names = list(records.catalog.players)
    rows = [
        (
            *(row, round + 1, seat, names[records.player[seat, row]], int(made)),
            *(made.fallback, " ".join(made.problems), made.trust, made.reasoning, made.prediction),
        )
        for row, details in sorted(records.details.items())
        for (round, seat), made in details.decisions.items()
    ]
    columns = [
        "match",
        "round",
        "seat",
        "player",
        "intended",
        "fallback",
        "problems",
        "trust",
        "reasoning",
        "prediction",
    ]
    return _text_frame(rows, columns).astype({"trust": float, "prediction": "Int64"})


def calls_frame(records: Records, calls: Iterable[tuple[Any, ...]]) -> pd.DataFrame:
    rows = []
    for *place, _, request_json, reply_json in calls:
        request, reply = json.loads(request_json), json.loads(reply_json)
        if not reply.get("person"):
            details = map(reply.get, (*_REPLY_FIELDS, *_LATER_REPLY_FIELDS.values()))
            rows.append(
                (
                    *place,
                    request["model"],
                    request["messages"],
                    reply["text"],
                    *details,
                    request.get("settings"),
                    reply.get("used", True),
                )
            )
    frame = _text_frame(
        rows,
        [
            *CALL_PLACE,
            "model",
            "prompt",
            "reply",
            *_REPLY_FIELDS,
            *_LATER_REPLY_FIELDS,
            "settings_asked",
            "used",
        ],
    )
    frame = frame.astype({"cost": float, "reasoning_tokens": "Int64", "used": bool})
    frame["round"] += 1
    keys = ["arm", "player_a", "player_b", "repetition"]
    played = pd.MultiIndex.from_frame(pd.DataFrame(_identity(records, slice(None) if rows else slice(0))))
    found = pd.Series(played.get_indexer(pd.MultiIndex.from_frame(frame[keys])), dtype="Int64")
    frame.insert(0, "match", found.mask((found < 0) | ~frame["used"]))
    return frame


def _text_frame(rows: list[tuple[Any, ...]], columns: list[str]) -> pd.DataFrame:
    """Arrow-backed strings refuse the lone surrogates that a cut-off reply can hold."""
    with pd.option_context("mode.string_storage", "python"):
        return pd.DataFrame(rows, columns=columns)
