"""`agent.messages` with a session. Its log only grows, so an edit of what it holds raises instead of being lost."""

from typing import Any, NoReturn

from sennit.errors import SennitError
from sennit.messages import Message


def _refuse(*arguments: Any, **keywords: Any) -> NoReturn:
    raise SennitError(
        "A session's history cannot be changed. To start afresh, delete the session or use another. "
        "For a list of your own, use copy.deepcopy(agent.messages)."
    )


class _StoredList(list[Any]):
    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class _StoredDict(dict[str, Any]):
    update = setdefault = pop = popitem = clear = _refuse
    __setitem__ = __delitem__ = __ior__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def stored_history(messages: list[Message], stored: int) -> list[Message]:
    """The first `stored` messages are read-only. A hook may still change a later one, which is then stored so."""
    return _StoredList([*map(_read_only, messages[:stored]), *messages[stored:]])


def _read_only(value: Any) -> Any:
    if isinstance(value, dict):
        return _StoredDict({key: _read_only(item) for key, item in value.items()})
    return _StoredList(map(_read_only, value)) if isinstance(value, list) else value
