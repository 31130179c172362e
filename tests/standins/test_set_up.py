from pathlib import Path

from sennit.service.settings import Settings
from sennit_cli.local import LocalStack

ROOT = Path(__file__).parents[2]
KEY = "GOOGLE_MAPS_API_KEY"


def test_only_a_real_model_without_a_google_key_changes_to_open_meteo():
    assert "Open-Meteo" in LocalStack(ROOT, model="bedrock", secrets={}).notice
    assert LocalStack(ROOT, model="bedrock", secrets={KEY: "a-key"}).notice is None
    assert LocalStack(ROOT, secrets={}).notice is None


def test_offline_reaches_no_real_weather_or_model():
    settings = Settings(env={"WEATHER_SOURCE": "open-meteo"}, model="groq:x", extra_models=["ollama:y"])
    with LocalStack(ROOT, settings=settings, secrets={}, workers=False) as stack:
        variables = stack.environment("api")
        assert (variables["WEATHER_SOURCE"], variables["GOOGLE_MAPS_ENDPOINT"]) == (
            "google",
            stack.google.url,
        )
        assert KEY in stack.settings.secrets
        assert variables["GROQ_BASE_URL"] == variables["OLLAMA_HOST"] == stack.bedrock.url
        assert variables["OPENAI_BASE_URL"] == stack.bedrock.url  # Though sennit.toml does not name it.
