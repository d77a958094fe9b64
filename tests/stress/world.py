"""One data folder, with its writers and followers, taken through cycles that end in a crash."""

import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from job_harness import Endpoint

from stress import writers
from stress.followers import PATIENCE_SECONDS, Followers
from stress.target import Failed, Refused, Target

BALLAST = 600  # With fewer documents, a query would rather scan than use the index.
TIMERS_SECONDS = 11  # After this long, the lake and the indexes write their files.


@contextmanager
def open_world(folder, seed, never_synced=None):
    target, source = Target(folder, never_synced), Target(folder / "source")
    with Endpoint() as endpoint:
        try:
            yield World(target.start(), source.start(), endpoint, seed)
        finally:
            source.kill()
            target.kill()


class World:
    """The seed decides the writes and the faults. Only the order of threads is left to chance."""

    def __init__(self, target, source, endpoint, seed):
        self.target, self.source, self.disk, self.seed = target, source, target.disk, seed
        self.turn = 0
        self.calls_in_a_turn = 500
        self.events = Counter()
        assert target.cosmos("POST", "/dbs", {"id": "d"}).status == 201
        unique = {"uniqueKeys": [{"paths": ["/v"]}]}
        target.create("c", analyticalStorageTtl=-1, uniqueKeyPolicy=unique)
        target.call("POST", "/colls/c/sprocs", {"id": "s", "body": writers.PROCEDURE})
        target.load("d", "c", [{"id": str(n), "pk": n, "v": 0} for n in range(BALLAST)])
        owners = [writers.Documents(target, f"{seed}{key}", key) for key in "ab"]
        others = (writers.Expiring, writers.Collection, writers.KustoRows)
        self.writers = owners + [kind(target, seed) for kind in others]
        self.definitions = writers.Definitions(target, seed)
        self.writers += [self.definitions, writers.Purging(target, seed, "p")]
        self.upkeep = writers.Upkeep(target, seed)
        self.remote = writers.Plain(source, f"{seed}remote", "linked")
        self.followers = Followers(target, owners, self.remote, endpoint)
        self.followers.catch_up("flow")
        self.followers.catch_up(
            "link", lambda job: job.get("progress", {}).get("phase") == "following"
        )

    def tally(self):
        return sum((writer.counts for writer in self.writers), self.events)

    def write(self):
        """A turn of each writer, all at once. One that is in doubt waits for the next check."""
        self.turn += 1
        with ThreadPoolExecutor(len(self.writers) + 2) as pool:
            self.upkeep.doubts = []
            turns = [
                pool.submit(writer.write, 10 if n < 2 else 4, self.turn)
                for n, writer in enumerate([*self.writers, self.upkeep, self.remote])
                if not writer.doubts
            ]
        for turn in turns:
            turn.result()

    def reader_checks(self):
        return [writer.check for writer in self.writers] + self.followers.reader_checks()

    def check(self, with_jobs=False):
        checks = self.reader_checks()
        if with_jobs:
            checks += [*self.followers.job_checks(), self.followers.check_outside_reader]
        for check in checks:
            check()

    def await_recovery(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with suppress(Refused):
                return self.target.admin("POST", "/api/import/d/probe?overwrite=true", {"id": "1"})
            assert time.monotonic() < deadline, "the server has not recovered"
            time.sleep(0.02)

    def fill_disk(self, dice):
        self.disk.fill_after(dice.choice([0, dice.randrange(3000), dice.randrange(60_000)]))
        self.write()
        self.disk.fill_after(0)
        self.write()
        self.check()

    def fail_calls(self, dice):
        self.disk.fail_after(
            dice.randrange(self.calls_in_a_turn), dice.choice([1, 1, 3, 30, 10**9])
        )
        self.write()

    def cycle(self, number):
        dice = random.Random(f"{self.seed} {number}")
        if dice.random() < 0.3:
            self.events["clock moves"] += 1
            seconds = dice.randrange(-1000, 1500)
            self.target.move_clock(seconds)
            self.source.move_clock(seconds)  # Or it would refuse the link's signatures.
        if dice.random() < 0.3:
            self.disk.orders.steady += TIMERS_SECONDS

        fault = dice.choice([None, None, self.fill_disk, self.fail_calls])
        if fault:
            self.events["full disks" if fault == self.fill_disk else "failing disks"] += 1
            fault(dice)
        if fault and dice.random() < 0.7:
            self.events["recoveries with no restart"] += 1
            self.disk.heal()
            self.await_recovery()
            self.check()

        if not fault and dice.random() < 0.2:
            self.stop_while_writing(dice)

        calls_before = self.disk.orders.calls
        self.disk.kill_after(dice.randrange(1, self.calls_in_a_turn))
        self.write()
        if self.target.process.poll() is None and not fault:
            self.calls_in_a_turn = max(500, self.disk.orders.calls - calls_before)
        self.crash(dice)
        if dice.random() < 0.15:
            self.crash_while_starting(dice)
        self.target.start()
        self.check(with_jobs=number % 5 == 4)
        self.definitions.check_no_file_is_left()

    def stop_while_writing(self, dice):
        self.events["clean stops"] += 1
        stop_at = self.disk.orders.calls + dice.randrange(self.calls_in_a_turn)
        with ThreadPoolExecutor(1) as pool:
            turn = pool.submit(self.write)
            while self.disk.orders.calls < stop_at and not turn.done():
                time.sleep(0.001)
            self.target.stop()
        turn.result()
        self.target.kill()
        self.disk.cut_power(dice)
        self.target.start()
        self.check()

    def crash(self, dice):
        self.events["crashes"] += 1
        self.target.kill()
        self.disk.heal()
        if dice.random() < 0.75:
            self.events["power cuts"] += 1
            self.disk.cut_power(dice)

    def crash_while_starting(self, dice):
        calls = dice.randrange(1, 300)
        self.disk.kill_after(calls) if dice.random() < 0.5 else self.disk.fail_after(calls, 1)
        with suppress(Failed):
            self.target.start()
        assert self.target.process.poll() in (None, 1, -signal.SIGKILL)
        self.crash(dice)


def run_cycles(folder, seed, cycles, never_synced=None):
    """Gives counts of what happened."""
    with open_world(folder, seed, never_synced) as world:
        for number in range(cycles):
            try:
                world.cycle(number)
            except Exception as error:
                error.add_note(f"in cycle {number} of seed {seed}")
                raise
        world.check(with_jobs=True)
        return world.tally()
