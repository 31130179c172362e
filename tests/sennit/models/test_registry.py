"""Providers by name: the built-in rows, and a user's own."""

import pytest

from sennit import Agent
from sennit.errors import ModelError, SennitError
from sennit.models import Model, OllamaModel, OpenAIModel, OpenAIResponsesModel, Stop, Text, register_provider
from sennit.models.gemini import GeminiModel
from sennit.models.llamacpp import LlamaCppModel
from sennit.models.mistral import MistralModel
from sennit.models.registry import BUILT_IN, PROVIDERS, load_model, url_variable_of
from sennit.service.settings import Settings
from sennit_cli.local.overrides import offline_endpoints, with_model


class Echo(Model):
    def stream(self, request):
        yield Text(f"{self.model_id}: {request.messages[-1]['content'][0]['text']}")
        yield Stop("end_turn")


@pytest.fixture(autouse=True)
def registry():
    yield
    for name in PROVIDERS.keys() - BUILT_IN.keys():
        del PROVIDERS[name]


def ask(model):
    return str(Agent(model, callback_handler=None)("Hi.")).strip()


@pytest.mark.parametrize("provider", ["gemini", "deepseek", "mistral", "openrouter"])
def test_a_row_uses_its_own_address_and_key(providers, monkeypatch, provider):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", f"{providers.url}/v1")
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", f"made-up-{provider}-1")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-openai-1")
    assert ask(f"{provider}:maker/model:free") == "Fine."
    assert providers.headers[0]["Authorization"] == f"Bearer made-up-{provider}-1"
    assert providers.requests[0]["model"] == "maker/model:free"
    assert Settings(model=f"{provider}:x").secrets == [f"{provider.upper()}_API_KEY"]


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("/", "/openai/v1/chat/completions"),
        ("?api-version=2024-10-21", "/openai/deployments/d/chat/completions?api-version=2024-10-21"),
        ("/openai/deployments/d/?api-version=1", "/openai/deployments/d/chat/completions?api-version=1"),
    ],
)
def test_azure(providers, monkeypatch, given, path):
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT")
    with pytest.raises(ModelError, match="Set AZURE_OPENAI_ENDPOINT"):
        ask("azure:d")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", providers.url + given)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "made-up-azure-1")
    assert ask("azure:d") == "Fine."
    assert (providers.paths, providers.headers[0]["api-key"]) == ([path], "made-up-azure-1")


def test_openai_means_the_responses_api_only_at_its_own_address(monkeypatch):
    assert type(load_model("openai:gpt-6")) is OpenAIModel
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert type(load_model("openai:gpt-6")) is OpenAIResponsesModel


def test_strands_classes_send_their_arguments(providers):
    url = f"{providers.url}/v1"
    ask(GeminiModel({"base_url": url}, model_id="g", params={"max_output_tokens": 7}))
    ask(
        MistralModel(
            "made-up-mistral-2",
            client_args={"server_url": providers.url},
            model_id="m",
            top_p=0.5,
            stream=False,
        )
    )
    ask(LlamaCppModel(providers.url, params={"top_k": 3}))
    ask(OllamaModel(model_id="o", keep_alive=0, stop_sequences=["END"]))
    gemini, mistral, llama, ollama = providers.requests
    assert (gemini["max_tokens"], mistral["top_p"], llama["top_k"]) == (7, 0.5, 3)
    assert mistral["stream"] is False
    assert (ollama["keep_alive"], ollama["options"]) == (0, {"stop": ["END"]})
    assert providers.headers[1]["Authorization"] == "Bearer made-up-mistral-2"
    with pytest.raises(ValueError, match="no top_k"):
        GeminiModel(model_id="g", params={"top_k": 40})


def test_ollama_sends_a_key_but_needs_none(providers, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "made-up-ollama-1")
    ask("ollama:qwen3")
    assert providers.headers[0]["Authorization"] == "Bearer made-up-ollama-1"
    assert Settings(model="ollama:qwen3").secrets == []


@pytest.mark.parametrize(
    ("name", "prefix"), [("gpt-4.1", "openai"), ("gemini-2.5-pro", "gemini"), ("llama3.1:8b", "ollama")]
)
def test_a_name_without_its_prefix_is_told_the_prefix(name, prefix):
    with pytest.raises(ValueError, match=f'"{prefix}:{name}"'):
        Agent(name)


def test_a_provider_of_ones_own_joins_in_code():
    with pytest.raises(ValueError, match="'echo:a' is not a model"):
        Agent("echo:a")
    register_provider("echo", Echo)
    assert ask("echo:a") == "a: Hi."
    with pytest.raises(ValueError, match="built-in"):
        register_provider("openai", Echo)


def test_a_provider_of_ones_own_joins_in_the_settings(providers, monkeypatch):
    own = {"own": {"base_url": f"{providers.url}/v1", "key": "OWN_KEY"}, "lost": {"model": "nowhere:Echo"}}
    settings = Settings.model_validate({"providers": own, "model": "own:a"})
    assert settings.secrets == ["OWN_KEY"]
    assert with_model(settings, "own:b").model == "own:b"
    settings.register_providers()
    monkeypatch.setenv("OWN_KEY", "made-up-own-1")
    assert ask("own:a") == "Fine."
    assert providers.headers[0]["Authorization"] == "Bearer made-up-own-1"
    with pytest.raises(ValueError, match="nowhere:Echo, which does not load"):
        Agent("lost:a")
    with pytest.raises(ValueError, match=r"\[providers.NAME\]"):
        Settings(model="own:a")  # That this process knows it does not help the functions.


def test_offline_no_provider_is_at_its_usual_address(monkeypatch):
    offline = "http://127.0.0.1:7"
    register_provider("own", base_url="https://models.example/v1")
    for name, value in offline_endpoints(Settings(), offline).items():
        monkeypatch.setenv(name, value)
    named = [load_model(f"{name}:x") for name in PROVIDERS if name != "bedrock"]
    usual = [row.base_url for row in PROVIDERS.values() if row.base_url.startswith("https")]
    in_code = [OpenAIModel({"base_url": url}, model_id="x") for url in usual]
    assert [model.base_url for model in named + in_code if not model.base_url.startswith(offline)] == []
    assert url_variable_of("azure") in offline_endpoints(Settings(), offline)


def test_naming_a_chains_first_model_keeps_the_chain_on_the_local_stack():
    settings = Settings(model=["ollama:a", "ollama:b"])

    assert [list(with_model(settings, name).chain) for name in ("ollama:a", "ollama:b")] == [
        ["ollama:a", "ollama:b"],
        ["ollama:b"],
    ]
    with pytest.raises(SennitError, match="takes one model"):
        with_model(settings, "ollama:a,ollama:b")
