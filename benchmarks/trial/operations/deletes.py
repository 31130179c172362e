"""Deleting a session, whose id later starts use again."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from random import Random

from benchmarks.trial.caller import Session, Surprise, until
from benchmarks.trial.operations.starts import draw_job, send
from benchmarks.trial.operations.steering import cancel
from benchmarks.trial.record import Conversation, marks_in
from benchmarks.trial.world import World


def delete(world: World, chance: Random) -> None:
    session = chance.choice(world.sessions)
    with stilled(world, session) as conversation:
        session.caller.insist("DELETE", session.path, 204, 404)
        if conversation and not _note_if_gone(world, session, conversation):
            raise Surprise(f"run {conversation.runs[0]['id']} is there after its deletion")


def delete_during_a_start(world: World, chance: Random) -> None:
    """Either may win. The model holds the new run back, so that it cannot end and be deleted unseen."""
    session = chance.choice(world.sessions)
    with stilled(world, session) as conversation, ThreadPoolExecutor() as pool:
        job = draw_job(world, chance, session)
        world.model.held[job.mark] = held = threading.Event()
        try:
            start = pool.submit(send, session, job, "background")
            time.sleep(chance.uniform(0, 0.05))
            session.caller.insist("DELETE", session.path, 204, 404, 409)
            start.result()
        finally:
            job.is_sent = True
            held.set()
        if conversation:
            _note_if_gone(world, session, conversation)


@contextmanager
def stilled(world: World, session: Session) -> Iterator[Conversation | None]:
    """Cancels what is going on in a session, keeps other clients out of it, and gives what it holds."""

    def is_still() -> bool:
        is_alone = not session.starts
        for run_id in (going := session.going()):
            cancel(world, session, run_id)
        return is_alone and not going

    what = f"the runs of caller {session.caller.number}'s {session.id} to stop"
    with session.deleting:
        until(is_still, what)
        with session.steering:
            until(is_still, what)  # An answer may have come in between.
            yield session.read()


def _note_if_gone(world: World, session: Session, conversation: Conversation) -> bool:
    if "id" in session.run(conversation.runs[0]["id"]):
        return False
    world.record.conversations.append(conversation)
    world.deleted.update(name for run in conversation.runs for name in (run["id"], *marks_in(run["prompt"])))
    return True
