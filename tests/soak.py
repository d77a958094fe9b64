"""Holds a server under load, with far more data than memory, and reports its memory by the minute.

It fails if the server passes --memory, if its memory keeps growing, if a write or a point read gets
any error but 429, if a query fails but for want of memory, or if an acknowledged write is lost.
"""

import argparse
import base64
import http.client
import json
import random
import re
import resource
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import kql_client
import nosql_client
import tds_client
from harness import Server
from mongo_harness import mongo_client
from pymongo.errors import OperationFailure

MEBIBYTE = 1 << 20
TEXT_BYTES = 2000
NOISE = base64.b64encode(random.Random(1).randbytes(48 * MEBIBYTE)).decode()  # It compresses badly.
CONTAINER = "/dbs/soak/colls/events"
UPSERT = {"x-ms-documentdb-is-upsert": "true"}
MONGO_DOCUMENTS = 50_000

SQL = {
    "group": "SELECT COUNT(*), MAX(n) FROM (SELECT id, COUNT(*) n FROM events GROUP BY id) ids",
    "search": "SELECT COUNT(*) FROM events WHERE text LIKE '%soak%'",
    "join": "SELECT COUNT(*) FROM events a JOIN events b ON a.n = b.n + 1 WHERE a.value < b.value",
    "sort": """SELECT MAX(place) FROM (SELECT ROW_NUMBER() OVER (ORDER BY text) place
                                       FROM events WHERE n < 150000) sorted""",
    "too many rows": "SELECT * FROM events",
    "too much text": "SELECT MAX(LEN(REPLICATE(CAST(text AS varchar(max)), 1000))) FROM events",
}
KQL = {
    "group": "events | summarize dcount(id), percentile(value, 99) by device | top 10 by device",
    "too many rows": "set notruncation; events | project id, text",
}
NOSQL = {
    "sort": "SELECT TOP 1000 * FROM c WHERE c.device < 100 ORDER BY c['value'] DESC",
    "too many groups": "SELECT c.text, COUNT(1) AS n FROM c WHERE c.device < 100 GROUP BY c.text",
}
PIPELINES = {
    "sort": [{"$sort": {"text": 1}}, {"$skip": MONGO_DOCUMENTS - 1}],
    "group": [{"$group": {"_id": "$text", "n": {"$sum": 1}}}, {"$count": "texts"}],
    "too much text": [{"$group": {"_id": "$device", "all": {"$push": "$text"}}}, {"$count": "n"}],
}


def event(n, value, text_bytes=TEXT_BYTES):
    start = random.randrange(len(NOISE) - text_bytes)
    text = NOISE[start : start + text_bytes]
    return {"id": str(n), "n": n, "device": n % 1000, "value": value, "text": text}


def outcome_of_error(message):
    return "no memory" if "memory" in message else f"FAILED: {message[:200]}"


