"""Damages one file at a time. Each read must then be right, or fail and name the file."""

import os
import random
import shutil
from collections import Counter

from stress.target import Failed
from stress.world import TIMERS_SECONDS, open_world

TABLE = "lake/*/d.c.*"
KINDS = {
    "sorted table": "store/*.sst",
    "write-ahead log": "store/*.log",
    "manifest": "store/MANIFEST-*",
    "small file of the store": "store/[CFIOS][UODPY]*",
    "index run": "index/*/*.run",
    "segment": f"{TABLE}/**/part-*.parquet",
    "deletion vector": f"{TABLE}/deletion_vector_*",
    "commit": f"{TABLE}/_delta_log/*.json",
    "checkpoint": f"{TABLE}/_delta_log/*.checkpoint.parquet",
    "sink's commit": "files/exports/sink/_delta_log/*.json",
    "sink's data": "files/exports/sink/*.parquet",
    "copy's place": "copies/c/_checkpoint",
    "key": "*key",
    "certificate": "certificate*.pem",
}


def flip(path, dice):
    contents = bytearray(path.read_bytes())
    contents[dice.randrange(len(contents))] ^= 1 << dice.randrange(8)
    path.write_bytes(contents)


def truncate(path, dice):
    os.truncate(path, dice.randrange(path.stat().st_size))


def delete(path, _):
    path.unlink()


HARMS = (flip, truncate, delete)


def make_every_kind_of_file(world):
    target = world.target
    for turn in range(40):
        if turn == 1:  # A start moves what the write-ahead log has into sorted tables.
            target.kill()
            target.start()
            world.check()
        world.write()
        target.flush("d", "c")
        world.disk.orders.steady += TIMERS_SECONDS
        if turn > 1 and all(any(target.data.glob(pattern)) for pattern in KINDS.values()):
            break
    world.check(with_jobs=True)
    world.write()  # So that the jobs have work to do on the damaged files.
    target.kill()


def is_named(path, text):
    """A log's reader knows a missing commit by its version."""
    return path.name in text or (path.suffix == ".json" and f"version {int(path.stem)}" in text)


def outcome_of_reading(world, path):
    target = world.target
    target.log_path.unlink()
    errors = []
    try:
        target.start()
    except Failed as error:
        assert target.process.returncode == 1
        errors.append(error)
    else:
        for check in world.reader_checks() + world.followers.job_checks():
            try:
                check()
            except Failed as error:
                errors.append(error)
        target.kill()
    for error in errors:
        assert is_named(path, str(error)), error
    return "named" if errors else "harmless"


def run_damage(folder, seed, harms_for_each_kind=3):
    """Gives counts by kind of file and outcome."""
    dice, outcomes = random.Random(seed), Counter()
    with open_world(folder, seed) as world:
        make_every_kind_of_file(world)
        data, sound = world.target.data, folder / "sound"
        shutil.copytree(data, sound)
        for kind, pattern in KINDS.items():
            for harm in dice.sample(HARMS, harms_for_each_kind):
                shutil.rmtree(data)
                shutil.copytree(sound, data)
                files = [each for each in data.glob(pattern) if each.stat().st_size > 0]
                # Older files may only be history, which nothing reads.
                path = dice.choice(sorted(files, key=os.path.getmtime)[-5:])
                harm(path, dice)
                try:
                    outcomes[kind, outcome_of_reading(world, path)] += 1
                except Exception as error:
                    error.add_note(f"after the {harm.__name__} of {path}, with seed {seed}")
                    raise
    return outcomes
