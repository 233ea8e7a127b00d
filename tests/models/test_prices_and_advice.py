import pytest

from driftline.config import ModelConfig, parse_config
from driftline.models.advice import warnings
from driftline.models.prices import cost

GPT_4O = 0.0025 + 0.001  # 1,000 tokens in at $2.50 a million, and 100 out at $10


def at(url, model, **settings):
    return ModelConfig(base_url=url, model=model, **settings)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4o-2024-08-06", GPT_4O),
        ("openai/gpt-4o-2024-08-06", GPT_4O),
        ("claude-sonnet-4-5-20250929", 0.003 + 0.0015),
        ("our-own", None),
        ("", None),
        ("whisper-1", None),
        (at("https://api.openai.com/v1", "gpt-4o-2024-08-06"), GPT_4O),
        (at("http://gateway:4000/v1", "gpt-4o-2024-08-06"), GPT_4O),
        ("anthropic.claude-v2:1", 0.0104),
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.0045),
        (at("http://gateway:4000/v1", "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0"), 0.00495),
        (at("http://localhost:8000/v1", "mistral-7b"), None),
        (at("https://llm.example.com/v1", "gpt-oss-20b"), None),
        (at("https://api.openai.com/v1", "gpt-4o", price={"input": 1, "output": 2}), 0.0012),
        (at("http://localhost:8000/v1", "free", price={"input": 0, "output": 0}), 0),
    ],
)
def test_cost(model, expected):
    assert cost(model, 1000, 100) == pytest.approx(expected)


def test_a_deployment_is_priced_by_the_name_that_it_reports():
    deployment = at("https://x.openai.azure.com", "support-eu")
    assert cost(deployment, 1000, 100) is None
    assert cost(deployment, 1000, 100, reported="gpt-4o-2024-08-06") == pytest.approx(GPT_4O)


def test_cached_tokens_cost_less_and_unknown_counts_have_no_cost():
    assert cost("gpt-4o-2024-08-06", 1000, 100, cached_tokens=1000) == pytest.approx(0.00125 + 0.001)
    assert cost("gpt-4o-2024-08-06", None, 100) is None


def advice(judge, served="other", url="http://h/v1"):
    return warnings(
        parse_config(f"""
        models:
          j: {{base_url: "{url}", model: "{judge}"}}
          s: {{base_url: "http://h/v1", model: "{served}"}}
        benchmarks: {{b: {{served: s, evaluators: {{e: {{type: judge, model: j, rubric: Polite.}}}}}}}}
        """)
    )


@pytest.mark.parametrize(
    "name",
    ["gpt-4o", "o3", "openai/gpt-4.1-mini", "claude-sonnet-4-5", "mistral-large-latest", "llama3:latest"],
)
def test_a_floating_alias_is_named(name):
    (warning,) = advice(name)
    assert warning.startswith(f"models.j: '{name}' looks like an alias")


@pytest.mark.parametrize(
    "name",
    [
        "gpt-4o-2024-08-06",
        "gpt-4-0613",
        "claude-sonnet-4-5-20250929",
        "my-llama-v1",
        "gpt-oss-20b",
        "gpt-5.6-sol",
        "gpt-6-astra",
        "claude-sonnet-5",
    ],
)
def test_a_fixed_name_is_fine_and_so_is_a_served_alias(name):
    assert advice(name, served="gemini-flash-latest") == []


@pytest.mark.parametrize(
    ("name", "dated"), [("gpt-5.5", True), ("deepseek-chat", False), ("gpt-5.2-chat-latest", False)]
)
def test_a_dated_name_is_advised_only_where_there_is_one(name, dated):
    (warning,) = advice(name)
    assert ("dated" in warning) == dated


def test_a_name_without_a_tag_floats_on_ollama():
    url = "http://localhost:11434/v1"
    assert (len(advice("llama3", url=url)), len(advice("llama3:8b-q4_0", url=url))) == (1, 0)


@pytest.mark.parametrize(("served", "count"), [("gpt-4o-2024-08-06", 1), ("gpt-4o", 1), ("gpt-4o-mini", 0)])
def test_a_judge_that_is_the_served_model(served, count):
    assert ["also the served model" in w for w in advice("gpt-4o-2024-08-06", served)] == [True] * count


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("controls: [other]", ""),
        ("controls: [twin]", "'twin' is the served model"),
        ("evaluators: {liked: {type: feedback}}", "no evaluator can score its answers to anchors"),
    ],
)
def test_a_served_model_that_would_not_be_tested_as_meant_is_named(settings, said):
    models = ", ".join(
        f"{name}: {{base_url: 'http://h/v1', model: {model}}}"
        for name, model in {"s": "a", "twin": "a", "other": "b"}.items()
    )
    found = warnings(parse_config(f"models: {{{models}}}\nbenchmarks: {{b: {{served: s, {settings}}}}}"))
    assert [said in warning for warning in found] == [True] * bool(said)
