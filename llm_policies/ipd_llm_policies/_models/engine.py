"""Scoring and generating with a loaded transformers model."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch

from ipd_llm_policies._calls import Reply, Request, TransportError
from ipd_llm_policies._models.chat_template import ChatTemplate
from ipd_llm_policies._models.prefixes import State
from ipd_llm_policies._models.reading import checked_reader
from ipd_llm_policies._replies.thinking import split_thinking

_SCORING_DEFAULTS = {"temperature": 1.0, "seed": 0}
_GENERATING_DEFAULTS = {**_SCORING_DEFAULTS, "top_p": 0.9, "max_tokens": 256}
_SAMPLE_TEXT = " ".join(f"In round {n} you scored {n * n % 7}." for n in range(1, 25))

Tokens = tuple[int, ...]


class Engine:
    def __init__(self, source: str, model: Any, tokenizer: Any) -> None:
        self._source = source
        self._tokenizer = tokenizer
        self._template = ChatTemplate(source, tokenizer)
        self._context = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 10**9
        stops = model.generation_config.eos_token_id
        self._stops = {tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])}
        with torch.inference_mode():
            self._reader = checked_reader(model, self._encode(_SAMPLE_TEXT)[: self._context])

    def ignored(self, settings: Mapping[str, Any], scores: bool) -> list[str]:
        """Why each of these settings that would have no effect has none."""
        reasons = []
        if settings.get("extra_body"):
            reasons.append("extra_body, which is for servers")
        if scores and "top_p" in settings:
            reasons.append("top_p in its moves, which are scored unless scoring=false")
        if (thinking := settings.get("thinking")) is None:
            return reasons
        if not self._template.obeys(bool(thinking)):
            reasons.append("thinking, for which its chat template has no switch")
        elif scores and thinking:
            reasons.append("thinking in its moves, which are scored unless scoring=false")
        elif isinstance(thinking, str):
            reasons.append(f"the level in thinking={thinking}: its thinking is only on or off")
        return reasons

    def answer(self, request: Request) -> Reply:
        started = time.perf_counter()
        defaults = _SCORING_DEFAULTS if request.choices else _GENERATING_DEFAULTS
        settings = {name: request.settings.get(name, default) for name, default in defaults.items()}
        if request.choices:
            text, is_thinking = self._template.for_scoring(request.messages)
        else:
            asked = request.settings.get("thinking")
            thinking = None if asked is None else bool(asked)
            text, is_thinking = self._template.for_writing(request.messages, thinking)
            if thinking is not None and self._template.obeys(thinking):
                settings["thinking"] = thinking
        prompt = self._encode(text)
        endings = self._endings(request.choices or ())
        if len(prompt) + max(map(len, endings), default=1) > self._context:
            raise TransportError(
                f"a prompt of {len(prompt):,} tokens is too long for {self._source}, which reads "
                f"{self._context:,}: show fewer rounds with history="
            )
        with torch.inference_mode():
            if request.choices:
                # The start that all choices share tells none apart, so it is read as part of the prompt.
                shared = _shared_start(endings)
                state, reused = self._reader.read(prompt + endings[0][:shared])
                reply = self._choose(
                    state, request.choices, [ending[shared:] for ending in endings], settings
                )
            else:
                state, reused = self._reader.read(prompt)
                reply = self._generate(state, settings, room=self._context - len(prompt))
        if is_thinking and split_thinking(f"<think>{reply.text}").unfinished:
            # The opening tag is in the prompt, so nothing else would show that this is no answer.
            reply = replace(reply, text=f"<think>{reply.text}")
        seconds = time.perf_counter() - started
        return replace(
            reply,
            settings=settings,
            input_tokens=len(prompt),
            cached_tokens=reused,
            cost=0.0,
            seconds=seconds,
            model=self._source,
        )

    def _encode(self, text: str) -> Tokens:
        return tuple(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _endings(self, choices: Sequence[str]) -> list[Tokens]:
        """Each choice's tokens, less the closing ones that all share, unless those tell "1" from "10"."""
        whole = [(*self._encode(choice), self._tokenizer.eos_token_id) for choice in choices]
        closing = _shared_start([tokens[::-1] for tokens in whole]) if whole else 0
        endings = []
        for tokens in whole:
            overlap = max((_shared_start([tokens, other]) for other in whole if other != tokens), default=0)
            endings.append(tokens[: max(len(tokens) - closing, overlap + 1)])
        return endings

    def _choose(
        self, state: State, choices: Sequence[str], endings: list[Tokens], settings: Mapping[str, Any]
    ) -> Reply:
        scores = self._score(state, endings, 0)
        logprobs = [scores[ending] for ending in endings]
        generator = torch.Generator().manual_seed(settings["seed"])
        index = _sample(torch.tensor(logprobs), settings["temperature"], 1.0, generator)
        return Reply(
            choices[index],
            output_tokens=len(endings[index]),
            logprobs=dict(zip(choices, logprobs, strict=True)),
        )

    def _score(self, state: State, endings: Sequence[Tokens], depth: int) -> dict[Tokens, float]:
        """The log-probability of each ending from `depth` on. Endings that start alike share that work."""
        scores = {}
        for token in dict.fromkeys(ending[depth] for ending in endings):
            branch = [ending for ending in endings if ending[depth] == token]
            first = float(state.logprobs[-1, token])
            if len(branch[0]) == depth + 1:
                scores[branch[0]] = first
                continue
            run = branch[0][depth : _shared_start(branch)]
            after = self._reader.advance(state.copy(), run)
            shared = first + sum(float(after.logprobs[index, later]) for index, later in enumerate(run[1:]))
            for ending, rest in self._score(after, branch, depth + len(run)).items():
                scores[ending] = shared + rest
        return scores

    def _generate(self, state: State, settings: Mapping[str, Any], room: int) -> Reply:
        # transformers' own `generate` draws from the global generator.
        generator = torch.Generator().manual_seed(settings["seed"])
        written: list[int] = []
        finish_reason = "length"
        for _ in range(min(settings["max_tokens"], room)):
            if written:
                state = self._reader.advance(state, written[-1:])
            token = _sample(state.logprobs[-1], settings["temperature"], settings["top_p"], generator)
            if token in self._stops:
                finish_reason = "stop"
                break
            written.append(token)
        # Special tokens stay, since some models mark their thinking with them.
        return Reply(self._tokenizer.decode(written), finish_reason=finish_reason, output_tokens=len(written))


def _shared_start(sequences: Sequence[Tokens]) -> int:
    """How many tokens all start with, leaving each at least one."""
    length = 0
    while length < min(map(len, sequences)) - 1 and len({tokens[length] for tokens in sequences}) == 1:
        length += 1
    return length


def _sample(logprobs: torch.Tensor, temperature: float, top_p: float, generator: torch.Generator) -> int:
    if temperature == 0:
        return int(logprobs.argmax())
    weights, order = (logprobs.double() / temperature).softmax(-1).sort(descending=True, stable=True)
    weights[weights.cumsum(-1) - weights >= top_p] = 0
    return int(order[torch.multinomial(weights, 1, generator=generator)])
