"""Runs data flows, and reads what they wrote with other programs."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow
from deltalake import DeltaTable, QueryBuilder
from harness import TESTS
from job_harness import Source, eventually
from object_stores import HOST, free_ports

PEERS = TESTS.parent / ".deps/peers/bin"
PASSWORD = "se;cr'et pass"


def unordered(rows):
    return sorted(json.dumps(row, sort_keys=True, default=str) for row in rows)


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    return [without_nulls(each) for each in value] if isinstance(value, list) else value


class Flows(Source):
    """Flows over the container `c`. Their files are in a folder named after the database."""

    def __init__(self, server, database, **settings):
        super().__init__(server, database, **{"analyticalStorageTtl": -1} | settings)
        self.folder = server.data / "files" / database

    def define_flow(self, script, **fields):
        script = script.replace("FOLDER", self.database)
        return self.define("flow", container=None, script=script, **fields)

    def start(self, script, **fields):
        return self.apply(self.define_flow(script, **fields))

    def refusal(self, script, **fields):
        reply = self.server.api("jobs", self.define_flow(script, **fields))
        assert 400 <= reply.status < 500, reply.text
        return reply.json["error"]["message"]

    def runs(self, name=None):
        return self.call("GET", "runs", name=name).json["runs"]

    def await_run(self, number, name=None):
        def ended():
            return next((r for r in self.runs(name) if r["number"] == number and r["ended"]), None)

        return eventually(ended, seconds=60)

    def attempt(self, script=None, name=None, **fields):
        """Runs a script, or the last one again, and gives the run."""
        if script:
            self.start(script, run="manual", name=name or self.database, **fields)
        queued = self.call("POST", "run", name=name)
        assert queued.status == 200, queued.text
        return self.await_run(queued.json["number"], name)

    def run(self, script=None, **fields):
        run = self.attempt(script, **fields)
        assert run["state"] == "succeeded", run["error"]
        return run

    def catch_up(self, name=None):
        """Waits until a continuous flow has taken every write so far, and gives its sinks."""
        key = {"Authorization": f"Bearer {self.server.key}"}
        sequence = self.server.request("GET", "/api/status", headers=key).json["sequence"]

        def is_done():
            job = self.status(name)
            assert job["state"] == "running", job["lastError"]
            if job["checkpoint"] < sequence:
                self.call("POST", "resume", name=name)  # Cuts its pace short.
            return job["checkpoint"] >= sequence

        eventually(is_done, seconds=60)
        run = next(run for run in self.runs(name) if run["trigger"] == "continuous")
        return {sink["name"]: sink for sink in run["sinks"]}

    def delta(self, name):
        return read_table(self.folder / name)

    def items(self, container):
        found = self.documents(container)
        return [{key: value for key, value in each.items() if key[0] != "_"} for each in found]


def read_table(location, **options):
    reader = QueryBuilder().register("t", DeltaTable(location, **options))
    return without_nulls(pyarrow.table(reader.execute("SELECT * FROM t").read_all()).to_pylist())


@dataclass
class Postgres:
    port: int

    def service(self, password=PASSWORD):
        settings = {"server": HOST, "port": self.port, "database": "postgres", "username": "flow"}
        settings["password"] = {"type": "SecureString", "value": password}
        return {"name": "pg", "properties": {"type": "AzurePostgreSql", "typeProperties": settings}}

    def sql(self, statement):
        command = [PEERS / "psql", "-XAtq", f"postgresql://flow@{HOST}:{self.port}/postgres"]
        environment = os.environ | {"PGPASSWORD": PASSWORD}
        return subprocess.check_output([*command, "-c", statement], env=environment, text=True)

    def rows(self, table):
        quoted = table.replace('"', '""')
        lines = self.sql(f'SELECT to_jsonb(t) FROM "{quoted}" t').splitlines()
        return without_nulls([json.loads(line) for line in lines])


@contextmanager
def postgres():
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        with open(f"{folder}/password", "w") as file:
            file.write(PASSWORD)
        cluster = ["-U", "flow", "--auth=scram-sha-256", "--pwfile=password", "--no-sync"]
        initdb = [PEERS / "initdb", *cluster, "--locale=C", "--encoding=UTF8", "data"]
        subprocess.run(initdb, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)
        [port] = free_ports(1)
        command = [PEERS / "postgres", "-D", "data", "-F", "-h", HOST, "-p", str(port), "-k", ""]
        with subprocess.Popen(command, cwd=folder, user=user) as process:
            try:
                probe = [PEERS / "pg_isready", "-q", "-h", HOST, "-p", str(port)]
                eventually(lambda: subprocess.run(probe).returncode == 0)
                yield Postgres(port)
            finally:
                process.send_signal(signal.SIGQUIT)
