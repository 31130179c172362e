"""Keeps a built folder for as long as its inputs stay the same."""

import hashlib
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock

# Hidden files stay behind because that is where keys live (.env, .aws).
_left_behind = shutil.ignore_patterns("__pycache__", "*.pyc", ".*")


def copy_source(source: Path, destination: Path) -> None:
    """Copies a folder without its bytecode and hidden files."""
    shutil.copytree(source, destination, ignore=_left_behind, dirs_exist_ok=True)
    _normalise_modes(destination)  # A copy of a read-only folder could not be built on.


def cached(slot: Path, build: Callable[[Path], None], *, source: Path, inputs: list[str]) -> Path:
    """The folder that `build` fills from `source` and `inputs`. A slot holds the latest build only."""
    recipe = Path(__file__).parent
    digest = hashlib.sha256(repr([inputs, *_files(source), *_files(recipe)]).encode()).hexdigest()
    built = slot / digest
    slot.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{slot}.lock"):
        if not built.is_dir():
            if slot.exists():
                shutil.rmtree(slot)
            # A build that is cut short must not be taken for a whole one.
            unfinished = slot / "unfinished"
            unfinished.mkdir(parents=True)
            build(unfinished)
            _normalise_modes(unfinished)
            unfinished.rename(built)
    return built


def _normalise_modes(folder: Path) -> None:
    """A zip keeps modes, and Lambda reads it as another user. So no umask or checkout may decide them."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(_mode(path))


def _mode(path: Path) -> int:
    return 0o755 if path.is_dir() or path.stat().st_mode & stat.S_IXUSR else 0o644


def _files(folder: Path, prefix: str = "") -> Iterator[tuple[str, int, str]]:
    """Name, mode and hash of all that `copy_source` copies. Unlike `rglob`, both follow links."""
    names = {path.name for path in folder.iterdir()}
    for name in sorted(names - _left_behind(folder, list(names))):
        path = folder / name
        if path.is_dir():
            yield from _files(path, f"{prefix}{name}/")
        else:
            yield prefix + name, _mode(path), hashlib.sha256(path.read_bytes()).hexdigest()
