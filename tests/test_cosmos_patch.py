"""Partial updates, through the Python SDK and against a model."""

import copy
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from azure.core import MatchConditions
from azure.cosmos import exceptions


def op(verb, path, value=None):
    return {"op": verb, "path": path, "from" if verb == "move" else "value": value}


def own(document):
    return {name: value for name, value in document.items() if not name.startswith("_")}


def test_every_operation_reaches_rows_and_columns(server, database, things):
    before = things.create_item({"id": "a", "pk": "p", "n": 1, "tags": ["x", "z"], "old": True})
    operations = [
        op("add", "/tags/1", "y"),
        op("add", "/tags/-", "end"),
        op("set", "/tags/0", "first"),
        op("set", "/a~1b~0", {"deep": None}),
        op("replace", "/a~1b~0/deep", 5),
        op("incr", "/n", 41),
        op("incr", "/fresh", -2),
        op("move", "/moved", "/tags/2"),
        op("remove", "/old"),
    ]
    after = things.patch_item("a", "p", operations)
    assert own(after) == {
        "id": "a",
        "pk": "p",
        "n": 42,
        "tags": ["first", "y", "end"],
        "a/b~": {"deep": 5},
        "fresh": -2,
        "moved": "z",
    }
    assert after["_rid"] == before["_rid"] and after["_etag"] != before["_etag"]
    assert things.read_item("a", "p") == after
    assert server.sql(database, "SELECT n, moved FROM things") == [[42, "z"]]


def test_conditions_and_etags(things):
    first = things.create_item({"id": "a", "pk": "p", "stock": 1})
    take = [op("incr", "/stock", -1)]
    in_stock = "FROM c WHERE c.stock > 0 AND c._ts > 0"
    assert things.patch_item("a", "p", take, filter_predicate=in_stock)["stock"] == 0
    stale = {"etag": first["_etag"], "match_condition": MatchConditions.IfNotModified}
    for guard in [{"filter_predicate": in_stock}, {"filter_predicate": "from c where c.no"}, stale]:
        with pytest.raises(exceptions.CosmosAccessConditionFailedError):
            things.patch_item("a", "p", take, **guard)
    with pytest.raises(exceptions.CosmosHttpResponseError, match="condition") as refusal:
        things.patch_item("a", "p", take, filter_predicate="FROM c WHERE (")
    assert refusal.value.status_code == 400
    with pytest.raises(exceptions.CosmosResourceNotFoundError):
        things.patch_item("absent", "p", take)
    assert things.read_item("a", "p")["stock"] == 0


def test_refusals_name_their_cause_and_change_nothing(things):
    before = things.create_item({"id": "a", "pk": "p", "s": "text", "list": [1], "top": 2**63 - 1})
    for operations, cause in [
        ([op("set", "/id", "b")], "id cannot be patched"),
        ([op("move", "/other", "/id")], "id cannot be patched"),
        ([op("remove", "/pk")], "partition key cannot be patched"),
        ([op("set", "/_ts", 1)], "_ts cannot be patched"),
        ([op("set", "/x", 1)] * 10, "1 to 10 operations"),
        ([op("copy", "/x", 1)], "op must be"),
        ([op("set", "x", 1)], "must name a property"),
        ([op("set", "/x~", 1)], "written as ~0"),
        ([{"op": "set", "path": "/x"}], "needs a value"),
        ([op("replace", "/x", 1)], r"operation 2 \(replace /x\).*nothing at 'x'"),
        ([op("set", "/x/y", 1)], "nothing at 'x'"),
        ([op("add", "/list/2", 1)], "not an index"),
        ([op("add", "/s/0", 1)], "neither an object nor an array"),
        ([op("incr", "/s", 1)], "not a number"),
        ([op("incr", "/top", "1")], "must be a number"),
        ([op("incr", "/top", 1)], "64-bit"),
        ([op("incr", "/new", 1e308)] * 2, "past any double"),
        ([op("move", "/list/0", "/list")], "into itself"),
    ]:
        with pytest.raises(exceptions.CosmosHttpResponseError, match=cause) as refusal:
            things.patch_item("a", "p", [op("set", "/s", "changed"), *operations])
        assert refusal.value.status_code == 400
    assert things.read_item("a", "p") == before


def test_a_patch_cannot_outgrow_the_limits_of_a_document(things):
    deep = json.loads('{"d":' * 100 + "1" + "}" * 100)
    things.create_item({"id": "a", "pk": "p", "big": "x" * 1_500_000, "d": deep})
    for operation, status in [
        (op("set", "/more", "x" * 1_000_000), 413),
        (op("set", "/d" * 100, deep), 400),
    ]:
        with pytest.raises(exceptions.CosmosHttpResponseError) as refusal:
            things.patch_item("a", "p", [operation])
        assert refusal.value.status_code == status