class Soak:
    def __init__(self, server, options):
        self.server, self.options = server, options
        self.documents = options.times * options.memory * MEBIBYTE // TEXT_BYTES
        self.sql_clients = self.mongo_clients = options.connections // 10
        self.http_clients = options.connections - self.sql_clients - self.mongo_clients
        self.mongo = mongo_client(server, minPoolSize=self.mongo_clients, maxPoolSize=None)
        self.collection = self.mongo.soak.notes
        self.over = threading.Event()
        self.lock = threading.Lock()
        self.answers = Counter()
        self.acknowledged = {}

    def count(self, kind, outcome):
        with self.lock:
            self.answers[kind, outcome] += 1

    def count_reply(self, kind, reply):
        is_fine = reply.status in (200, 201, 429)
        self.count(kind, reply.status if is_fine else f"FAILED: {reply.text[:200]}")

    def load(self):
        held = self.server.api("sql", {"database": "soak", "query": "SELECT COUNT(*) FROM events"})
        for first in range(held.json.get("rows", [[0]])[0][0], self.documents, 2000):
            numbers = range(first, min(first + 2000, self.documents))
            lines = "\n".join(json.dumps(event(n, random.random())) for n in numbers)
            while (reply := self.server.api("import/soak/events", lines)).status == 429:
                self.count_reply("import", reply)
                time.sleep(0.5)
            self.count_reply("import", reply)
        for first in range(self.collection.estimated_document_count(), MONGO_DOCUMENTS, 1000):
            self.collection.insert_many(
                event(n, 0) | {"_id": n} for n in range(first, first + 1000)
            )

    def rest(self, seconds):
        """False once the soak is over."""
        return not self.over.wait(random.uniform(0, 2 * seconds))

    def use_cosmos(self, client):
        """Each client writes documents of its own, so it knows what they must hold."""
        while self.rest(self.options.pause):
            n = random.randrange(client, self.documents, self.http_clients)
            if random.random() < 0.3:
                reply = self.server.cosmos("GET", f"{CONTAINER}/docs/{n}", partition=[str(n)])
                self.count_reply("Cosmos read", reply)
                continue
            document = event(
                n, random.random(), 1_000_000 if random.random() < 0.001 else TEXT_BYTES
            )
            reply = self.server.cosmos("POST", f"{CONTAINER}/docs", document, UPSERT, [str(n)])
            self.count_reply("Cosmos write", reply)
            if reply.status == 200:
                self.acknowledged[n] = document["value"]

    def use_mongo(self):
        while self.rest(self.options.pause):
            n = random.randrange(MONGO_DOCUMENTS)
            try:
                self.collection.replace_one({"_id": n}, event(n, random.random()))
                self.count("MongoDB write", "ok")
            except OperationFailure as error:
                self.count("MongoDB write", 429 if error.code == 16500 else f"FAILED: {error}")

    def use_tds(self):
        with tds_client.Client(self.server) as client:
            client.socket.settimeout(600)
            while self.rest(30 * self.options.pause):
                error = tds_client.error_of(client.run("SELECT MAX(value) FROM soak.dbo.events"))
                self.count("TDS query", outcome_of_error(error[1]) if error else "ok")

    def reconnect(self):
        """This thread's last connection may have been idle for too long."""
        address = ("127.0.0.1", self.server.port)
        self.server.connections.http = http.client.HTTPConnection(*address, timeout=900)

    def open_connections(self):
        self.reconnect()
        key = {"Authorization": f"Bearer {self.server.key}"}
        metrics = self.server.request("GET", "/metrics", headers=key).text
        return sum(map(int, re.findall(r"^parallax_connections\S* (\d+)", metrics, re.MULTILINE)))

    def ask_over_http(self, kind, ask):
        self.reconnect()
        reply = ask()
        self.count(kind, "ok" if reply.status == 200 else outcome_of_error(reply.text))

    def ask_sql(self, name, query):
        self.ask_over_http(
            name, partial(self.server.api, "sql", {"database": "soak", "query": query})
        )

    def ask_kql(self, name, query):
        self.ask_over_http(name, partial(kql_client.ask_as_sql, self.server, "soak", query))

    def ask_nosql(self, name, query):
        self.ask_over_http(name, partial(nosql_client.page, self.server, CONTAINER, query))

    def aggregate(self, name, pipeline):
        try:
            list(self.collection.aggregate(pipeline))
            self.count(name, "ok")
        except OperationFailure as error:
            self.count(name, outcome_of_error(str(error)))

    def ask_heavy_queries(self):
        """Several at a time, with rests that keep the server to its share of the processor."""
        server = self.server
        queries = [
            partial(ask, f"heavy {language}, {name}", query)
            for language, ask, named in (
                ("SQL", self.ask_sql, SQL),
                ("KQL", self.ask_kql, KQL),
                ("NoSQL", self.ask_nosql, NOSQL),
                ("MongoDB", self.aggregate, PIPELINES),
            )
            for name, query in named.items()
        ]
        began, cpu_before = time.monotonic(), server.cpu_seconds()
        with ThreadPoolExecutor(self.options.queries) as pool:
            while not self.over.wait(1):
                allowed = self.options.cores * (time.monotonic() - began)
                if server.cpu_seconds() - cpu_before <= allowed:
                    list(pool.map(lambda run: run(), random.sample(queries, self.options.queries)))

    def watch(self):
        """Gives the mean resident size in each minute."""
        means = []
        print("minute  mean MiB  most MiB  cores  connections  answers so far", flush=True)
        for minute in range(1, self.options.minutes + 1):
            sizes, began, cpu_before = [], time.monotonic(), self.server.cpu_seconds()
            while time.monotonic() - began < 60:
                sizes.append(self.server.memory_bytes() / MEBIBYTE)
                time.sleep(0.1)
            means.append(statistics.mean(sizes))
            cores = (self.server.cpu_seconds() - cpu_before) / 60
            with self.lock:
                answers = self.answers.total()
            memory = f"{means[-1]:10.0f}{max(sizes):10.0f}"
            load = f"{cores:7.2f}{self.open_connections():13}{answers:16}"
            print(f"{minute:6}{memory}{load}", flush=True)
        return means

    def run(self):
        clients = [partial(self.use_cosmos, client) for client in range(self.http_clients)]
        clients += [self.use_mongo] * self.mongo_clients + [self.use_tds] * self.sql_clients
        clients.append(self.ask_heavy_queries)
        with ThreadPoolExecutor(len(clients)) as pool:
            running = [pool.submit(client) for client in clients]
            try:
                means = self.watch()
            finally:
                self.over.set()
        for error in filter(None, (client.exception() for client in running)):
            self.count("connection", f"FAILED: {error!r}")
        return means

    def lost_writes(self):
        self.reconnect()
        values = {}
        for first in range(0, self.documents, 100_000):
            query = f"SELECT n, value FROM events WHERE n >= {first} AND n < {first + 100_000}"
            values.update(self.server.sql("soak", query))
        missing = self.documents - len(values)
        return missing + sum(values.get(n) != value for n, value in self.acknowledged.items())


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--minutes", type=int, default=20, help="after the data is loaded")
    parser.add_argument("--memory", type=int, default=512, help="the server's, in MiB")
    parser.add_argument("--times", type=int, default=5, help="the data's size over the memory's")
    parser.add_argument("--connections", type=int, default=1000, help="of the three protocols")
    parser.add_argument(
        "--pause", type=float, default=3, help="seconds between a client's requests"
    )
    parser.add_argument("--queries", type=int, default=4, help="heavy ones at a time")
    parser.add_argument("--cores", type=float, default=0.5, help="heavy queries wait beyond this")
    parser.add_argument("--folder", help="keep the data here, for the next run")
    return parser.parse_args()


