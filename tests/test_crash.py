"""Writes, flushes, restarts and kill -9 under load, against a model.

The page cache survives a kill, so tests/unit/storage also runs a model through power cuts.
"""

import http.client
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Server
from test_delta import read_delta

PATH = "/dbs/d/colls/c/docs"
CUT_OFF = (OSError, http.client.HTTPException)


class Writer:
    """Owns some keys. After a crash they are as acknowledged, or have the last write too."""

    def __init__(self, name, seed):
        self.name = name
        self.dice = random.Random(seed)
        self.acknowledged = {}
        self.attempted = {}

    def write_until_cut_off(self, server):
        while True:
            keys = [f"{self.name}-{n}" for n in self.dice.sample(range(150), 12)]
            values = {key: self.dice.randrange(10**9) for key in keys}
            try:
                if keys[0] in self.acknowledged and self.dice.random() < 0.4:
                    self.attempted = {k: v for k, v in self.acknowledged.items() if k != keys[0]}
                    reply = server.cosmos("DELETE", f"{PATH}/{keys[0]}", partition=keys[:1])
                elif self.dice.random() < 0.7:
                    self.attempted = self.acknowledged | {keys[0]: values[keys[0]]}
                    document = {"id": keys[0], "value": values[keys[0]]}
                    reply = server.cosmos(
                        "POST", PATH, document, {"x-ms-documentdb-is-upsert": "true"}
                    )
                else:
                    self.attempted = self.acknowledged | values
                    lines = "\n".join(f'{{"id":"{k}","value":{v}}}' for k, v in values.items())
                    reply = server.api("import/d/c?overwrite=true", lines)
            except CUT_OFF:
                return
            if reply.status == 503:
                return
            assert reply.status < 300, reply.text
            self.acknowledged = self.attempted

    def check(self, stored):
        own = {key: value for key, value in stored.items() if key.startswith(f"{self.name}-")}
        assert own in (self.acknowledged, self.attempted)
        self.acknowledged = self.attempted = own


def flush_until_cut_off(server):
    try:
        while server.api("lake/d/c/flush").status == 200:
            time.sleep(0.01)
    except CUT_OFF:
        return


def run_cycles(folder, seed, cycles):
    dice = random.Random(seed)
    writers = [Writer(f"w{n}", dice.random()) for n in range(4)]
    server = Server(folder).start()
    try:
        server.load("d", "c", [{"id": "anchor", "value": 0}])
        for _ in range(cycles):
            with ThreadPoolExecutor(5) as pool:
                work = [pool.submit(writer.write_until_cut_off, server) for writer in writers]
                work.append(pool.submit(flush_until_cut_off, server))
                time.sleep(dice.uniform(0.05, 0.5))
                server.stop(signal.SIGKILL if dice.random() < 0.8 else signal.SIGTERM)
            server.start()
            for each in work:
                each.result()

            page = server.cosmos("GET", PATH, headers={"x-ms-max-item-count": "-1"}).json
            rows = sorted([each["id"], each["value"], each["_etag"]] for each in page["Documents"])
            for writer in writers:
                writer.check({key: value for key, value, _ in rows})
            query = "SELECT id, value, _etag FROM c ORDER BY id"
            assert server.sql("d", query) == rows
            if dice.random() < 0.3:
                assert read_delta(server.flush("d", "c")["location"], query) == rows
        assert all(writer.acknowledged for writer in writers)
    finally:
        server.stop()


def test_nothing_is_lost_or_duplicated(tmp_path):
    run_cycles(tmp_path, seed=1, cycles=15)


@pytest.mark.slow
def test_nothing_is_lost_or_duplicated_over_many_crashes(tmp_path):
    run_cycles(tmp_path, seed=2, cycles=120)
