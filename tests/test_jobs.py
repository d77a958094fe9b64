"""What every job has, shown with triggers: the API, the commands and the metrics."""

import json
import re
import signal
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from harness import Server
from job_harness import SECRET, Source, eventually


@pytest.fixture
def source(server, database, endpoint):
    made = Source(server, database)
    yield made
    made.delete_jobs()


def test_apply_creates_and_updates(source, endpoint, tmp_path):
    file = tmp_path / "jobs.json"

    def apply(*definitions):
        file.write_text(json.dumps(definitions, indent=2))
        done = source.server.run("apply", file)
        return done.stdout + done.stderr

    one, two = (source.define_trigger(f"{endpoint.url}/old", name=name) for name in ("one", "two"))
    assert apply(one) == "trigger one: created\n"
    assert (
        apply(dict(reversed(one.items())), two) == "trigger one: unchanged\ntrigger two: created\n"
    )
    assert source.server.run("job", "delete", "two").stdout == "two: deleted\n"
    source.put("a")
    source.settle("one")
    assert apply(one | {"url": f"{endpoint.url}/new"}) == "trigger one: updated\n"
    source.put("b")
    source.settle("one")
    assert [(post.path, post.changes[0]["id"]) for post in endpoint.posts] == [
        ("/old", "a"),
        ("/new", "b"),
    ]
    assert "job 2: job 'one' exists, and its 'start' cannot" in apply(two, one | {"start": "now"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "-: "),
        ("[1]", "job 1: a job must be a JSON object"),
        ("{}", "'kind' is missing"),
        ('{"kind": "pump"}', "kind 'pump' cannot be applied"),
        ('{"kind": "trigger"}', "'name' is missing"),
        ('{"kind": "trigger", "name": "a/b"}', "name"),
        (json.dumps({"kind": "trigger", "name": "x" * 270_000}), "262144 bytes"),
    ],
    ids=range(7),
)
def test_apply_refuses(server, text, cause):
    done = server.run("apply", "-", stdin=text.encode())
    assert done.returncode == 1 and cause in done.stderr


def test_pause_resume_and_replay(source, endpoint):
    def job(*arguments):
        return source.server.run("job", *arguments).stdout.removeprefix(f"trigger {name}: ")

    name = source.database
    source.put("a")
    source.trigger(endpoint.url)
    assert job("pause", name) == "paused\n"
    time.sleep(0.005)
    middle = datetime.now(UTC).isoformat()
    source.put("b")
    source.put("c", pk="other")
    lag = source.wait_for(lambda job: job["lag"]["milliseconds"] > 50)["lag"]
    assert (lag["transactions"], endpoint.posts) == (2, [])
    assert job("resume", name) == "running\n"
    for options, expected in [([], "abc"), (["--from", middle], "bc"), (["--from", "now"], "")]:
        source.settle()
        endpoint.posts.clear()
        assert job("replay", name, *options) == "running\n"
        source.settle()
        assert endpoint.ids() == list(expected)
    assert "no job 'other'" in source.server.run("job", "pause", "other").stderr
    assert "no field 'form'" in source.call("POST", "replay", {"form": "now"}).text


def test_a_pause_a_replay_and_a_deletion_survive_a_kill(tmp_path, endpoint):
    with Server(tmp_path) as server:
        source = Source(server, "d")
        source.put("a")
        source.trigger(endpoint.url)
        source.trigger(endpoint.url, name="gone")
        source.control("pause")
        source.control("replay")
        source.call("DELETE", name="gone")
        server.stop(signal.SIGKILL)
        server.start()
        source.put("b")
        assert source.call("GET", name="gone").status == 404
        assert (source.status()["state"], endpoint.posts) == ("paused", [])
        source.control("resume")
        source.settle()
    assert endpoint.ids() == ["a", "b"]


def test_a_source_that_is_made_again_needs_a_replay(source, endpoint):
    source.trigger(endpoint.url)
    source.server.cosmos("DELETE", source.path)
    source.wait_for(lambda job: job["state"] == "retrying")
    source.create()
    source.put("a")
    assert "replay" in source.wait_for(lambda job: job["state"] == "failed")["lastError"]["message"]
    source.control("replay")
    assert eventually(endpoint.ids) == ["a"]