def main():
    options = parse_options()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(options.folder or scratch, "--memory", f"{options.memory}MB") as server,
    ):
        soak = Soak(server, options)
        print(f"Loading {soak.documents} documents of over {TEXT_BYTES} bytes", flush=True)
        soak.load()
        print(f"Peak while loading: {server.memory_bytes('VmHWM') // MEBIBYTE} MiB", flush=True)
        means = soak.run()
        lost = soak.lost_writes()
        peak = server.memory_bytes("VmHWM") / MEBIBYTE
        soak.mongo.close()

    for (kind, outcome), count in sorted(soak.answers.items(), key=str):
        print(f"{count:9}  {kind}: {outcome}")
    quarter = len(means) // 4  # The first is left out, since the caches are filling.
    early, late = (means[quarter : 2 * quarter], means[-quarter:]) if quarter else (means, means)
    growth = statistics.mean(late) / statistics.mean(early) - 1
    print(f"Peak {peak:.0f} of {options.memory} MiB; {lost} writes lost")
    print(f"From the second quarter to the last, memory changed by {growth:+.1%}")
    has_failures = any(str(outcome).startswith("FAILED") for _, outcome in soak.answers)
    return int(has_failures or lost > 0 or peak > options.memory or growth > 0.1)


if __name__ == "__main__":
    sys.exit(main())
