"""Unique keys, by every way that a document can be written."""

import json
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Server
from nosql_client import create_container

UPSERT = {"x-ms-documentdb-is-upsert": "True"}


class People:
    def __init__(self, server, database, keys=(["/v"],), **settings):
        self.server = server
        policy = {"uniqueKeys": [{"paths": paths} for paths in keys]}
        self.path = create_container(
            server, database, "c", ["/pk"], [], uniqueKeyPolicy=policy, **settings
        )

    def send(self, method, path, body=None, headers=None, pk="p"):
        return self.server.cosmos(method, f"{self.path}/{path}", body, headers, [pk])

    def put(self, name, pk="p", **values):
        return self.send("POST", "docs", {"id": name, "pk": pk} | values, UPSERT, pk).status

    def batch(self, *writes, atomic=True):
        headers = {"x-ms-cosmos-is-batch-request": "True", "x-ms-cosmos-batch-atomic": str(atomic)}
        headers["x-ms-cosmos-batch-continue-on-error"] = "True"
        bodies = [{"id": name, "pk": "p", "v": value} for name, value in writes]
        operations = [{"operationType": "Upsert", "resourceBody": body} for body in bodies]
        return [each["statusCode"] for each in self.send("POST", "docs", operations, headers).json]

    def run(self, source):
        self.send("POST", "sprocs", {"id": "s", "body": f"() => {{ {source} }}"}, UPSERT)
        return self.send("POST", "sprocs/s")

    def values(self):
        return {each["id"]: each.get("v") for each in self.send("GET", "docs").json["Documents"]}


@pytest.fixture
def people(server, database):
    return People(server, database)


def test_which_values_are_the_same(people):
    groups = [
        ["1", "1.0", "10e-1"],
        ["0", "-0.0"],
        ["10000000000000000", "1e16"],
        ["10000000000000001"],
        ['"1"', r'"\u0031"'],
        ['"a"'],
        ['"A"'],
        ['""'],
        ["true"],
        ["false"],
        ["null"],
        ["[]"],
        ["{}"],
        ["[1, 2]", "[1.0,2]"],
        ["[2, 1]"],
        ['{"a": 1, "b": 2}', '{"b": 2, "a": 1}'],
    ]
    for n, group in enumerate(groups):
        bodies = [f'{{"id": "{n}-{i}", "pk": "p", "v": {text}}}' for i, text in enumerate(group)]
        statuses = [people.send("POST", "docs", body).status for body in bodies]
        assert statuses == [201] + [409] * (len(group) - 1), group
    assert people.put("missing") == 409


def test_random_writes_agree_with_a_model(server, database):
    people = People(server, database, [["/v"], ["/_a", "/in/b"]])
    chance, model = random.Random(3), {}

    def clash(key, one, other_key, other):
        same = [one.get(name) == other.get(name) for name in ("v", "_a", "in")]
        return key[0] == other_key[0] and (same[0] or all(same[1:]))

    for _ in range(400):
        pk, name = key = chance.choice("pq"), chance.choice("abcd")
        values = {"v": chance.randrange(5), "_a": chance.choice([None, 1, 2])}
        values["in"] = {"b": chance.randrange(2)}
        verb, target = chance.choice(["POST", "POST", "PUT", "PATCH", "DELETE"]), key
        if verb == "POST":
            status = people.put(name, pk, **values)
        elif verb == "PUT":
            target = pk, chance.choice("abcd")
            status = people.send(
                verb, f"docs/{name}", values | {"id": target[1], "pk": pk}, pk=pk
            ).status
        else:
            patch = [{"op": "set", "path": "/v", "value": values["v"]}]
            values = model.get(key, {}) | {"v": values["v"]}
            status = people.send(verb, f"docs/{name}", patch, pk=pk).status
        others = {each: model[each] for each in model if each != key}
        if verb != "POST" and key not in model:
            assert status == 404
        elif verb == "DELETE":
            assert status == 204
            model = others
        elif target in others or any(clash(key, values, *each) for each in others.items()):
            assert status == 409
        else:
            assert status == (200 if key in model else 201)
            model = others | {target: values}
    assert people.values() == {name: each["v"] for (pk, name), each in model.items() if pk == "p"}


