"""The long run: `make stress`."""

import argparse
import random
import shutil
import sqlite3  # noqa: F401 (See conftest.py.)
import tempfile
import time
from collections import Counter
from pathlib import Path

from stress.damage import run_damage
from stress.world import run_cycles

CYCLES_FOR_EACH_SEED = 25

parser = argparse.ArgumentParser("make stress ARGS=")
parser.add_argument("--cycles", type=int, default=1000, help="25 for each seed (default: 1000)")
parser.add_argument("--damage", type=int, default=3, help="seeds that damage files (default: 3)")
parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="the first seed")
parser.add_argument("--never-sync", metavar="TEXT", help="ignore syncs of paths that hold this")
options = parser.parse_args()


def attempt(run, seed, replay, *arguments):
    folder = Path(tempfile.mkdtemp(prefix="parallax-stress-"))
    try:
        counts = run(folder, seed, *arguments)
    except Exception as error:
        error.add_note(f"The files and the server's log are in {folder}.")
        error.add_note(f"To replay: make stress ARGS='--seed {seed} {replay}'")
        raise
    shutil.rmtree(folder)
    return counts


began, totals = time.monotonic(), Counter()
for seed, done in enumerate(range(0, options.cycles, CYCLES_FOR_EACH_SEED), options.seed):
    cycles = min(CYCLES_FOR_EACH_SEED, options.cycles - done)
    totals += attempt(run_cycles, seed, f"--cycles {cycles} --damage 0", cycles, options.never_sync)
    print(f"seed {seed}: {done + cycles} cycles in {time.monotonic() - began:.0f} s", flush=True)
for name, count in sorted(totals.items()):
    print(f"{count:8} {name}")

outcomes = Counter()
for seed in range(options.seed, options.seed + options.damage):
    outcomes += attempt(run_damage, seed, "--cycles 0 --damage 1")
for (kind, outcome), count in sorted(outcomes.items()):
    print(f"{count:8} {outcome}: {kind}")
