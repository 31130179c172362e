"""The functions' code: `lambda_src` and one stage's settings."""

from pathlib import Path

from sennit.service.layout import SETTINGS_FILE
from sennit.service.settings import Settings
from sennit_cdk.bundle.cache import cached, copy_source
from sennit_cdk.bundle.command import BuildError
from sennit_cdk.bundle.target import Target


def build_code(source: Path, settings: Settings, target: Target, cache: Path) -> Path:
    """Builds the folder of the functions' code, or finds it in `cache`."""
    if not source.is_dir():
        raise BuildError(f"There is no {source}. It holds the agents and the functions' entry points.")
    document = settings.model_dump_json()

    def build(folder: Path) -> None:
        copy_source(source, folder)
        (folder / SETTINGS_FILE).write_text(document, encoding="utf-8")
        target.compile(folder, mounted_at="/var/task")

    slot = cache / f"code-{settings.stage}-{target.key}"
    return cached(slot, build, source=source, inputs=[target.key, document])
