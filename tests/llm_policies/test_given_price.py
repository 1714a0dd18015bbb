"""`price=`: a model's prices, for servers and functions that send no bill."""

import pytest

from ipd_benchmarks import UnfinishedRunWarning, tournament
from ipd_env import InputError, make_players, make_policy
from ipd_llm_policies import LLMPolicy, Reply
from tests.llm_policies.servers import CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, FakeServer, Say
from tests.llm_policies.support import MemoryJournal, view_of

A_CALL = (INPUT_TOKENS * 2 + OUTPUT_TOKENS * 10) / 1e6


def cost_of_a_move(policy):
    policy.journal = MemoryJournal()
    policy.act(view_of())
    ((_, reply),) = policy.journal.calls.values()
    return reply.cost


@pytest.mark.parametrize(
    ("price", "cost"),
    [
        *((form, A_CALL) for form in ("[2, 10]", "(2,10)", "2/10", "$2.00/$10", "{output=10, input=2}")),
        ("{input: 2, output: 10, cached: 0.5}", A_CALL - CACHED_TOKENS * 1.5 / 1e6),
        ("0", 0),
    ],
)
def test_a_price_in_a_spec(price, cost):
    with FakeServer() as server:
        spec = f"{server.spec()}(price={price})"
        assert cost_of_a_move(make_policy(spec)) == pytest.approx(cost)
        assert list(make_players([spec])) == [server.spec()]


@pytest.mark.parametrize(
    ("price", "cause"),
    [
        (3, "input and output tokens"),
        (False, "input and output tokens"),
        ([1, 2, 3], "input and output tokens"),
        ([1, -2], "output can't be -2"),
        ([float("nan"), 2], "input can't be nan"),
        ({"input": 1}, "both input and output"),
        ({"input": 1, "ouput": 2}, "output"),
        ([2.5e-6, 1e-5], "for a million tokens.*write 2.5"),
    ],
)
def test_a_price_that_could_be_misread_is_refused(price, cause):
    with pytest.raises(InputError, match=cause):
        LLMPolicy("openai:gpt-4o", price=price)


@pytest.mark.parametrize(
    ("provider", "bill", "cost"),
    [("openai-chat", None, A_CALL), ("compatible", 0, A_CALL), ("openrouter", 7, 7)],
)
def test_a_given_price_replaces_the_list_price_but_not_a_bill(provider, bill, cost):
    with FakeServer(Say("DEFECT", usage={"cost": bill})) as server:
        assert cost_of_a_move(LLMPolicy(server.model(provider), price=[2, 10])) == pytest.approx(cost)


def test_uncounted_tokens_are_reckoned_from_the_text():
    policy = LLMPolicy(lambda messages: "COOPERATE", price=[0, 1e6])
    with pytest.warns(UserWarning, match="doesn't count its tokens"):
        assert cost_of_a_move(policy) == 3


def test_failed_attempts_are_priced_too():
    endings = iter(["error", "stop"])

    def model(messages):
        return Reply("DEFECT", finish_reason=next(endings), input_tokens=100, output_tokens=10)

    players = [LLMPolicy(model, price=[2, 10], backoff=0), "tit_for_tat"]
    assert tournament(players, repetitions=1, rounds=1).calls["cost"].tolist() == pytest.approx([A_CALL] * 2)


def test_adding_and_correcting_a_price_lets_a_run_resume_under_a_cost_limit(tmp_path):
    with FakeServer() as server:

        def run(options, **limit):
            players = [server.spec() + options, "tit_for_tat"]
            return tournament(players, repetitions=1, rounds=8, out=tmp_path / "run.db", **limit)

        with pytest.raises(InputError, match="price="):
            run("", max_cost=1)
        with pytest.warns(UnfinishedRunWarning):
            run("(price=[2, 10])", max_cost=2.5 * A_CALL)
        assert len(server.calls) == 1 + 3
        assert run("(price=[4, 20])", max_cost=1).complete
    assert len(server.calls) == 8
