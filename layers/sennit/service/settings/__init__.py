"""`sennit.toml`, validated once into a typed model for the stack, the command and the functions."""

from sennit.service.settings.project import DEFAULT_STAGE, Limits, Settings, SettingsError, load_settings

__all__ = ["DEFAULT_STAGE", "Limits", "Settings", "SettingsError", "load_settings"]
