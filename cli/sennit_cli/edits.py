"""Notices edits to a project while `sennit dev` runs, and takes them up."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.util import cache_from_source
from pathlib import Path

import click
from watchfiles import watch

from sennit.errors import SennitError
from sennit_cli.local import LocalStack
from sennit_cli.project import SETTINGS
from sennit_cli.terminal import one_line, printable


@contextmanager
def watching(project: Path, agents: Path | None) -> Iterator[Callable[[], set[Path]]]:
    """Gives a function that returns the code and settings files that have changed since its last call."""
    source = (project / "lambda_src").resolve()
    settings = {project / SETTINGS, project / ".env"}
    beside = {agents.parent} if agents else set()  # The agents' file can import its neighbours.

    def matters(path: Path) -> bool:
        is_code = path.suffix == ".py" and not path.name.startswith(".")
        return path in settings or (is_code and (path.is_relative_to(source) or path.parent in beside))

    # Folders, since editors replace a file to save it; and not all of the project, which holds its environment.
    folders = dict.fromkeys({project, *beside}, False) | {source: True}
    with ExitStack() as held:
        watchers = [
            held.enter_context(
                closing(
                    watch(folder, watch_filter=None, recursive=deep, rust_timeout=1, yield_on_timeout=True)
                )
            )
            for folder, deep in folders.items()
            if folder.is_dir()
        ]

        def changed() -> set[Path]:
            return set(filter(matters, (Path(path) for each in watchers for _, path in next(each))))

        changed()  # A watcher begins when it is first asked.
        yield changed


def take_up(changed: set[Path], stack: LocalStack) -> None:
    """Reloads changed code into the stack, and says which changes need a restart."""
    code = {path for path in changed if path.suffix == ".py"}
    for path in sorted(changed - code):
        click.echo(f"{path.name} changed. Restart `sennit dev` to take that up.")
    if not code:
        return
    for path in code:  # Python trusts its cache after an edit of the same size within the same second.
        Path(cache_from_source(str(path))).unlink(missing_ok=True)
    names = one_line(", ".join(sorted(path.name for path in code)))
    try:
        stack.reload()
    except SennitError as error:
        click.echo(printable(f"{error}\nMend it and save again."))
    else:
        click.echo(f"Reloaded after a change to {names}.")
