"""The layer: the pinned packages, and the `sennit` package that this environment imports."""

import shutil
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from sennit.service.layout import STREAM_WRAPPER
from sennit_cdk.bundle.cache import cached, copy_source
from sennit_cdk.bundle.command import BuildError, run
from sennit_cdk.bundle.target import HOST, Target


def build_layer(pins: Path, target: Target, cache: Path) -> Path:
    """Builds the folder of a layer with Sennit and the packages in `pins`, or finds it in `cache`."""
    if not pins.is_file():
        raise BuildError(f"There is no {pins}. It pins the packages of the layer.")
    spec = find_spec("sennit")
    assert spec is not None
    package = Path(str(spec.origin)).parent

    def build(folder: Path) -> None:
        _install(pins, target, folder / "python")
        copy_source(package, folder / "python" / "sennit")
        (folder / STREAM_WRAPPER).chmod(0o755)  # An installer may have dropped the mode.
        # Some packages carry templates named *.py that are not Python. All else is still compiled.
        with suppress(BuildError):
            target.compile(folder, mounted_at="/opt")

    inputs = [target.key, pins.read_text(encoding="utf-8")]
    return cached(cache / f"{pins.stem}-{target.key}", build, source=package, inputs=inputs)


def _install(pins: Path, target: Target, folder: Path) -> None:
    command = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable]
    command += ["--target", str(folder), "--link-mode", "copy", "--require-hashes", "-r", str(pins)]
    # A package built from source here would be built for this machine, not for Lambda's.
    command += ["--only-binary", ":all:", "--python-version", target.python]
    if target.platform != HOST:
        command += ["--python-platform", target.platform]
    run(command, failure=f"{pins.name} cannot be installed for Python {target.python} on {target.platform}")
    # These scripts name this machine's Python.
    shutil.rmtree(folder / "bin", ignore_errors=True)
