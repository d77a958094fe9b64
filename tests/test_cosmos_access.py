"""Read-only keys and resource tokens, over plain HTTP. test_cosmos_scenario.py uses the SDKs."""

import base64
import hmac
import json
import re
import signal
import struct
import time
import urllib.parse

import pytest
from azure.cosmos import CosmosClient
from azure.cosmos.exceptions import CosmosHttpResponseError
from harness import TESTS, Server
from nosql_client import QUERY, create_container

SOURCE = TESTS.parent / "src/api"
ROUTES = re.findall(r'\{"([A-Z]+)", "([^"]*)", k', (SOURCE / "cosmos/cosmos_api.cc").read_text())
FEED = {"A-IM": "Incremental Feed"}
BATCH = {"x-ms-cosmos-is-batch-request": "True", "x-ms-cosmos-batch-atomic": "True"}
BULK = BATCH | {"x-ms-cosmos-batch-atomic": "False"}
# What the route table calls methods, beside those of HTTP.
METHODS = {
    "QUERY": ("POST", QUERY),
    "PLAN": ("POST", {"x-ms-cosmos-is-query-plan-request": "True"}),
    "BATCH": ("POST", BATCH),
    "CHANGES": ("GET", FEED),
}
RUN = "function (code) { new Function(code)(); }"


class Shop:
    """A database whose container `x` has a document `x` in the partitions mine and yours."""

    def __init__(self, server, name):
        self.server, self.name = server, name
        documents = [
            {"id": "x", "pk": "mine"},
            {"id": "y", "pk": "mine"},
            *({"id": each, "pk": "yours", "secret": "SECRET"} for each in "xz"),
        ]
        self.path = create_container(server, name, "x", ["/pk"], documents, analyticalStorageTtl=-1)
        create_container(server, name, "other", ["/pk"], [])
        self.user = f"/dbs/{name}/users/x"
        self.owner("POST", f"/dbs/{name}/users", {"id": "x"})
        self.owner("POST", f"{self.path}/sprocs", {"id": "x", "body": RUN})

    def owner(self, method, path, body=None, **options):
        reply = self.server.cosmos(method, path, body, **options)
        assert reply.status < 300, reply.text
        return reply

    def permit(self, mode, link="", key=None, headers=None, **more):
        body = {"id": "x", "permissionMode": mode, "resource": self.path[1:] + link}
        body |= ({"resourcePartitionKey": [key]} if key else {}) | more
        headers = {"x-ms-documentdb-is-upsert": "True"} | (headers or {})
        return self.server.cosmos("POST", f"{self.user}/permissions", body, headers)

    def holder(self, *arguments, **options):
        """Makes requests with the token of a new permission."""
        return self.using(self.permit(*arguments, **options).json["_token"])

    def using(self, token):
        def call(method, path, body=None, headers=None, key="mine"):
            headers = {"authorization": urllib.parse.quote(token)} | (headers or {})
            if key:
                headers["x-ms-documentdb-partitionkey"] = json.dumps([key])
            path = path if path.startswith("/") else f"{self.path}/{path}"
            return self.server.request(method, path, body, headers)

        return call

    def walk(self, call):
        """The routes that do not turn `call` away. Those that delete come last, deepest first."""
        passed = set()
        for name, pattern in sorted(ROUTES, key=lambda r: (r[0] == "DELETE", -len(r[1]))):
            method, headers = METHODS.get(name, (name, {}))
            path = pattern.replace("*", self.name, pattern.startswith("/dbs")).replace("*", "x")
            body = {"id": "x", "pk": "mine", "query": "SELECT 1"} if method != "GET" else None
            reply = call(method, path or "/", body, headers)
            assert reply.status < 500, reply.text
            if reply.status not in (401, 403):
                passed.add(f"{name} {pattern.replace('/dbs/*/colls/*', 'C')}")
        return passed


@pytest.fixture
def shop(server, database):
    return Shop(server, database)


def routes(pattern):
    every = (f"{name} {path.replace('/dbs/*/colls/*', 'C')}" for name, path in ROUTES)
    return {route for route in every if re.fullmatch(pattern, route)}


READS = "(GET|QUERY|PLAN|CHANGES)"
DESCRIPTIONS = "GET |GET C|GET C/pkranges|PLAN C/docs"


def test_no_route_opens_without_credentials(server, shop):
    assert len(ROUTES) > 50
    assert shop.walk(server.request) == set()
    for forged in ("type=master&ver=1.0&sig=", "type=resource&ver=1&sig=" + "00" * 80, "type=aad"):
        assert shop.walk(shop.using(forged)) == set()
    assert shop.walk(server.cosmos) == routes(".*")


def test_the_read_only_key_only_reads(server, shop):
    def reader(method, path, body, headers):
        signed = server.sign(method, path, key=server.read_only_key)
        return server.request(method, path, body, signed | headers)

    assert shop.walk(reader) == routes(f"{READS} (?!.*permissions).*")


