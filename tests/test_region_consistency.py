"""Records reads at each level in a region that lags and is then cut off, and checks the history.

One writer counts up. Each step sets the documents a and b in one batch, and then c, which is in
another partition. So any state of the account is one number of steps, give or take c.
"""

import bisect
import itertools
import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from harness import Server
from job_harness import Source, eventually
from mirrors import BATCH, UPSERT
from region_harness import Region, call

LEVELS = ("Strong", "BoundedStaleness", "Session", "ConsistentPrefix", "Eventual")
MAX_SECONDS = 1
QUERY = {"Content-Type": "application/query+json", "x-ms-documentdb-isquery": "true"}
FEED = {"A-IM": "Incremental Feed"}


@dataclass
class Read:
    level: str
    phase: str
    began: float
    ended: float
    floor: int  # What its session had written or seen.
    step: int | None  # None if it was refused.
    step_of_c: int = 0  # As read just before.


class History:
    def __init__(self, primary, region):
        self.primary, self.region = primary, region
        self.docs = f"{Source(primary, 'd', analyticalStorageTtl=-1).path}/docs"
        self.sent, self.acknowledged, self.tokens = [], [], []  # By step.
        self.reads = []
        self.phase = "connected"
        self.over = threading.Event()
        self.write()

    def write(self):
        step = len(self.sent)
        batch = [
            {"operationType": "Upsert", "resourceBody": {"id": name, "pk": "p", "step": step}}
            for name in "ab"
        ]
        self.sent.append(time.monotonic())
        reply = self.primary.cosmos("POST", self.docs, batch, BATCH, ["p"])
        assert reply.status == 200
        self.tokens.append(reply.headers["x-ms-session-token"])
        self.acknowledged.append(time.monotonic())
        last = {"id": "c", "pk": "q", "step": step}
        assert self.primary.cosmos("POST", self.docs, last, UPSERT).status < 300

    def keep_writing(self):
        while not self.over.wait(0.005):
            self.write()

    def ask(self, way, headers):
        """The step of a and b, or None if the region refuses as it should."""
        if way == "point":
            reply = self.region.cosmos("GET", f"{self.docs}/a", None, headers, ["p"])
        elif way == "query":
            query = json.dumps({"query": "SELECT c.step FROM c WHERE c.step >= 0"})
            reply = self.region.cosmos("POST", self.docs, query, headers | QUERY, ["p"])
        else:
            reply = self.region.cosmos("GET", self.docs, None, headers | FEED, ["p"])
        if reply.status != 200:
            refusal = (404, "1002") if "x-ms-session-token" in headers else (503, None)
            assert (reply.status, reply.headers["x-ms-substatus"]) == refusal, reply.text
            return None
        if way == "point":
            return reply.json["step"]
        a, b = (each["step"] for each in reply.json["Documents"])
        assert a == b, "half of a batch"
        return a

    def keep_reading(self, level):
        for way in itertools.cycle(("point", "query", "feed")):
            if self.over.wait(0.005):
                return
            weak = {"x-ms-consistency-level": "ConsistentPrefix"}
            c = self.region.cosmos("GET", f"{self.docs}/c", None, weak, ["q"]).json["step"]
            headers, floor = {"x-ms-consistency-level": level}, 0
            if level == "Session":
                floor = len(self.tokens) - 1
                headers["x-ms-session-token"] = self.tokens[floor]
            phase, began = self.phase, time.monotonic()
            step = self.ask(way, headers)
            self.reads.append(Read(level, phase, began, time.monotonic(), floor, step, c))

    def last_before(self, moment):
        return bisect.bisect_left(self.acknowledged, moment) - 1

    def is_stale(self, read):
        return read.step is not None and read.step < self.last_before(read.began)

    def check(self):
        seen = dict.fromkeys(LEVELS, 0)
        for read in self.reads:
            if read.step is None:
                assert read.level in LEVELS[:3], read
                continue
            assert self.sent[read.step] < read.ended, read
            assert read.step >= max(read.step_of_c, read.floor, seen[read.level]), read
            seen[read.level] = read.step
            if read.level == "Strong":
                assert not self.is_stale(read), read
            if read.level == "BoundedStaleness":
                assert read.step >= self.last_before(read.began - MAX_SECONDS), read

    def enter(self, phase, refused=(), stale=()):
        """Lasts until the levels in `refused` have been, and all others have been served."""
        self.phase = phase

        def has_shown_all():
            for task in self.tasks:
                if task.done():
                    task.result()
            reads = [read for read in self.reads if read.phase == phase]
            counts = Counter((read.level, read.step is None) for read in reads)
            is_enough = all(
                counts[each, each in refused] >= (1 if each in refused else 15) for each in LEVELS
            )
            return is_enough and set(stale) <= {read.level for read in reads if self.is_stale(read)}

        eventually(has_shown_all, 60)


