"""One history out of writes that nothing kept apart. It depends on which writes exist, not on their order."""

from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Commit:
    """One write, which names the write before it."""

    token: str
    parent: str
    revision: int
    count: int


@dataclass
class Commits:
    """All of a session's writes, and the line of them that counts."""

    by_token: dict[str, Commit] = field(default_factory=dict)
    withdrawn: set[str] = field(default_factory=set)
    """They stay stored, because another writer may already have built on one."""

    def standing(self) -> list[Commit]:
        return [commit for token, commit in self.by_token.items() if token not in self.withdrawn]

    def tip(self) -> Commit | None:
        return max(self.standing(), key=lambda commit: (commit.revision, commit.token), default=None)

    def line(self, commit: Commit | None) -> Iterator[Commit]:
        """The commit and its ancestors, newest first."""
        while commit:
            yield commit
            commit = self.by_token.get(commit.parent)

    def contested(self, commit: Commit) -> bool:
        return commit.parent in self.withdrawn or any(
            other.revision >= commit.revision and commit not in self.line(other) for other in self.standing()
        )
