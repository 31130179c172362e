"""The model of a trial. It makes each of a job's calls once, so a tool that runs twice is the service's doing."""

import re
import threading
import time

from benchmarks.trial.record import Job, Json, Record, marks_in
from sennit_cli.standins.bedrock import Failure, Reply, tool_use


class Model:
    """A script entry for the Bedrock stand-in that answers every request."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.outages: dict[int, tuple[float, Failure]] = {}
        """For a caller, until which `time.monotonic()` their requests fail, and how."""
        self.held: dict[str, threading.Event] = {}
        """The job with this mark gets no reply until the event is set."""

    def __call__(self, request: Json) -> Reply | Failure:
        self._record.model_requests.add(frozenset(marks_in(request)))
        job, cycle = self._place(request["messages"])
        until, failure = self.outages.get(job.caller, (0, None))
        if failure and time.monotonic() < until:
            return failure
        if held := self.held.get(job.mark):
            held.wait()
        role = request["system"][0]["text"].split()[0]
        if cycle == 0:
            return Reply(_calls(job, role))
        if role == "greeter":
            return Reply([tool_use("handoff_to_agent", {"agent_name": "clerk", "message": job.mark})])
        return Reply(f"{job.mark} is done, says the {role}.")  # The mark is first, so no delta splits it.

    def _place(self, messages: list[Json]) -> tuple[Job, int]:
        """The job of the latest prompt, and how many replies it has had."""
        for back, message in enumerate(reversed(messages)):
            if tasks := re.findall(r"Task (<\w+>)", " ".join(b.get("text", "") for b in message["content"])):
                return self._record.jobs[tasks[-1]], back // 2
        raise ValueError(f"The request has no prompt: {str(messages)[:1000]}")


def _calls(job: Job, role: str) -> list[Json]:
    inputs: list[tuple[str, Json]] = [(tool, {"effect": effect}) for tool, effect in job.calls(role)]
    if role == "clerk":
        inputs[0][1]["result_bytes"] = job.result_bytes
    if role == "manager":
        inputs.append(("clerk", {"input": f"Task {job.mark}"}))
    return [tool_use(*call) for call in inputs]