def test_a_nested_partition_key_cannot_be_changed_through_its_parent(server, database, things):
    definition = {"id": "nested", "partitionKey": {"paths": ["/home/city"]}}
    server.cosmos("POST", f"/dbs/{database}/colls", definition)
    docs = f"/dbs/{database}/colls/nested/docs"
    server.cosmos("POST", docs, {"id": "a", "home": {"city": "Oslo"}})
    for city, status in [("Oslo", 200), ("Rome", 400)]:
        body = [op("set", "/home", {"city": city, "zip": 1})]
        assert server.cosmos("PATCH", f"{docs}/a", body, partition=["Oslo"]).status == status


def test_numbers_keep_their_spelling_and_integers_stay_exact(server, database, things):
    docs = f"/dbs/{database}/colls/things/docs"
    kept = '"price":1.50,"long":123456789012345678901234567890,"e":1E+2'
    server.cosmos("POST", docs, f'{{"id":"a","pk":"p",{kept},"n":9007199254740993,"f":0.5}}')
    body = """[{"op": "incr", "path": "/n", "value": 1}, {"op": "incr", "path": "/n", "value": 1.0},
        {"op": "incr", "path": "/f", "value": 2}, {"op": "set", "path": "/s", "value": [2.10]}]"""
    reply = server.cosmos("PATCH", f"{docs}/a", body, partition=["p"])
    assert f'{kept},"n":9007199254740995,"f":2.5,"s":[2.10],' in reply.text
    rounding = server.cosmos("PATCH", f"{docs}/a", [op("incr", "/long", 1)], partition=["p"])
    assert rounding.status == 400


def test_concurrent_increments_lose_no_update(server, database, things):
    things.create_item({"id": "a", "pk": "p", "n": 0})

    def increment(turn):
        body = {"operations": [op("incr", "/n", 1)]}
        if turn % 2:
            body["condition"] = "FROM c WHERE c.n >= 0"
        path = f"/dbs/{database}/colls/things/docs/a"
        return server.cosmos("PATCH", path, body, partition=["p"]).json["n"]

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(increment, range(400))) == list(range(1, 401))
    assert server.sql(database, "SELECT n FROM things") == [[400]]


def locate(document, path):
    """The model's parent and key for a path. LookupError or ValueError means a refusal."""
    parent, key = {"": document}, ""
    for step in path.split("/")[1:]:
        parent, key = parent[key], step
        if isinstance(parent, list):
            key = len(parent) if step == "-" else int(step)
            if key > len(parent):
                raise IndexError(step)
        elif not isinstance(parent, dict):
            raise KeyError(step)
    return parent, key


def apply_to_model(document, operation):
    verb, value = operation["op"], copy.deepcopy(operation.get("value"))
    if verb == "move":
        if operation["path"].startswith(operation["from"] + "/"):
            raise ValueError(operation)
        parent, key = locate(document, operation["from"])
        verb, value = "add", parent.pop(key)
    parent, key = locate(document, operation["path"])
    exists = key in (parent if isinstance(parent, dict) else range(len(parent)))
    if verb in ("replace", "remove") and not exists:
        raise KeyError(key)
    if verb == "incr" and exists:
        if type(parent[key]) not in (int, float):
            raise ValueError(operation)
        value += parent[key]
    if verb == "remove":
        del parent[key]
    elif isinstance(parent, list) and (verb == "add" or not exists):
        parent.insert(key, value)
    else:
        parent[key] = value


def random_value(rng, depth=2):
    if depth == 0 or rng.random() < 0.4:
        return rng.choice([None, True, 'q"é', 7, -3, 0.25])
    values = [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return values if rng.random() < 0.5 else dict(zip("ab0", values, strict=False))


def random_path(rng, value):
    path = "/" + (step := rng.choice("abc"))
    value = value.get(step)
    while rng.random() < (0.7 if isinstance(value, dict | list) else 0.05):
        if isinstance(value, list):
            value = {str(index): each for index, each in enumerate(value)}
            step = rng.choice("0012-")
        else:
            step = rng.choice("ab0")
        path += "/" + step
        value = value.get(step) if isinstance(value, dict) else None
    return path


def test_random_patches_agree_with_a_model(server, database, things):
    rng = random.Random(3)
    model = own(things.create_item({"id": "a", "pk": "p"}))
    path = f"/dbs/{database}/colls/things/docs/a"
    statuses = []
    for _ in range(1500):
        operations = []
        for verb in rng.choices(["add", "set", "replace", "remove", "incr", "move"], k=2):
            values = {"move": random_path(rng, model), "incr": rng.choice([1, -5, 0.5])}
            value = values.get(verb, random_value(rng))
            operations.append(op(verb, random_path(rng, model), value))
        patched, expected = copy.deepcopy(model), 200
        try:
            for operation in operations:
                apply_to_model(patched, operation)
        except (LookupError, ValueError):
            patched, expected = model, 400
        reply = server.cosmos("PATCH", path, operations, partition=["p"])
        assert reply.status == expected, (model, operations, reply.text)
        if expected == 200:
            assert list(own(reply.json).items()) == list(patched.items()), (model, operations)
        model = patched
        statuses.append(expected)
    assert own(things.read_item("a", "p")) == model
    assert min(statuses.count(200), statuses.count(400)) > 300
