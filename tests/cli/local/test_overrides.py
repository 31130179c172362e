from sennit.service.settings import Settings
from sennit_cli.local import LocalStack

GOOGLE = {"GOOGLE_MAPS_API_KEY": "a-key"}


def test_only_a_real_model_without_a_google_key_changes_to_open_meteo(tmp_path):
    def weather(**options):
        stack = LocalStack(tmp_path, settings=Settings(), **options)
        return stack.settings.weather, bool(stack.notice)

    assert weather(model="bedrock", secrets={}) == ("open-meteo", True)
    assert weather(model="bedrock", secrets=GOOGLE) == weather(secrets={}) == ("google", False)


def test_offline_reaches_no_real_weather_or_model(make_project):
    settings = Settings(weather="open-meteo", secrets=[], model="groq:x", extra_models=["ollama:y"])
    with LocalStack(make_project(), settings=settings) as stack:
        variables = stack.environment("worker")
        assert variables["SENNIT_WEATHER"] == "google"
        assert "GOOGLE_MAPS_API_KEY" in stack.settings.secrets
        assert variables["GROQ_BASE_URL"] == variables["OLLAMA_HOST"] == stack.bedrock.url
        assert variables["OPENAI_BASE_URL"] == stack.bedrock.url  # Though sennit.toml does not name it.