def test_batches_check_each_step_and_keep_no_claim_when_they_fail(people):
    assert people.batch(("a", 1), ("b", 1)) == [424, 409]
    assert people.batch(("b", 1), ("a", 2)) == [201, 201]
    assert people.batch(("a", 1), ("b", 2)) == [409, 424]
    assert people.batch(("a", 3), ("b", 2), ("a", 1)) == [200, 200, 200]
    assert people.batch(("c", 1), ("c", 3), ("d", 2), atomic=False) == [409, 201, 409]
    assert people.values() == {"a": 1, "b": 2, "c": 3}


def test_a_procedure_hears_of_a_clash_and_keeps_no_claim_when_it_fails(people):
    create = """const create = (id, v, then) =>
        __.createDocument(__.getSelfLink(), {id, pk: 'p', v}, then);"""
    heard = people.run(
        create + "create('a', 1, () => create('b', 1, (e) => __.response.setBody(e.number)))"
    )
    assert heard.json == 409
    assert people.run(create + "create('c', 2, () => { throw new Error('no') })").status == 400
    assert people.put("d", v=2) == 201
    # A new document's rid is not settled until the commit, which is too late to check it.
    early = people.run(create + "create('e', 3, (_, made) => create('f', made._rid))")
    assert (early.status, "unique key" in early.text) == (400, True)
    assert people.values() == {"a": 1, "d": 2}


def test_an_expired_document_gives_up_its_key_for_good(server, database):
    people = People(server, database, defaultTtl=-1)
    assert [people.put(name, v=name, ttl=1) for name in "ab"] == [201, 201]
    assert people.put("c", v="a") == 409
    time.sleep(1.1)
    assert [people.put("c", v="a"), people.put("b", v="new"), people.put("d", v="b")] == [201] * 3
    definition = server.cosmos("GET", people.path).json
    assert server.cosmos("PUT", people.path, definition | {"defaultTtl": None}).status == 200
    assert people.values() == {"c": "a", "b": "new", "d": "b"}


def test_one_of_several_concurrent_writers_wins(people):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: people.put(str(n), v=n // 8), range(240)))
    assert sorted(people.values().values()) == list(range(30))


def test_deleting_a_partition_frees_its_keys_and_no_others(server, database, people):
    server.load(database, "c", [{"id": str(n), "pk": "p", "v": n} for n in range(1100)])
    assert people.put("kept", "q", v=1) == 201
    assert people.send("POST", "operations/partitionkeydelete").status == 200
    assert people.values() == {}
    assert [people.put("new", pk, v=1) for pk in "pq"] == [201, 409]


def test_an_import_reports_each_clash_and_claims_survive_a_crash(tmp_path):
    with Server(tmp_path) as server:
        people = People(server, "d")
        lines = (
            json.dumps({"id": name, "pk": "p", "v": v})
            for name, v in zip("abc", [1, 1, 2], strict=True)
        )
        report = server.api("import/d/c", "\n".join(lines)).json
        assert (report["written"], [each["line"] for each in report["errors"]]) == (2, [2])
        server.stop(signal.SIGKILL)
        server.start()
        assert [people.put("d", v=v) for v in (1, 2, 3)] == [409, 409, 201]


def test_the_policy_is_checked_and_fixed(server, database, people):
    definition = server.cosmos("GET", people.path).json

    def with_keys(*keys):
        return definition | {"uniqueKeyPolicy": {"uniqueKeys": [{"paths": each} for each in keys]}}

    assert server.cosmos("PUT", people.path, with_keys(["/w"])).status == 403
    for keys in ([[]], [["v"]], [["/_ts"]], [["/a/[]/b"]], [["/v"] * 17], [["/v"]] * 11):
        reply = server.cosmos("POST", f"/dbs/{database}/colls", with_keys(*keys) | {"id": "new"})
        assert (reply.status, "unique" in reply.text) == (400, True)