def test_a_failing_job_lets_go_of_the_log_until_a_batch_succeeds(source, endpoint):
    endpoint.answer = lambda _: 503
    source.trigger(endpoint.url, mode="allVersionsAndDeletes", holdLogSeconds=1)
    source.put("a")
    errors = source.wait_for(lambda job: job["warnings"])["errors"]
    job = source.wait_for(lambda job: job["errors"] > errors)
    assert (job["state"], "no longer holds the log" in job["warnings"][0]) == ("retrying", True)
    endpoint.answer = lambda _: 200
    source.control("resume")
    source.wait_for(lambda job: job["state"] == "running" and not job["warnings"])
    assert len(endpoint.accepted()) == 1


def test_status_and_metrics_show_lag_and_errors(source, endpoint):
    endpoint.answer = lambda _: 500
    name = 'tax "é"'
    source.trigger(endpoint.url, name=name)
    source.load([{"id": "a", "pk": 1}])
    source.wait_for(lambda job: job["errors"], name)

    text = source.server.run("status").stdout
    assert re.search(rf"{source.database}/c +/pk +1 +17 +off", text)
    assert re.search(rf"{name} +trigger +{source.database}/c +{endpoint.url} +retrying +1 ", text)
    assert re.search(r"last error, at \S+Z: .* status 500", text)
    status = json.loads(source.server.run("status", "--format", "json").stdout)
    assert [job["name"] for job in status["jobs"]] == [name]

    metrics = source.server.metrics()
    job = r'name="tax \"é\"",kind="trigger"'
    assert metrics[f"parallax_job_lag_transactions{{{job}}}"] == 1
    assert metrics[f"parallax_job_lag_seconds{{{job}}}"] > 0
    assert metrics[f"parallax_job_errors_total{{{job}}}"] >= 1
    assert metrics[f'parallax_job_state{{{job},state="retrying"}}'] == 1
    assert (
        metrics[f'parallax_container_documents{{database="{source.database}",container="c"}}'] == 1
    )
    for path in ("/metrics", "/api/status", "/api/jobs"):
        assert source.server.request("GET", path).status == 401
    refusals = 'parallax_requests_total{api="admin",outcome="client_error"}'
    assert source.server.metrics()[refusals] == metrics[refusals] + 3


def test_secrets_are_never_shown(tmp_path, endpoint, capfd):
    endpoint.answer = lambda _: None
    url = endpoint.url.replace("//", "//user:hush@") + "/hush?code=hush"
    with Server(tmp_path) as server:
        source = Source(server, "d")
        fields = {"headers": {"Authorization": "hush"}, "maxItems": 5}
        shown = [source.trigger(url, **fields)]
        source.put("a")
        shown += [source.wait_for(lambda job: job["errors"]), server.metrics()]
        shown += [server.run("status", "--format", form).stdout for form in ("table", "json")]
        for bad in ({"url": "hush"}, {"headers": {"A": "hush\n"}}, {"secret": "whsec_hush!"}):
            shown.append(server.api("jobs", source.define_trigger(**{"url": url} | bad)).text)
    log = capfd.readouterr().err
    assert shown[0]["definition"] == source.define("trigger", maxItems=5)
    assert "will retry" in log
    assert not re.search(f"hush|{SECRET}", f"{shown} {log}")


def job_threads(server):
    tasks = Path(f"/proc/{server.process.pid}/task").iterdir()
    return {task: name for task in tasks if (name := (task / "comm").read_text()).startswith("job")}


@pytest.mark.slow
def test_idle_jobs_have_no_threads_and_never_wake(tmp_path, endpoint):
    with Server(tmp_path) as server:
        source = Source(server, "d")
        for n in range(100):
            source.trigger(endpoint.url, name=str(n))
        time.sleep(7)
        threads = job_threads(server)
        assert set(threads.values()) == {"job-timers\n", "job-watcher\n"} and len(threads) < 5

        def switches():
            return [re.findall(r"switches:\s+(\d+)", (t / "status").read_text()) for t in threads]

        before = switches()
        time.sleep(1)
        assert switches() == before