@pytest.mark.parametrize(
    ("permission", "opened"),
    [
        (("Read",), f"{READS} C.*"),
        (("All",), r"\w+ C.*"),
        (("Read", "", "mine"), f"{READS} C/docs.*"),
        (("All", "", "mine"), r"\w+ C/(docs|operations).*|POST C/sprocs/\*"),
        (("All", "", "yours"), ""),
        (("Read", "/docs/x", "mine"), r"GET C/docs/\*"),
        (("All", "/docs/x", "mine"), r"\w+ C/docs/\*"),
        (("All", "/docs/y", "mine"), ""),
        (("Read", "/sprocs/x"), r"GET C/sprocs/\*"),
        (("All", "/sprocs/x"), r"(GET|PUT|DELETE) C/sprocs/\*"),
    ],
)
def test_a_token_opens_just_its_routes(shop, permission, opened):
    assert shop.walk(shop.holder(*permission)) == routes(f"{DESCRIPTIONS}|{opened}")


def test_a_token_tells_nothing_of_other_containers(shop):
    assert shop.walk(shop.holder("All", resource=f"dbs/{shop.name}/colls/other")) == {"GET "}
    assert shop.holder("All")("GET", f"/dbs/{shop.name}/colls/absent").status == 403


def test_a_partitions_token_reaches_no_other(shop):
    def yours():
        return shop.owner("GET", f"{shop.path}/docs", partition=["yours"]).json["Documents"]

    before = yours()
    by_rid = "/" + before[1]["_self"]
    move = "const r = getContext().getRequest(); r.setBody({...r.getBody(), pk: 'yours'})"
    trigger = {"id": "t", "body": f"() => {{ {move} }}", "triggerType": "Pre"}
    shop.owner("POST", f"{shop.path}/triggers", trigger | {"triggerOperation": "All"})
    call = shop.holder("All", key="mine")
    intruder = {"id": "z", "pk": "yours"}
    read = {"operationType": "Read", "id": "z", "partitionKey": '["yours"]'}
    upsert = {"operationType": "Upsert", "resourceBody": intruder}
    show = "(error, found) => __.response.setBody(found)"
    attempts = [
        ("GET", "docs/z"),
        ("GET", by_rid),
        ("PUT", by_rid, intruder),
        ("DELETE", by_rid),
        ("PUT", "docs/x", intruder),
        ("PATCH", "docs/x", [{"op": "set", "path": "/pk", "value": "yours"}]),
        ("POST", "docs", intruder, {"x-ms-documentdb-is-upsert": "True"}),
        ("POST", "docs", {"id": "n", "pk": "mine"}, {"x-ms-documentdb-pre-trigger-include": "t"}),
        *(("POST", "docs", [each], how) for each in (read, upsert) for how in (BATCH, BULK)),
        ("POST", "sprocs/x", [f"__.readDocument('{by_rid}', {show})"]),
        ("POST", "sprocs/x", [f"__.queryDocuments(__.getSelfLink(), 'SELECT * FROM c', {show})"]),
        ("POST", "sprocs/x", [f"__.upsertDocument(__.getSelfLink(), {json.dumps(intruder)})"]),
    ]
    scopes = [{"x-ms-documentdb-partitionkeyrangeid": str(each)} for each in range(4)]
    scopes += [{}, {"x-ms-start-epk": "00", "x-ms-end-epk": "FF"}, {"x-ms-continuation": "00"}]
    for scope in scopes:
        attempts += [("GET", "docs", None, scope), ("GET", "docs", None, scope | FEED)]
        for clause in ("", "WHERE c.pk = 'yours'", "WHERE c.secret > ''", "ORDER BY c.secret"):
            attempts.append(("POST", "docs", {"query": f"SELECT * FROM c {clause}"}, scope | QUERY))
    attempts.append(("POST", "operations/partitionkeydelete"))
    shown = ""
    for attempt in attempts:
        shown += call(*attempt).text
        assert [call(*attempt, key=key).status for key in ("yours", None)] == [403, 403], attempt
    assert '"pk":"mine"' in shown
    assert "SECRET" not in shown
    assert yours() == before


def test_a_documents_token_keeps_to_that_document(shop):
    x, y = shop.owner("GET", f"{shop.path}/docs", partition=["mine"]).json["Documents"]
    call = shop.holder("All", key="mine", resource=x["_self"])
    assert [call("GET", "/" + each["_self"]).status for each in (x, y)] == [200, 403]
    assert call("PUT", "docs/x", x | {"id": "moved"}).status == 403
    assert call("PUT", "docs/x", x, {"x-ms-documentdb-post-trigger-include": "t"}).status == 403
    assert call("PUT", "docs/x", x).status == 200


