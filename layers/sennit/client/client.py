"""Calls to Sennit's HTTP API."""

import re
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, Self

from requests import Response

from sennit.blocks import check_block
from sennit.client.bearer import Bearer
from sennit.client.run_stream import RunStream, run_path
from sennit.client.transport import (
    PAUSES,
    ApiError,
    Document,
    SignIn,
    Transport,
    checked_host,
    is_loopback,
    segment,
)
from sennit.errors import SennitError
from sennit.messages import Block, from_json, to_json
from sennit.statuses import LIVE

Prompt = str | Sequence[Block]
IfBusy = Literal["queue", "reject"]

POLL_SECONDS = 0.5


class Client:
    """A client of a Sennit service's HTTP API. It starts and follows runs, and reads sessions.

    A call that fails for a passing reason is repeated after each of `pauses`, in seconds, and still takes effect once.

    `key` is a call's Idempotency-Key. Give your own if you may repeat the call yourself.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | Callable[[], str] | None = None,
        user: str | None = None,
        region: str | None = None,
        boto_session: Any = None,
        headers: Mapping[str, str] | None = None,
        pauses: Sequence[float] = PAUSES,
    ) -> None:
        """Without a `token`, requests are signed with AWS credentials: on loopback only if `region` is given."""
        host = checked_host(url)
        sign_in: SignIn | None = None
        if token is not None:
            sign_in = Bearer(token)
        elif region or not is_loopback(host):
            from sennit.client.sigv4 import SigV4

            sign_in = SigV4(host, region, boto_session)
        if user is not None and not re.fullmatch(r"[!-~]+", user):
            raise SennitError(f"A user is named with visible ASCII characters, not {user!r}.")
        on_behalf = {} if user is None else {"Sennit-User": user}
        self._transport = Transport(url, {**(headers or {}), **on_behalf}, pauses, sign_in)

    @classmethod
    def for_stack(
        cls, name: str, *, region: str | None = None, boto_session: Any = None, **options: Any
    ) -> Self:
        """A client of a deployed stack, such as "sennit-prod". `options` are the constructor's."""
        from sennit.client.account import Stack
        from sennit.credentials import default_session

        session = boto_session or default_session()
        stack = Stack(name, session, region)
        return cls(stack.output("ApiUrl"), region=stack.region, boto_session=session, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes its connections. A `with` block does this for you."""
        self._transport.http.close()

    def run(
        self,
        prompt: Prompt,
        *,
        agent: str | None = None,
        session_id: str | None = None,
        background: bool = False,
        if_busy: IfBusy | None = None,
        key: str | None = None,
    ) -> Document:
        """Starts a run. Returns it once it has ended, well or not, or is interrupted; or at once, in `background`."""
        request = _once(
            key,
            input=_input(prompt),
            agent=agent,
            session_id=session_id,
            if_busy=if_busy,
            background=background,
        )
        return self._submit("/v1/runs", request, background)

    def stream(
        self,
        prompt: Prompt,
        *,
        agent: str | None = None,
        session_id: str | None = None,
        if_busy: IfBusy | None = None,
        key: str | None = None,
    ) -> RunStream:
        """The events of a run that starts when you first iterate."""
        return RunStream(
            self._transport,
            start=_once(key, input=_input(prompt), agent=agent, session_id=session_id, if_busy=if_busy),
        )

    def events(self, run_id: str) -> RunStream:
        """The events of a run that has been started, from its first."""
        return RunStream(self._transport, run_id=run_id)

    def resume(
        self, run_id: str, answers: Mapping[str, Any], *, background: bool = False, key: str | None = None
    ) -> Document:
        """Answers interrupts, by their ids. Returns as `run` does."""
        responses = [{"interrupt_id": name, "response": answer} for name, answer in answers.items()]
        request = _once(key, responses=responses, background=background)
        return self._submit(f"{run_path(run_id)}/resume", request, background)

    def cancel(self, run_id: str) -> Document:
        """Asks a run to stop, and returns it. It may still be running, until a tool under way has finished."""
        return self._transport.call("POST", f"{run_path(run_id)}/cancel")

    def get_run(self, run_id: str) -> Document:
        """A run as it is now."""
        return self._transport.call("GET", run_path(run_id))

    def wait(self, run: Document) -> Document:
        """Waits until a run has ended or is interrupted, and returns it."""
        while run["status"] in LIVE:
            time.sleep(POLL_SECONDS)
            run = self.get_run(run["id"])
        return run

    def agents(self) -> list[Document]:
        """The agents that the service offers."""
        return list(self._transport.call("GET", "/v1/agents")["items"])

    def usage(self) -> Document:
        """Who the API takes you for, and how much of your budget you have used."""
        return self._transport.call("GET", "/v1/usage")

    def runs(self, *, session_id: str | None = None, caller: str | None = None) -> Iterator[Document]:
        """Your runs, newest first. Only operators may name another `caller`, or "*" for everybody."""
        return self._items("/v1/runs", session_id=session_id, caller=caller)

    def sessions(self, *, caller: str | None = None) -> Iterator[Document]:
        """Your sessions, the most recently used first."""
        return self._items("/v1/sessions", caller=caller)

    def get_session(self, session_id: str, *, caller: str | None = None) -> Document:
        """A session's details, without its messages."""
        return self._transport.call("GET", _session_path(session_id), query={"caller": caller})

    def messages(self, session_id: str, *, start: int = 0, caller: str | None = None) -> Iterator[Document]:
        """A session's Converse messages from index `start` on, oldest first, with bytes as bytes."""
        return map(
            from_json, self._items(f"{_session_path(session_id)}/messages", start=start, caller=caller)
        )

    def delete_session(self, session_id: str, *, caller: str | None = None) -> None:
        """Deletes a session with its messages and runs, for good."""
        self._transport.send("DELETE", _session_path(session_id), query={"caller": caller})

    def relay(
        self,
        method: str,
        path: str,
        query: Sequence[tuple[str, str]],
        headers: Mapping[str, str],
        body: bytes,
    ) -> Response:
        """For proxies: sends a request once, signed in, and returns the reply with its body unread.

        Only a redirect, a 401 and a 403 raise ApiError. A failure to connect raises what `requests` does.
        """
        return self._transport.relay(method, path, query, headers, body)

    def _items(self, path: str, **query: Any) -> Iterator[Document]:
        while True:
            page = self._transport.call("GET", path, query=query)
            yield from page["items"]
            if not page.get("next"):
                return
            query |= {"cursor": page["next"], "start": None}

    def _submit(self, path: str, request: dict[str, Any], background: bool) -> Document:
        try:
            run = self._transport.call("POST", path, **request)
        except ApiError as error:
            if error.status not in (429, 502) or "run_id" not in error.problem:
                raise
            run = self.get_run(error.problem["run_id"])
        return run if background else self.wait(run)


def _session_path(session_id: str) -> str:
    return f"/v1/sessions/{segment(session_id)}"


def _input(prompt: Prompt) -> Any:
    if isinstance(prompt, str):
        return prompt
    for block in prompt:
        check_block(block, ("text", "image", "document"))
    return to_json({"content": prompt})["content"]


def _once(key: str | None, **body: Any) -> dict[str, Any]:
    return {
        "json": {name: value for name, value in body.items() if value is not None},
        "headers": {"Idempotency-Key": key or uuid.uuid4().hex},
    }
