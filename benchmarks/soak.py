"""Thousands of runs on the local stack, with the operations and checks of `benchmarks/trial/`."""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.trial.checks import faults_in
from benchmarks.trial.sequence import play
from benchmarks.trial.world import LEASE_SECONDS, WAIT_SECONDS, WATCH_SECONDS, World, new_world

CALLERS, SESSIONS_EACH, CLIENTS = 5, 6, 8


def soak(runs: int, recoveries: int, seed: int, seconds: int) -> bool:
    """Returns whether there were that many runs and recoveries within the time, and no fault."""
    print(f"Seed {seed}. Lease {LEASE_SECONDS} s, watch {WATCH_SECONDS} s, first wait {WAIT_SECONDS} s.")
    with new_world(CALLERS, SESSIONS_EACH) as world:
        began, record = time.monotonic(), world.record

        def wants_more() -> bool:
            accepted, spent = (
                sum(bool(job.run_ids) for job in list(record.jobs.values())),
                time.monotonic() - began,
            )
            print(f"{accepted} runs after {spent:.0f} s", file=sys.stderr)
            return accepted < runs and spent < seconds and not record.surprises

        play(world, seed, CLIENTS, wants_more)
        print(f"{len(record.runs)} runs in {time.monotonic() - began:.0f} s")
    legs = Counter(leg["cause"] for run in record.runs for leg in run["legs"])
    _describe(world, legs)
    faults = faults_in(record)
    for name, found in faults.items():
        print(f"{name.replace('_', ' ')}: {len(found)}", *found[:10], sep="\n  ")
    return len(record.runs) >= runs and legs["recovery"] >= recoveries and not any(faults.values())


def _describe(world: World, legs: Counter[str]) -> None:
    record = world.record
    counts = {
        "runs by status": Counter(run["status"] for run in record.runs),
        "runs by agent": Counter(run["agent"] for run in record.runs),
        "legs by cause": legs,
        "mishaps": world.wire.struck,
    }
    for name, counted in counts.items():
        print(f"{name}: {dict(counted.most_common())}")
    print(f"tool effects: {sum(not effect.startswith('approved:') for effect in record.effects)}")
    print(f"sessions, each deleted in the end: {len(record.conversations)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"runs": 3000, "recoveries": 200, "seed": 1, "seconds": 5400}.items():
        parser.add_argument(f"--{option}", type=int, default=default, help=f"default: {default}")
    sys.exit(0 if soak(**vars(parser.parse_args())) else 1)
