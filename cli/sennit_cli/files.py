"""Reads and writes a project's text files, each named by its path inside the project."""

from collections.abc import Mapping
from pathlib import Path

from sennit.errors import SennitError


def read_file(folder: Path, name: str) -> str:
    """The text of a file that must be there."""
    try:
        return (folder / name).read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise SennitError(f"There is no {folder / name}.") from None
    except UnicodeDecodeError:
        raise SennitError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def read_files(folder: Path, pattern: str) -> dict[str, str]:
    """The text of each file that matches a glob, in the order of their names."""
    names = sorted(path.relative_to(folder).as_posix() for path in folder.glob(pattern))
    return {name: read_file(folder, name) for name in names}


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    """Writes each file, with its folders. A script becomes executable."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
        if text.startswith("#!"):
            path.chmod(0o755)
