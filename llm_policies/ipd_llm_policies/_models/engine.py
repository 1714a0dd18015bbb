"""Scoring and generating with a loaded transformers model."""

import copy
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from jinja2 import TemplateError

from ipd_llm_policies._calls import ChatMessage, Reply, Request, TransportError
from ipd_llm_policies._models.prefixes import PrefixCache, State

_SCORING_DEFAULTS = {"temperature": 1.0, "seed": 0}
_GENERATING_DEFAULTS = {**_SCORING_DEFAULTS, "top_p": 0.9, "max_tokens": 256}

Tokens = tuple[int, ...]


class Engine:
    def __init__(self, source: str, model: Any, tokenizer: Any) -> None:
        self._source = source
        self._tokenizer = tokenizer
        self._prefixes = PrefixCache(model)
        self._context = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 10**9
        stops = model.generation_config.eos_token_id
        self._stops = {tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])}
        controls = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self._controls = re.compile("|".join(map(re.escape, controls)) or "(?!)")

    def answer(self, request: Request) -> Reply:
        started = time.perf_counter()
        defaults = _SCORING_DEFAULTS if request.choices else _GENERATING_DEFAULTS
        settings = {name: request.settings.get(name, default) for name, default in defaults.items()}
        # A model that is scored has no room to think first.
        thinking = False if request.choices else request.settings.get("thinking")
        prompt = self._encode(self._prompt_text(request.messages, thinking))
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
                state, reused = self._prefixes.read(prompt + endings[0][:shared])
                reply = self._choose(
                    state, request.choices, [ending[shared:] for ending in endings], settings
                )
            else:
                state, reused = self._prefixes.read(prompt)
                reply = self._generate(state, settings, room=self._context - len(prompt))
        seconds = time.perf_counter() - started
        return replace(
            reply,
            settings=settings,
            input_tokens=len(prompt),
            cached_tokens=reused,
            cost=0.0,
            seconds=seconds,
        )

    def _prompt_text(self, messages: Sequence[ChatMessage], thinking: object) -> str:
        # Quoted text must not be able to end its turn and pose as the system.
        turns = [
            {"role": message.role, "content": self._controls.sub(_defuse, message.content)}
            for message in messages
        ]
        if not self._tokenizer.chat_template:
            text = "".join(f"{turn['content']}\n\n" for turn in turns)
            return f"{self._tokenizer.bos_token or ''}{text}Reply:\n"
        options = {"tokenize": False, "add_generation_prompt": True}
        if thinking is not None:
            options["enable_thinking"] = bool(thinking)
        try:
            return str(self._tokenizer.apply_chat_template(turns, **options))
        except TemplateError:  # some models have no system role
            system, first, *rest = turns
            merged = {"role": "user", "content": f"{system['content']}\n\n{first['content']}"}
            return str(self._tokenizer.apply_chat_template([merged, *rest], **options))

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
            after = self._prefixes.advance(copy.deepcopy(state.cache), run, keep=len(run))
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
                state = self._prefixes.advance(state.cache, written[-1:])
            token = _sample(state.logprobs[-1], settings["temperature"], settings["top_p"], generator)
            if token in self._stops:
                finish_reason = "stop"
                break
            written.append(token)
        # Special tokens stay, since some models mark their thinking with them.
        return Reply(self._tokenizer.decode(written), finish_reason=finish_reason, output_tokens=len(written))


def _defuse(control: re.Match[str]) -> str:
    return f"{control[0][0]} {control[0][1:]}"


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
