"""Triggers, against real endpoints on loopback."""

import json
import random
import ssl
import subprocess
import sys
import threading
from collections import defaultdict

import pytest
from harness import BINARY, TESTS, Server
from job_harness import SECRET, Endpoint, Source, eventually, write_through_crashes
from standardwebhooks import Webhook, WebhookVerificationError

ALL = "allVersionsAndDeletes"


@pytest.fixture
def source(server, database, endpoint):
    made = Source(server, database, defaultTtl=-1)
    yield made
    made.delete_jobs()


def test_batches_are_signed_and_share_a_connection(source, endpoint):
    source.put("before")
    source.trigger(f"{endpoint.url}/hook?code=1", headers={"X-Team": "tax"})
    for key in "abc":
        written = source.put(key, text='é"\n😀')
        source.settle()
    assert endpoint.ids() == ["a", "b", "c"]
    post = endpoint.posts[-1]
    assert Webhook(SECRET).verify(post.body, post.headers) == {
        "trigger": source.database,
        "database": source.database,
        "container": "c",
        "changes": [written | {"_lsn": 4}],
    }
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(post.body.replace(b'"c"', b'"x"'), post.headers)
    assert (post.path, post.headers["X-Team"]) == ("/hook?code=1", "tax")
    assert len({post.port for post in endpoint.posts}) == 1
    assert len({post.headers["webhook-id"] for post in endpoint.posts}) == 3


def test_the_latest_version_mode_gives_what_stands(source, endpoint):
    source.load({"id": str(n), "pk": n} for n in range(25))
    source.put("0", pk=0, again=True)
    source.delete("1", pk=1)
    source.trigger(endpoint.url, start="beginning", maxItems=10)
    assert source.settle()["changes"] == 24
    assert endpoint.ids() == [*map(str, range(2, 25)), "0"]
    assert [len(post.changes) for post in endpoint.posts] == [10, 10, 4]


def test_the_all_versions_mode_gives_every_change(source, endpoint):
    source.trigger(endpoint.url, mode=ALL)
    first, second = source.put("a", n=1), source.put("a", n=2)
    source.delete("a")
    source.settle()
    assert [
        (change["metadata"]["operationType"], change["current"], change.get("previous"))
        for change in endpoint.accepted()
    ] == [("create", first, None), ("replace", second, first), ("delete", {}, second)]


def test_filters(source, endpoint):
    source.trigger(f"{endpoint.url}/big", name="big", filter="c.n > 1 AND c._ts > 0")
    rose = "FROM x WHERE x.current.n > x.previous.n"
    source.trigger(f"{endpoint.url}/rose", name="rose", mode=ALL, filter=rose)
    for n in (1, 3, 2, "text"):
        source.put("a", n=n)
        source.settle("big")
    source.settle("rose")
    sent = [
        (post.path, change.get("current", change)["n"])
        for post in endpoint.posts
        for change in post.changes
    ]
    assert sorted(sent) == [("/big", 2), ("/big", 3), ("/rose", 3)]


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("LOWER(c.state) = 'x'", "write c.current.state"),
        ("IS_DEFINED(c['state'])", "write c.current.state"),
        ("FROM x WHERE x.total * 2 > 5", "write c.current.total"),
        ("EXISTS(SELECT VALUE 1 FROM t IN c.tags)", "write c.current.tags"),
        ("c.metadata.operation = 'delete'", "no 'operation', only operationType, lsn"),
        ("udf.isBig(c.current)", "isBig"),
    ],
)
def test_a_filter_that_can_never_match_is_refused(source, endpoint, condition, cause):
    reply = source.server.api(
        "jobs", source.define_trigger(endpoint.url, mode=ALL, filter=condition)
    )
    assert reply.status >= 400 and cause in reply.json["error"]["message"]