def test_a_token_lasts_as_long_as_what_it_was_granted(shop):
    def status(call):
        return call("GET", "docs/x").status

    first = shop.holder("Read")
    assert (status(shop.holder("Read")), status(first)) == (200, 200)
    second = shop.holder("All")
    assert (status(second), status(first)) == (200, 401)
    shop.owner("DELETE", f"{shop.user}/permissions/x")
    third = shop.holder("All")
    assert (status(third), status(second)) == (200, 401)
    shop.owner("DELETE", shop.path)
    create_container(shop.server, shop.name, "x", ["/pk"], [{"id": "x", "pk": "mine"}])
    assert status(third) == 403
    fourth = shop.holder("All")
    assert status(fourth) == 200
    shop.owner("DELETE", shop.user)
    assert status(fourth) == 401


def test_expiry(shop):
    def permit(seconds):
        return shop.permit("Read", headers={"x-ms-documentdb-expiry-seconds": str(seconds)})

    assert [permit(each).status for each in (599, 86401, "soon")] == [400] * 3
    for reply, life in [(permit(600), 600), (permit(86400), 86400), (shop.permit("Read"), 3600)]:
        start, secret = reply.json["_token"].split("sig=")
        token = bytes.fromhex(secret)
        assert struct.unpack_from("<q", token, 32)[0] / 1000 == pytest.approx(
            time.time() + life, abs=60
        )
    # The account key's holder can seal a token whose time has passed.
    claims = struct.pack("<q", int(time.time() - 1) * 1000) + token[40:]
    seal = hmac.digest(base64.b64decode(shop.server.key), b"resource token\n" + claims, "sha256")
    reply = shop.using(f"{start}sig={(seal + claims).hex()}")("GET", "docs/x")
    assert (reply.status, "expired" in reply.text) == (403, True)
    for place in range(len(token)):
        changed = token[:place] + bytes([token[place] ^ 1]) + token[place + 1 :]
        for damaged in (changed, token[:place]):
            assert shop.using(f"{start}sig={damaged.hex()}")("GET", "docs/x").status == 401


def test_a_permission_that_is_unclear_is_refused(shop):
    create_container(shop.server, "elsewhere", "x", ["/pk"], [])
    assert shop.permit("Read").status == 201
    for reply, status, cause in [
        (shop.permit("Write"), 400, "All or Read"),
        (shop.permit("All", resourcePartitonKey=["mine"]), 400, "resourcePartitonKey"),
        (shop.permit("All", resourcePartitionKey=[]), 400, "1 value"),
        (shop.permit("All", "/docs/x"), 400, "needs a resourcePartitionKey"),
        (shop.permit("All", "/docs"), 400, "link of a container"),
        (shop.permit("All", resource=f"dbs/{shop.name}"), 400, "link of a container"),
        (shop.permit("All", resource="dbs/elsewhere/colls/x"), 400, "user's database"),
        (shop.permit("All", "s"), 404, "no container"),
        (shop.permit("All", id="twin"), 409, "already has"),
    ]:
        assert (reply.status, cause in reply.text) == (status, True), reply.text


def test_keys_tokens_and_offers_survive_a_crash(tmp_path):
    with Server(tmp_path) as server:
        shop = Shop(server, "d")
        shop.owner("POST", "/dbs", {"id": "shared"}, headers={"x-ms-offer-throughput": "700"})
        call = shop.holder("Read", key="mine")
        before = server.read_only_key, shop.owner("GET", "/offers").json
        server.stop(signal.SIGKILL)
        server.start()
        assert (server.read_only_key, shop.owner("GET", "/offers").json) == before
        assert call("GET", "docs/x").status == 200


def test_the_python_sdk_reads_a_partitions_feed_with_its_token(shop):
    token = shop.permit("Read", key="mine").json["_token"]
    with CosmosClient(shop.server.endpoint, {shop.path[1:]: token}) as client:
        container = client.get_database_client(shop.name).get_container_client("x")
        changes = container.query_items_change_feed(partition_key="mine", start_time="Beginning")
        assert sorted(each["id"] for each in changes) == ["x", "y"]
        with pytest.raises(CosmosHttpResponseError, match="one partition key"):
            list(container.query_items_change_feed(partition_key="yours", start_time="Beginning"))


def test_a_permission_on_a_documents_own_link_needs_no_partition_key(shop):
    document = shop.owner("GET", f"{shop.path}/docs/x", partition=["mine"]).json
    permission = shop.permit("Read", resource=document["_self"]).json
    assert permission["resourcePartitionKey"] == ["mine"]
    with CosmosClient(shop.server.endpoint, {shop.path[1:]: permission["_token"]}) as client:
        container = client.get_database_client(shop.name).get_container_client("x")
        assert container.read_item("x", "mine") == document
        with pytest.raises(CosmosHttpResponseError, match="one partition key"):
            container.read_item("x", "yours")