@pytest.mark.slow
def test_no_level_is_broken_in_a_lagging_then_disconnected_region(tmp_path):
    with Server(tmp_path / "east") as east, Region(tmp_path / "west", east) as west:
        assert east.run("consistency", "strong", "--max-seconds", MAX_SECONDS).stdout == "Strong\n"
        history = History(east, west)
        west.catch_up()
        with ThreadPoolExecutor(1 + len(LEVELS)) as pool:
            history.tasks = [pool.submit(history.keep_reading, level) for level in LEVELS]
            history.tasks.append(pool.submit(history.keep_writing))
            try:
                history.enter("connected")
                west.wire.delay = 0.05
                history.enter("lagging", stale=("BoundedStaleness", *LEVELS[3:]))
                west.wire.flowing.clear()
                history.enter("silent", refused=LEVELS[:3], stale=LEVELS[3:])
                west.wire.cut()
                history.enter("cut off", refused=LEVELS[:3], stale=LEVELS[3:])
                reply = west.api("sql", {"database": "d", "query": "SELECT step FROM c"})
                assert reply.status == 503 and "Strong consistency" in reply.text
                assert call(west, "GET", "export/d/c").status == 503
                west.wire.mend()
                history.enter("mended")
            finally:
                history.over.set()
        for task in history.tasks:
            task.result()
        history.check()
        west.wire.delay = 0.05
        history.write()
        assert west.sql("d", "SELECT MIN(step) FROM c") == [[len(history.sent) - 1]]


def test_bounds_levels_and_tokens_of_other_containers(tmp_path):
    with Server(tmp_path / "east") as east, Region(tmp_path / "west", east) as west:
        source = Source(east, "d")
        item = f"{source.path}/docs/a"

        def read(server, **headers):
            headers = {f"x-ms-{name.replace('_', '-')}": value for name, value in headers.items()}
            return server.cosmos("GET", item, None, headers, ["p"])

        for body in ({"level": "fresh"}, {"level": "Strong", "maxSeconds": 0}):
            assert call(east, "PUT", "consistency", body).status == 400
        done = east.run("consistency", "boundedStaleness", "--max-changes", 3, "--max-seconds", 600)
        assert done.stdout == "BoundedStaleness, within 600 s and 3 changes\n"
        assert east.cosmos("GET", "/").json["userConsistencyPolicy"] == {
            "defaultConsistencyLevel": "BoundedStaleness",
            "maxIntervalInSeconds": 600,
            "maxStalenessPrefix": 3,
        }
        assert read(east, consistency_level="Strong").status == 400
        source.put("a", n=0)
        west.catch_up()
        west.wire.delay = 0.1
        for n in range(1, 11):
            source.put("a", n=n)
        assert read(west).json["n"] >= 7

        # The region has an earlier container of this name, whose LSNs are higher.
        west.wire.cut()
        east.cosmos("DELETE", source.path)
        source.create()
        source.put("a", n="new")
        session = {
            "consistency_level": "Session",
            "session_token": read(east).headers["x-ms-session-token"],
        }
        assert read(west, **session).headers["x-ms-substatus"] == "1002"
        assert read(west, consistency_level="Eventual").json["n"] in range(11)
        west.wire.mend()
        assert eventually(lambda: read(west, **session).json.get("n")) == "new"

        # It is within the bounds, but those do not excuse a read from its session.
        assert east.run("consistency", "boundedStaleness", "--max-changes", 1000).returncode == 0
        for n in range(5):
            source.put("a", n=n)
        west.catch_up()
        west.wire.delay = 0.1
        east.cosmos("DELETE", source.path)
        source.create()
        source.put("a", n="newer")
        token = read(east).headers["x-ms-session-token"]
        assert read(west, session_token=token).json["n"] == "newer"