def test_the_manuals_filter_sees_every_change_of_a_property(source, endpoint):
    condition = "(c.current.state ?? '') != (c.previous.state ?? '')"
    assert condition in (TESTS.parent / "docs" / "triggers.md").read_text()
    source.trigger(endpoint.url, mode=ALL, filter=condition)
    source.put("a")
    source.put("a", state="first")
    source.put("a", state="first", n=1)
    source.put("b", state="new")
    source.delete("a")
    source.settle()
    assert [each["current"].get("state") for each in endpoint.accepted()] == ["first", "new", None]


def test_a_change_that_fails_the_filter_is_a_dead_letter(source, endpoint):
    condition = "RegexMatch('x', c.pattern)"
    source.trigger(endpoint.url, filter=condition)
    patterns = {"a": "x", "b": "(?=x)", "c": "y", "d": "x"}
    source.control("pause")
    for key, pattern in patterns.items():
        source.put(key, pattern=pattern)
    source.control("resume")
    job = source.wait_for(lambda job: job["state"] == "retrying")
    assert ("the filter fails" in job["lastError"]["message"], endpoint.ids()) == (True, ["a"])

    source.trigger(endpoint.url, filter=condition, deadLetter={"container": "dead"})
    assert source.settle()["warnings"] == [
        f"refused changes set aside in {source.database}/dead: 1"
    ]
    assert endpoint.ids() == ["a", "d"]
    assert [each["change"]["id"] for each in source.documents("dead")] == ["b"]

    assert source.server.cosmos("DELETE", f"/dbs/{source.database}/colls/dead").status == 204
    source.put("e", pattern="(?=x)")
    source.settle()
    assert [each["change"]["id"] for each in source.documents("dead")] == ["e"]


def test_a_failed_batch_is_sent_again_and_holds_back_the_rest(source, endpoint):
    endpoint.answer = lambda _: 503
    source.trigger(endpoint.url, maxItems=1)
    source.put("a")
    source.put("b")
    job = source.wait_for(lambda job: job["errors"] >= 2)
    assert (job["state"], job["lag"]["transactions"]) == ("retrying", 2)
    assert job["lastError"]["message"] == f"{endpoint.url} answered with status 503"
    assert len({post.headers["webhook-id"] for post in endpoint.posts}) == 1
    endpoint.answer = lambda _: 200
    source.wait_for(lambda job: job["state"] == "running" and job["changes"] == 2)
    assert endpoint.ids() == ["a", "b"]


def test_only_poison_becomes_a_dead_letter(source, endpoint):
    endpoint.answer = lambda post: 500 if any("bad" in each for each in post.changes) else 200
    source.trigger(endpoint.url, deadLetter={"container": "dead", "attempts": 2})
    poison = {"0", "37", "38", "99"}
    keys = [str(n) for n in range(100)]
    source.load({"id": key, "pk": 1} | ({"bad": 1} if key in poison else {}) for key in keys)
    job = source.settle()
    assert endpoint.ids() == [key for key in keys if key not in poison]
    letters = source.documents("dead")
    assert sorted(letter["change"]["id"] for letter in letters) == sorted(poison)
    assert "status 500" in letters[0]["reason"]
    assert job["warnings"] == [f"refused changes set aside in {source.database}/dead: 4"]


@pytest.mark.parametrize("status", [None, 401, 404, 429, 503])
def test_an_outage_makes_no_dead_letters(source, endpoint, status):
    endpoint.answer = lambda _: status
    source.trigger(endpoint.url, deadLetter={"container": "dead", "attempts": 1})
    source.put("a")
    assert source.wait_for(lambda job: job["errors"] >= 2)["lag"]["transactions"] == 1
    assert source.documents("dead") == []


def test_a_dead_letter_too_large_for_a_document_is_kept_in_parts(source, endpoint):
    endpoint.answer = lambda _: 400
    source.put("a", text="x" * 1_900_000)
    source.trigger(endpoint.url, mode=ALL, deadLetter={"container": "dead", "attempts": 1})
    source.put("a", text='é"' * 230_000)
    source.settle()
    parts = sorted(source.documents("dead"), key=lambda letter: letter["part"])
    assert len(parts) == parts[0]["parts"] > 1
    assert json.loads("".join(part["text"] for part in parts)) == endpoint.posts[0].changes[0]


