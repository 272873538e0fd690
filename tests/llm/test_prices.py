"""What a prompt costs with a cache, and which prices the list gives."""

from dataclasses import astuple, replace
from importlib.metadata import version

import pytest
from genai_prices import Usage, calc_price

from icl_bench.core import Prices, Reply
from icl_bench.llm.prices import Tokens, cost, describe_prices, listed_prices, steady_tokens, with_cached_prefix

OPENAI, AT_HOME = "https://api.openai.com/v1", "http://127.0.0.1:8000/v1"  # looked up, never called


def cost_with_cache(prices, prompt, prefix, completion):
    return cost(prices, with_cached_prefix(prices, Tokens(prompt, completion), prefix))


def test_a_prefix_below_the_minimum_is_not_cached():
    prices = Prices(2, 0.2, 0)

    assert 1000 * cost_with_cache(prices, 1400, 1400, 0) == pytest.approx(0.28)
    assert 1000 * cost_with_cache(prices, 700, 700, 0) == pytest.approx(1.40)
    assert 1000 * cost_with_cache(replace(prices, cache_minimum=512), 700, 700, 0) == pytest.approx(0.14)


def test_where_writes_have_a_fee_an_unmarked_prefix_is_never_read_back():
    prices = Prices(2, 0.2, 10, cache_write=2.5)

    assert 1e6 * cost_with_cache(prices, 1500, 1400, 1) == pytest.approx(3750 + 10)
    assert 1e6 * cost_with_cache(prices, 1500, 0, 1) == pytest.approx(3750 + 10)
    assert 1e6 * cost_with_cache(prices, 800, 700, 1) == pytest.approx(1600 + 10)


@pytest.mark.parametrize("url", [OPENAI, AT_HOME], ids=["at its maker", "through a gateway"])
def test_a_known_model_has_its_list_price_and_says_so(url):
    prices = listed_prices("gpt-4o-mini", url)

    assert describe_prices(prices) == (
        "$0.15 prompt, $0.075 cached and $0.6 reply per million tokens, "
        f"from genai-prices {version('genai-prices')} (OpenAI, gpt-4o-mini)"
    )
    assert astuple(prices)[:3] == (0.15, 0.075, 0.6)


@pytest.mark.parametrize("model", ["gpt-oss-20b", "deepseek-r1", "mistral", "llama3.2:3b", "gpt-of-my-own"])
def test_a_model_that_is_served_at_home_has_no_list_price(model):
    assert listed_prices(model, AT_HOME) is None


def test_the_host_decides_whose_price_it_is():
    assert "Groq" in listed_prices("llama-3.3-70b-versatile", "https://api.groq.com/openai/v1").source


def test_each_providers_cache_is_allowed_for():
    claude = listed_prices("claude-haiku-4-5", "https://api.anthropic.com/v1")
    gemini = listed_prices("gemini-2.5-pro", "https://generativelanguage.googleapis.com/v1beta/openai")

    assert (claude.cached, claude.cache_write) == (claude.prompt, None)
    assert gemini.cache_minimum == 2048


def test_a_price_that_is_higher_for_very_long_prompts_is_taken_for_short_ones():
    listed = calc_price(Usage(input_tokens=1000, output_tokens=10), "gemini-3.1-pro-preview").total_price

    assert cost(listed_prices("gemini-3.1-pro-preview", AT_HOME), Tokens(1000, 10)) == pytest.approx(float(listed))


def test_embeddings_have_a_price_for_the_prompt_alone():
    assert astuple(listed_prices("text-embedding-3-small", OPENAI))[:3] == (0.02, 0.02, 0)


def test_a_write_price_below_the_prompts_is_no_discount():
    prices = Prices(0.3, 0.03, 0, cache_write=0.0833, cache_minimum=2048)

    assert 1000 * cost_with_cache(prices, 3000, 0, 0) == pytest.approx(0.90)
    assert 1000 * cost(prices, Tokens(3000, 0, written=3000)) == pytest.approx(0.90)


def test_turns_between_prompts_do_not_count_against_a_prompts_cache():
    cold, warm = (Reply("", "stop", 300, cached, 2) for cached in (0, 280))

    assert steady_tokens([cold, warm, warm, warm] * 15).cached == pytest.approx(280)
