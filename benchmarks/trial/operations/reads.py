"""Reading while others write. Whatever a caller is shown goes into the record."""

from random import Random

from benchmarks.trial.caller import Surprise
from benchmarks.trial.world import World


def read_own(world: World, chance: Random) -> None:
    session = chance.choice(world.sessions)
    for path in ("/v1/runs?limit=5", "/v1/sessions", f"{session.path}/messages"):
        session.caller.send("GET", path, 200, 404)


def read_anothers(world: World, chance: Random) -> None:
    """A run's id is of no use to any other caller."""
    caller = chance.choice(world.callers)
    others = [job for job in list(world.record.jobs.values()) if job.caller != caller.number and job.run_ids]
    for run_id in others[-1].run_ids if others else ():
        for method, rest in (("GET", ""), ("GET", "/events"), ("POST", "/cancel")):
            if caller.insist(method, f"/v1/runs/{run_id}{rest}", 404).status != 404:
                raise Surprise(f"caller {caller.number} could follow run {run_id}")