def test_batches_shrink_to_what_the_endpoint_takes(source, endpoint):
    endpoint.answer = lambda post: 413 if len(post.changes) > 3 else 200
    source.trigger(endpoint.url)
    source.load({"id": str(n), "pk": 1} for n in range(20))
    assert source.settle()["errors"] == 0
    assert endpoint.ids() == [str(n) for n in range(20)]


def test_an_endpoint_that_hangs_times_out_and_blocks_no_other(source, endpoint):
    released = threading.Event()
    endpoint.answer = lambda post: 200 if post.path == "/quick" or released.wait(20) else None
    for n in range(20):
        source.trigger(endpoint.url, name=f"slow{n}", timeoutSeconds=1 if n == 0 else 60)
    source.trigger(f"{endpoint.url}/quick")
    source.put("a")
    source.settle()
    assert (
        "timed out" in source.wait_for(lambda job: job["errors"], "slow0")["lastError"]["message"]
    )
    assert source.call("DELETE", name="slow1").status == 200
    assert source.status("slow2")["lag"]["transactions"] == 1
    released.set()
    assert source.settle("slow2")["errors"] == 0


def test_redirects_are_not_followed_and_long_replies_are_cut_off(source, endpoint):
    endpoint.answer = lambda _: 307
    endpoint.reply_headers = {"Location": f"{endpoint.url}/elsewhere"}
    source.trigger(endpoint.url)
    source.put("a")
    assert "redirects" in source.wait_for(lambda job: job["errors"])["lastError"]["message"]
    endpoint.reply_body = bytes(20_000_000)
    endpoint.answer = lambda _: 200
    source.settle()
    assert {post.path for post in endpoint.posts} == {"/"}


def test_https_needs_a_certificate_that_is_trusted(source, server):
    certificate = server.data / "certificate.pem"
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, server.data / "certificate-key.pem")
    with Endpoint(tls=tls) as secure:
        source.trigger(secure.url)
        source.put("a")
        assert "certificate" in source.wait_for(lambda job: job["errors"])["lastError"]["message"]
        assert secure.posts == []
        source.trigger(secure.url, certificate=certificate.read_text())
        source.settle()
        assert secure.ids() == ["a"]


def test_only_a_configured_proxy_is_used(tmp_path, endpoint):
    with Endpoint() as proxy:
        server = Server(tmp_path)
        server.environment |= {"http_proxy": proxy.url, "ALL_PROXY": proxy.url, "no_proxy": ""}
        with server:
            source = Source(server, "d")
            for key, setting in (("direct", None), ("proxied", proxy.url)):
                source.trigger(f"{endpoint.url}/hook", proxy=setting)
                source.put(key)
                source.settle()
        assert (endpoint.ids(), proxy.ids()) == (["direct"], ["proxied"])
        assert proxy.posts[0].path == f"{endpoint.url}/hook"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"url": None}, "'url' is missing"),
        ({"url": "ftp://127.0.0.1/x"}, "'url' must be an http"),
        ({"url": "127.0.0.1:80"}, "'url' must be an http"),
        ({"proxy": "nonsense"}, "'proxy' must be an http"),
        ({"secret": None}, "'secret' is missing"),
        ({"secret": "whsec_!"}, "base64"),
        ({"headers": {"A": "b\r\nC: d"}}, "the header A must be printable"),
        ({"headers": {"Webhook-Id": "1"}}, "sets the header Webhook-Id itself"),
        ({"mode": "all"}, "one of latestVersion, allVersionsAndDeletes"),
        ({"maxItems": 0}, "'maxItems' must be a whole number from 1"),
        ({"start": "yesterday"}, "'start' must be beginning, now, or a time"),
        ({"start": "9999-01-01"}, "still to come"),
        ({"filter": "c.n >"}, "in the filter"),
        ({"filter": "c.n = 1", "mode": ALL}, "write c.current.n"),
        ({"binding": "input"}, "only for the format azureFunctions"),
        ({"deadLetter": {"container": "c"}}, "own source"),
        ({"deadLetter": {"container": "dead", "tries": 1}}, "no field 'tries'"),
        ({"container": "none"}, "'none'"),
        ({"retries": 3}, "a trigger has no field 'retries'"),
    ],
)
def test_bad_definitions_are_refused(source, endpoint, fields, cause):
    reply = source.server.api("jobs", source.define_trigger(**{"url": endpoint.url} | fields))
    assert 400 <= reply.status < 500
    assert cause in reply.json["error"]["message"]
    assert source.call("GET").status == 404


