"""The benchmark at a tiny size, so that it keeps working. DuckDB stands in for the peers."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BINARY, TESTS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tool():
    build = Path(BINARY).parent.parent
    subprocess.run(["cmake", "--build", build, "--target", "bench_tools"], check=True)
    return build / "bin/parallax-bench"


def generate(tool, *arguments):
    return subprocess.check_output([tool, "generate", *map(str, arguments)]).splitlines()


@pytest.mark.parametrize("shape", ["telemetry", "orders", "events"])
def test_documents_depend_only_on_seed_and_number(tool, shape):
    whole = generate(tool, shape, 1000)
    assert len({json.loads(line)["id"] for line in whole}) == 1000
    assert generate(tool, shape, 400, "--first", 600) == whole[600:]
    assert not set(generate(tool, shape, 1000, "--seed", 2)) & set(whole)


def test_events_have_hundreds_of_properties(tool):
    events = [json.loads(line)["props"] for line in generate(tool, "events", 10_000)]
    assert len(set().union(*events)) > 300
    assert max(map(len, events)) < 10


def test_load_stops_at_a_failed_request(tool, server):
    where = ["--protocol", "cosmos", "--port", str(server.port), "--key", server.key]
    done = subprocess.run([tool, "load", "read", *where], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "404" in done.stderr


def test_every_suite_runs_and_answers_equal_duckdbs(tool):
    sizes = "--keys 500 --seconds 1 --import-documents 2000 --documents 20000 --repeats 1"
    sizes += " --search-documents 1000 --search-growth 2 --view-documents 2000"
    sizes += " --updated-documents 2000 --idle-containers 5 --trickle-seconds 1 --scale 0.02"
    sizes += " --flow-documents 2000 --link-documents 2000 --growth-documents 100"
    command = [sys.executable, "-m", "bench", *sizes.split(), "--peers", "duckdb"]
    done = subprocess.run(command, cwd=TESTS.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for heading in ("Startup", "Writes and reads", "Search", "Import", "Analytics", "Targets"):
        assert f"## {heading}" in done.stdout
    assert "## MongoDB API" in done.stdout and "## Regions" in done.stdout
    assert "## Change feed" in done.stdout and "## Triggers" in done.stdout
    assert all(f"## {suite}" in done.stdout for suite in ("Updated", "Dashboard", "Isolation"))
    assert all(f"## {suite}" in done.stdout for suite in ("NoSQL", "Small things", "Growth"))
    assert "## Views" in done.stdout and "## Backfill" in done.stdout
    assert "## Upkeep" in done.stdout and "## KQL" in done.stdout
    assert "## TPC-H" in done.stdout and "| 22. sales opportunity" in done.stdout
    assert "Against DuckDB" in done.stdout and "## Data flows" in done.stdout
