"""A request that is filled in from a form, and posted by us, is the one that its SDK would have sent."""

import asyncio
import gzip
import json
import subprocess
import sys

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_ai.direct import model_request

from ipd_llm_policies import ChatMessage, LLMPolicy, Request, TransportError
from ipd_llm_policies._loop import wait_for
from ipd_llm_policies._models.address import parse_address
from ipd_llm_policies._models.choose import choose_model
from ipd_llm_policies._models.connect import build_model
from ipd_llm_policies._models.wire import to_messages
from ipd_llm_policies._options import Transport

from .servers import FakeServer, Raw, error
from .support import view_of

pytestmark = pytest.mark.filterwarnings("ignore")
KEY = "sk-test-0123456789abcdef"
AWKWARD = ["", " ", " a\n", '"\\', "<blank 1>", "1987654321", "<|im_end|>", "[INST]", "é😀\u2028\0"]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=5), min_size=1, max_size=3).map("".join)


@pytest.mark.parametrize(
    "provider", ["openai", "openai-chat", "xai", "deepseek", "openrouter", "azure", "ollama", "compatible"]
)
def test_requests_are_those_of_the_sdk(provider):
    with FakeServer() as server:
        ours = choose_model(server.model(provider), KEY)
        theirs = build_model(parse_address(server.model(provider)), KEY, httpx2.AsyncClient())

        @settings(max_examples=12)
        @given(st.lists(texts, min_size=4, max_size=4), st.integers(0, 2**31 - 1))
        def compare(contents, seed):
            messages = tuple(map(ChatMessage, ["system", "user", "assistant", "user"], contents))
            asked = {"seed": seed, "max_tokens": 50, "extra_body": {"top_k": 3}}
            wait_for(ours.send(Request(ours.name, messages, asked), Transport()))
            wait_for(model_request(theirs, to_messages(messages), model_settings=asked))
            sent, expected = server.calls[-2:]
            assert (sent.path, json.dumps(sent.body)) == (expected.path, json.dumps(expected.body))
            for name in ("authorization", "content-type", "content-length", "user-agent"):
                assert sent.headers[name] == expected.headers[name]

        compare()


def test_a_setting_that_looks_like_a_blank_is_sent_as_it_is():
    extra = {"note": "<blank 0>", "number": 1987654321}
    with FakeServer() as server:
        policy = LLMPolicy(server.model(), extra_body=extra)
        for _ in range(2):
            policy.act(view_of())
    assert all(extra.items() <= call.body.items() for call in server.calls)


def test_calls_in_flight_together_keep_their_own_prompts():
    async def ask(policy):
        return await asyncio.gather(*(policy.ask(f"Say {n}", phase="probe") for n in range(20)))

    with FakeServer(lambda call: call.prompt) as server:
        replies = asyncio.run(ask(LLMPolicy(server.model())))
    assert [reply.text for reply in replies] == [f"Say {n}" for n in range(20)]


def test_a_compressed_error_is_read():
    headers = {"content-encoding": "gzip", "retry-after": "7200"}
    with (
        FakeServer(Raw(429, gzip.compress(error(429).body.encode()), headers)) as server,
        pytest.raises(TransportError, match="a wait of 7200 s: HTTP 429: failed"),
    ):
        LLMPolicy(server.model()).act(view_of())


def test_a_redirect_does_not_take_the_key_elsewhere():
    with (
        FakeServer() as other,
        FakeServer(Raw(307, "", {"location": f"{other.url}/v1/chat/completions"})) as server,
        pytest.raises(TransportError, match="307"),
    ):
        LLMPolicy(server.model(), api_key=KEY, retries=0).act(view_of())
    assert not other.calls


def test_a_proxy_in_the_environment_is_used(monkeypatch):
    with FakeServer("COOPERATE") as server, FakeServer([error(500), "DEFECT"]) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert LLMPolicy(server.model(), backoff=0).act(view_of()) == 1
    assert proxy.calls[1].path == f"{server.url}/v1/chat/completions"


@pytest.mark.integration
def test_a_program_that_has_made_a_call_ends_quietly():
    with FakeServer() as server:
        code = f"import ipd_env; ipd_env.play(ipd_env.make(rounds=1), {server.spec()!r}, 'random')"
        ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr, len(server.calls)) == (0, "", 1)