def write_function(app, binding, **sections):
    file = app / "On Order" / "function.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    trigger = {"type": "cosmosDBTrigger", "direction": "in", "name": "orders"} | binding
    file.write_text(json.dumps({"bindings": [trigger]} | sections), encoding="utf-8-sig")
    return file


@pytest.mark.parametrize(
    "binding",
    [
        {"containerName": "c", "connection": "Cosmos", "leaseContainerName": "leases"}
        | {"startFromBeginning": True, "maxItemsPerInvocation": 2},
        {"CollectionName": "c", "connectionStringSetting": "Cosmos", "leaseCollectionName": "l"}
        | {"startFromBeginning": "True", "maxItemsPerInvocation": "2", "startFromTime": None},
    ],
    ids=["v4", "v3"],
)
def test_a_function_json_calls_its_custom_handler(source, endpoint, tmp_path, binding):
    written = [source.put(key, text='"\\') for key in "abc"]
    (tmp_path / "local.settings.json").write_text(json.dumps({"Values": {"DB": source.database}}))
    file = write_function(tmp_path, binding | {"databaseName": "%DB%"})
    done = source.server.run("apply", file, "--handler", endpoint.url)
    assert done.stdout == f"trigger {tmp_path.name}-On Order: created\n", done.stderr
    source.settle(f"{tmp_path.name}-On Order")
    assert [post.path for post in endpoint.posts] == ["/On%20Order"] * 2
    requests = [json.loads(post.body) for post in endpoint.posts]
    batches = [json.loads(json.loads(request["Data"]["orders"])) for request in requests]
    documents = [each | {"_lsn": n} for n, each in enumerate(written, 1)]
    assert batches == [documents[:2], documents[2:]]
    assert requests[0]["Metadata"]["sys"]["MethodName"] == "On Order"


@pytest.mark.parametrize(
    ("binding", "sections", "cause"),
    [
        ({"type": "queue"}, {}, "a binding of type 'queue' is not supported"),
        ({"partitionKey": "x"}, {}, "'partitionKey' is not supported"),
        ({"databaseName": "%UNSET_NAME%"}, {}, "%UNSET_NAME% is in neither"),
        ({"startFromBeginning": True, "startFromTime": "2020-01-01"}, {}, "not both"),
        ({}, {"disabled": True}, "'disabled' is not supported"),
    ],
)
def test_what_a_function_json_cannot_have(server, endpoint, tmp_path, binding, sections, cause):
    file = write_function(tmp_path, binding, **sections)
    done = server.run("apply", file, "--handler", endpoint.url)
    assert done.returncode == 1 and cause in done.stderr


def test_functions_of_one_name_get_a_job_each(source, endpoint, tmp_path):
    def apply(app, handler, *options):
        file = write_function(
            tmp_path / app, {"databaseName": source.database, "containerName": "c"}
        )
        return source.server.run("apply", file, "--handler", handler, *options)

    assert apply("tax", f"{endpoint.url}/tax").stdout == "trigger tax-On Order: created\n"
    assert apply("pay", f"{endpoint.url}/pay").stdout == "trigger pay-On Order: created\n"
    assert apply("pay", f"{endpoint.url}/pay").stdout == "trigger pay-On Order: unchanged\n"
    with Endpoint() as other:
        assert "calls another handler" in apply("old/pay", other.url).stderr
        assert apply("old/pay", other.url, "--name", "old").stdout == "trigger old: created\n"
        source.put("a")
        eventually(lambda: len(endpoint.posts) == 2 and other.posts)
    assert {post.path for post in endpoint.posts} == {"/tax/On%20Order", "/pay/On%20Order"}


