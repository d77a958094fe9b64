"""Microsoft's Java change feed processor and lag estimator, on two hosts that share leases."""

import itertools
import json
import queue
import random
import subprocess
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack

import pytest
from azure.cosmos import CosmosClient, PartitionKey
from java_harness import java_command

pytestmark = pytest.mark.slow

FORMS = ("documents", "latest", "all")
LEASES = 4 * len(FORMS)


class Host:
    """A running java/ProcessorHost.java."""

    def __init__(self, command, name, server):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(
            [*command, name], text=True, env=server.environment, **pipes
        )
        self.batches = []
        self.answers = queue.Queue()
        self.reader = threading.Thread(target=self.read)
        self.reader.start()

    def read(self):
        for line in self.process.stdout:
            if line.startswith("{") and line.endswith("}\n"):
                message = json.loads(line)
                (self.answers.put if "answer" in message else self.batches.append)(message)

    def ask(self, command):
        print(command, file=self.process.stdin, flush=True)
        return self.answers.get(timeout=120)["answer"]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.reader.join()


def seen(form, *hosts):
    """Each document's changes, in the order in which the hosts were given them."""
    changes = defaultdict(list)
    batches = [batch for host in hosts for batch in list(host.batches) if batch["form"] == form]
    for batch in sorted(batches, key=lambda batch: batch["time"]):
        for change in batch["changes"]:
            changes[change["id"]].append((change.get("operation"), change["v"]))
    return changes


class Writer:
    def __init__(self, container):
        self.container = container
        self.random = random.Random(4)
        self.versions = itertools.count()
        self.live = {}
        self.history = defaultdict(list)

    def write(self):
        name = str(self.random.randrange(40))
        if name in self.live and self.random.random() < 0.2:
            self.container.delete_item(name, name)
            self.history[name].append(("DELETE", self.live.pop(name)))
        else:
            operation = "REPLACE" if name in self.live else "CREATE"
            self.live[name] = next(self.versions)
            self.container.upsert_item({"id": name, "v": self.live[name]})
            self.history[name].append((operation, self.live[name]))


def until(condition, meanwhile=lambda: None):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        meanwhile()
        time.sleep(0.03)


def test_one_host_takes_over_from_another_that_is_killed(server, tmp_path):
    with CosmosClient(server.endpoint, server.key) as client, ExitStack() as cleanup:
        database = client.create_database("d")
        source, leases = (
            database.create_container(c, PartitionKey("/id")) for c in ("source", "leases")
        )
        writer = Writer(source)
        command = java_command("ProcessorHost", server, tmp_path)
        hosts = first, second = [Host(command, name, server) for name in ("first", "second")]
        estimator = Host(command, "estimator", server)  # Never started.
        for host in (*hosts, estimator):
            cleanup.callback(host.kill)

        def lease_values(field):
            return [lease[field] for lease in leases.read_all_items() if "LeaseToken" in lease]

        def owners():
            return Counter(lease_values("Owner"))

        # The all-versions processor starts from now, which each lease fixes with its first read.
        first.ask("start")
        until(lambda: sum(map(bool, lease_values("ContinuationToken"))) == LEASES)
        second.ask("start")
        until(lambda: owners() == {"first": LEASES / 2, "second": LEASES / 2}, writer.write)
        until(lambda: all(seen(form, host) for form in FORMS for host in hosts), writer.write)
        first.kill()
        until(lambda: owners() == {"second": LEASES}, writer.write)
        until(lambda: not any(estimator.ask("lag").values()))

        # A change may come again after a lease moves, but never before the one that it follows.
        arrivals = {
            name: list(dict.fromkeys(changes)) for name, changes in seen("all", *hosts).items()
        }
        assert arrivals == writer.history
        for form in ("documents", "latest"):
            changes = seen(form, *hosts)
            assert {name: max(v for _, v in changes[name]) for name in writer.live} == writer.live
            for host in hosts:
                for changes in seen(form, host).values():
                    assert [v for _, v in changes] == sorted(v for _, v in changes)

        second.kill()
        for n in range(25):
            source.create_item({"id": f"late {n}", "v": 0, "text": "x" * 1024})
        assert estimator.ask("lag") == dict.fromkeys(FORMS, 25)
        usage = estimator.ask("usage")
        assert usage["documents"] == len(writer.live) + 25
        assert 25 < usage["kilobytes"] < 32
        assert estimator.ask("late 3") == {"ids": ["late 3"]}
