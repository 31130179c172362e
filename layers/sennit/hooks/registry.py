"""Where an agent keeps its hooks' callbacks, by the type of event."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, Protocol, TypeVar

from sennit.hooks.events import HookEvent

E = TypeVar("E", bound=HookEvent)


class HookProvider(Protocol):
    """A hook: any object with a `register_hooks` method. Pass it as `Agent(hooks=[...])`."""

    def register_hooks(self, registry: "HookRegistry", **kwargs: Any) -> None:
        """Adds this hook's callbacks, with `registry.add_callback`."""


class HookRegistry:
    """The callbacks of an agent, by the type of event. It is `agent.hooks`."""

    def __init__(self, providers: Iterable[HookProvider] = ()) -> None:
        self._callbacks: dict[type, list[Callable[[Any], Any]]] = {}
        for provider in providers:
            self.add_hook(provider)

    def __copy__(self) -> "HookRegistry":
        twin = HookRegistry()
        twin._callbacks = {kind: list(callbacks) for kind, callbacks in self._callbacks.items()}
        return twin

    def add_hook(self, provider: HookProvider) -> None:
        """Adds all the callbacks of a hook."""
        if isinstance(provider, type) or not hasattr(provider, "register_hooks"):
            raise TypeError(f"{provider!r} is not a hook. Pass an object with a register_hooks method.")
        provider.register_hooks(self)

    def add_callback(self, event_type: type[E], callback: Callable[[E], Any]) -> None:
        """Has `callback` called with each event of this type. It may be a coroutine function."""
        if not (isinstance(event_type, type) and issubclass(event_type, HookEvent)):
            raise TypeError(f"{event_type!r} is not one of the event types in sennit.hooks.")
        self._callbacks.setdefault(event_type, []).append(callback)

    def fire(self, event: E, *then: "HookRegistry") -> E:
        """Runs this registry's callbacks and then those of the others; for an after-event, all in reverse."""
        callbacks = [call for registry in (self, *then) for call in registry._callbacks.get(type(event), ())]
        for callback in reversed(callbacks) if event.reverse else callbacks:
            if inspect.isawaitable(returned := callback(event)):
                from sennit.asynchronous import wait_for

                wait_for(returned)
        return event