def test_function_files_as_people_save_them(source, endpoint, tmp_path):
    file = write_function(tmp_path, {"databaseName": "%DB%", "containerName": "c"})
    clean = file.read_text(encoding="utf-8-sig")
    settings = f'{{ // Local.\n "Values": {{"URL": "a://b", "DB": "{source.database}",}}}}'
    (tmp_path / "local.settings.json").write_text(settings)

    def apply(text, encoding="utf-8"):
        file.write_text(text, encoding=encoding)
        done = source.server.run("apply", file, "--handler", endpoint.url)
        return done.stdout + done.stderr

    assert "created" in apply(clean)
    assert "unchanged" in apply("/* Orders. */" + clean.replace("}]", "},]") + " // End.")
    assert "UTF-16" in apply(clean, "utf-16")
    assert "line 3" in apply("// One.\n{\n bindings }")
    assert "'name'" in apply(clean.replace('"name"', '"name": "x", "name"')).replace('"', "'")


def check_order(received):
    """A version may come again, but only after a step back: none comes before its turn."""
    seen = defaultdict(list)
    for key, lsn, value in received:
        if (lsn, value) not in seen[key]:
            assert not seen[key] or lsn > seen[key][-1][0]
            seen[key].append((lsn, value))
    return {key: [value for _, value in versions] for key, versions in seen.items()}


@pytest.mark.parametrize("cycles", [5, pytest.param(40, marks=pytest.mark.slow)])
def test_a_flaky_endpoint_misses_nothing_through_crashes(tmp_path, cycles):
    dice = random.Random(cycles)
    answer = lambda _: dice.choice([200] * 12 + [500, 503, None])  # noqa: E731
    with Endpoint(answer) as every, Endpoint(answer) as latest, Server(tmp_path) as server:
        source = Source(server, "d")
        source.trigger(every.url, name="every", mode=ALL)
        source.trigger(latest.url, name="latest")
        acknowledged = write_through_crashes(source, seed=cycles, cycles=cycles)
        source.settle("every")
        source.settle("latest")
        stored = {each["id"]: each["value"] for each in source.documents()}

    histories = check_order(
        (
            (each["current"] or each["previous"])["id"],
            each["metadata"]["lsn"],
            each["current"].get("value"),
        )
        for each in every.accepted()
    )
    assert len(acknowledged) > 10 * cycles
    unread = {key: iter(values) for key, values in histories.items()}
    assert all(value in unread[key] for key, value in acknowledged)
    assert {key: values[-1] for key, values in histories.items() if values[-1]} == stored

    check_order((each["id"], each["_lsn"], each["value"]) for each in latest.accepted())
    last = {each["id"]: each["value"] for each in latest.accepted()}
    assert stored.items() <= last.items()


def test_a_restart_repeats_nothing_that_was_accepted(tmp_path, endpoint):
    with Server(tmp_path) as server:
        source = Source(server, "d")
        source.trigger(endpoint.url)
        source.put("a")
        eventually(endpoint.ids)
        server.stop()
        server.start()
        source.put("b")
        source.settle()
    assert endpoint.ids() == ["a", "b"]


def test_the_order_pipeline_example(monkeypatch):
    monkeypatch.setenv("PARALLAX_BINARY", str(BINARY))
    example = TESTS.parent / "examples/order_pipeline.py"
    output = subprocess.check_output([sys.executable, example], text=True, timeout=120)
    assert output.endswith("19 orders shipped, for 77700 cents\norder 7 set aside by payment\n")
