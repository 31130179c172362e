"""Runs an agent under a lease until it ends, is interrupted, or has to be handed on."""

import time
from contextlib import closing
from dataclasses import asdict
from typing import Any

from sennit.agent.base import Executor
from sennit.agent.metrics import Metrics
from sennit.errors import MissingAgentError, SessionError
from sennit.interrupt import OutOfTime
from sennit.messages import Event, Message, from_json, text_of, to_json
from sennit.redaction import redact_value
from sennit.service.agents import catalog
from sennit.service.agents.environment import stage_host
from sennit.service.runs.ending import spent, stored_turn
from sennit.service.runs.events import agui
from sennit.service.runs.events.writer import EventWriter, Listener
from sennit.service.runs.failures import is_limit, limit_reached, raised
from sennit.service.runs.lease import Lease, LeasedSession, LeaseLost
from sennit.service.telemetry.logs import log_exception, logger
from sennit.service.telemetry.run_telemetry import RunTelemetry

_RESERVE_SECONDS = 10
"""Of a function's time, for storing the run and handing it on."""


def execute(lease: Lease, seconds_left: float, listener: Listener | None = None) -> bool:
    """Returns whether the process is fit for another caller: not while a tool that timed out is still running.

    If the store fails, the run is left as a crash would leave it, and its watch has it taken up again.
    """
    run = lease.run
    with RunTelemetry(run) as telemetry:
        host = stage_host(
            lease.meter,
            telemetry,
            turn_id=run.id,
            deadline=time.monotonic() + seconds_left - min(_RESERVE_SECONDS, seconds_left / 5),
            cancelled=lease.cancelled,
        )
        try:
            with lease.renewed(), EventWriter(lease, listener) as events, host.active():
                host.answers = run.value(run.answers)
                outcome = _Leg(lease, events).work()
            if outcome:
                status, result = outcome
                first_message = result.pop("first_message", None)
                telemetry.ended(
                    lease.finish(status, result, events.rest(), first_message=first_message), result
                )
            else:
                logger.info("run handed on")
                lease.hand_on(events.rest())
        except LeaseLost:
            logger.warning("lease lost")
        except Exception as error:
            log_exception("run left for recovery", error)
    return not any(thread.is_alive() for thread in host.strays)


class _Leg:
    """The part of a run that one process does."""

    def __init__(self, lease: Lease, events: EventWriter) -> None:
        self._lease = lease
        self._run = lease.run
        self._emit = events.emit
        self._translator = agui.Translator(lease.run, events.emit, self._history)
        self._prompt: Message = {"role": "user", "content": lease.run.value(lease.run.input)}
        self._executor: Executor[Any] | None = None
        self._unfinished: list[str] = []
        """The text of the reply that the model is writing."""

    def work(self) -> tuple[str, dict[str, Any]] | None:
        """The run's status and result; None if it has to be handed on."""
        self._emit(agui.started(self._run))
        try:
            result = self._stream()
        except OutOfTime:
            return None
        except SessionError:
            raise
        except Exception as error:
            log_exception("run failed", error)
            status, fields = self._still_waiting(error) or ("failed", raised(error))
        else:
            status = {"interrupt": "interrupted", "cancelled": "cancelled"}.get(
                result.stop_reason, "completed"
            )
            output = {"text": str(result), "structured": result.structured_json()}
            fields = {
                "stop_reason": result.stop_reason,
                "interrupts": [asdict(interrupt) for interrupt in result.interrupts],
            }
            if is_limit(result.stop_reason):
                status, fields = "failed", limit_reached(result.stop_reason)
                output["text"] = (
                    "".join(self._unfinished).strip() or output["text"] or self._text_so_far(result)
                )
            fields["output"] = redact_value(output)
        self._translator.retract()
        return status, fields | self._spent()

    def _still_waiting(self, error: Exception) -> tuple[str, dict[str, Any]] | None:
        """A deploy took an agent away after the answer was accepted. The run asks again, so a rollback saves it."""
        turn = isinstance(error, MissingAgentError) and stored_turn(self._run, self._lease.session)
        if turn and turn[0].interrupts:
            return "interrupted", {"stop_reason": "interrupt", "interrupts": turn[0].interrupts}
        return None

    def _text_so_far(self, result: Any) -> str:
        """The last words that the run wrote, in any process."""
        assert self._executor
        journal = self._executor.journal
        assert journal.progress
        replies = [each for each in journal.since(journal.progress.start) if each["role"] == "assistant"]
        texts = [*map(text_of, replies), *map(str, getattr(result, "execution_order", ()))]
        return next(filter(None, reversed(texts)), "")

    def _stream(self) -> Any:
        self._executor = catalog.build(self._run.agent)
        self._executor.session_manager = LeasedSession(self._lease)
        if self._run.epoch > 1:
            self._emit(self._history())
        with closing(self._executor.stream(from_json(self._prompt)["content"])) as stream:
            for event in stream:
                self._translator.feed(event)
                if "data" in event:
                    self._unfinished.append(event["data"])
                elif "restart" in event or "message" in event.get("event", event):
                    self._unfinished.clear()
        return event["result"]

    def _history(self) -> Event:
        assert self._executor
        messages, journal = [to_json(message) for message in self._executor.messages], self._executor.journal
        if not (
            journal.progress
            and journal.progress.id == self._run.id
            and journal.count > journal.progress.start
        ):
            messages.append(self._prompt)  # It is not stored until the model has replied to it.
        return agui.snapshot(messages, journal.offset)

    def _spent(self) -> dict[str, Any]:
        journal = self._executor and self._executor.journal
        if not (journal and journal.progress and journal.progress.id == self._run.id):
            return spent(self._run, self._lease.session)
        metrics = Metrics(journal.ledger.spans, journal.ledger.seconds)
        start = None if journal.progress.prompt else journal.progress.start
        return {"usage": metrics.accumulated_usage, "metrics": metrics.get_summary(), "first_message": start}
