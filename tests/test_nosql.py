"""NoSQL queries through the Python SDK, and the parts of the protocol that only other SDKs use."""

import json
import math
import random

import pytest
from azure.cosmos import CosmosClient, PartitionKey, exceptions
from harness import TESTS, Server
from nosql_client import FILTER_MARK, create_container, documents_read, page, plan, run

PAGING = json.loads((TESTS / "queries/nosql/paging.json").read_text())


def make_documents(count=24):
    pick = random.Random(7)
    for number in range(count):
        fields = {
            "rank": pick.choice([None, True, 1, 2, 2, 2.5, "a", "b"]),
            "group": pick.choice("wxyz"),
            "amount": pick.randrange(100),
            "tags": [pick.choice("pqr") for _ in range(pick.randrange(4))],
            "long": "k" * 900 + pick.choice("abc"),
        }
        kept = {name: value for name, value in fields.items() if pick.random() < 0.85}
        yield {"id": f"d{number}", "pk": f"p{number % 7}", "n": number} | kept


def connect(server, database, container):
    client = CosmosClient(server.endpoint, server.key)
    return client.get_database_client(database).get_container_client(container)


def query(container, text, **options):
    return container.query_items(text, enable_cross_partition_query=True, **options)


@pytest.fixture(scope="module")
def mixed(server):
    return create_container(server, "shared", "mixed", ["/pk"], make_documents())


@pytest.mark.parametrize("text", PAGING)
def test_every_page_size_gives_the_same_rows(server, mixed, text):
    container = connect(server, "shared", "mixed")
    whole = list(query(container, text, max_item_count=-1))
    assert whole
    for size in range(1, len(whole) + 2):
        pages = [list(each) for each in query(container, text, max_item_count=size).by_page()]
        assert [row for each in pages for row in each] == whole
        assert max(map(len, pages)) <= size


def test_tokens_are_small_and_survive_a_restart(tmp_path):
    begun = {}
    with Server(tmp_path) as server:
        create_container(server, "d", "c", ["/pk"], make_documents())
        container = connect(server, "d", "c")
        for text in PAGING:
            pages = query(container, text, max_item_count=2).by_page()
            begun[text] = list(next(pages)), pages.continuation_token
    assert max(len(token or "") for _, token in begun.values()) < 1100
    with Server(tmp_path) as server:
        container = connect(server, "d", "c")
        for text, (first, token) in begun.items():
            pages = query(container, text, max_item_count=3).by_page(token) if token else []
            assert first + [row for each in pages for row in each] == list(query(container, text))


@pytest.mark.parametrize("order", ["", "ORDER BY c.n DESC"])
def test_writes_between_pages_leave_other_rows_alone(server, database, order):
    create_container(server, database, "c", ["/pk"], make_documents())
    container, seen = connect(server, database, "c"), []
    for each in query(container, f"SELECT * FROM c {order}", max_item_count=3).by_page():
        for row in each:
            seen.append(row["id"])
            container.delete_item(row, row["pk"])
            if row["id"].startswith("d"):
                container.create_item({"id": f"new {row['id']}", "pk": row["id"], "n": 10})
    assert sorted(id for id in seen if id.startswith("d")) == sorted(f"d{n}" for n in range(24))


def test_a_query_reads_only_what_its_keys_and_its_page_need(server, mixed):
    for text, count in {
        "WHERE c.pk = 'p1'": 4,
        "WHERE c.pk IN ('p1', 'p6', 7) AND c.amount > 5": 7,
        "WHERE c.id = 'd8' AND 'p1' = c.pk": 1,
        "WHERE (c.id = 'd8' AND c.pk = 'p1') OR (c.id = 'd2' AND c.pk = 'p2') OR c.pk = 'p1'": 5,
        "WHERE c.pk = 'p1' AND c.pk = 'p2'": 0,
        "WHERE c.pk = 'p1' OR c.n = 3": 24,
    }.items():
        assert documents_read(server, mixed, f"SELECT * FROM c {text}") == count, text
    headers = {"x-ms-max-item-count": "5"}
    token = page(server, mixed, "SELECT * FROM c", headers=headers).headers["x-ms-continuation"]
    assert (
        documents_read(server, mixed, "SELECT * FROM c", headers | {"x-ms-continuation": token})
        == 6
    )


def test_a_filter_on_the_key_finds_every_spelling_of_it(server, database):
    keys = [0, -0.0, 1, 1e21, "1", "", True, None]
    documents = [{"id": str(place), "pk": key} for place, key in enumerate(keys)]
    container = create_container(server, database, "c", ["/pk"], documents)
    for key in keys:
        parameters = [{"name": "@key", "value": key}]
        pinned = run(server, container, "SELECT VALUE c.id FROM c WHERE c.pk = @key", parameters)
        scanned = run(
            server, container, "SELECT VALUE c.id FROM c WHERE [c.pk] = [@key]", parameters
        )
        assert pinned == scanned != []


@pytest.mark.parametrize("condition", ["STARTSWITH(c.{}, 'a')", "c.{} LIKE 'a%'"])
def test_a_prefix_of_a_key_or_an_id_is_not_taken_for_the_whole(server, database, condition):
    documents = [{"id": name, "pk": name} for name in ("a", "ab", "b")]
    container = create_container(server, database, "c", ["/pk"], documents)
    text = "SELECT VALUE c.id FROM c WHERE "
    assert sorted(run(server, container, text + condition.format("pk"))) == ["a", "ab"]
    assert run(server, container, f"{text} c.pk = 'ab' AND {condition.format('id')}") == ["ab"]


def test_scopes_part_the_container(server, mixed):
    container, text = connect(server, "shared", "mixed"), "SELECT VALUE c.n FROM c"
    assert sorted(container.query_items(text, partition_key="p3")) == [3, 10, 17]
    by_feed_range = [
        n
        for each in container.read_feed_ranges()
        for n in container.query_items(text, feed_range=each)
    ]
    halves = [{"x-ms-end-epk": "1C"}, {"x-ms-start-epk": "1C", "x-ms-end-epk": "FF"}]
    by_hash = [run(server, mixed, text, headers=half) for half in halves]
    assert all(by_hash)
    assert sorted(by_feed_range) == sorted(by_hash[0] + by_hash[1]) == list(range(24))


def test_a_hierarchical_key_may_stop_short(server, database):
    documents = [{"id": f"{t}{u}", "tenant": t, "user": u} for t in "abc" for u in range(3)]
    path = create_container(server, database, "c", ["/tenant", "/user"], documents)
    container, text = connect(server, database, "c"), "SELECT VALUE c.id FROM c"
    assert sorted(container.query_items(text, partition_key=["b"])) == ["b0", "b1", "b2"]
    assert list(container.query_items(text, partition_key=["b", 1])) == ["b1"]
    assert len(run(server, path, text, headers={"x-ms-documentdb-partitionkey": '["b"]'})) == 3
    assert documents_read(server, path, f"{text} WHERE c.tenant = 'b'") == 3
    [prefix] = plan(server, path, f"{text} WHERE c.tenant = 'b'").json["queryRanges"]
    assert prefix["max"] == prefix["min"] + "FF"


def test_read_many_and_catalog_queries(server, mixed):
    container = connect(server, "shared", "mixed")
    found = container.read_items([("d1", "p1"), ("d8", "p1"), ("d2", "p2"), ("d2", "p3")])
    assert sorted(item["id"] for item in found) == ["d1", "d2", "d8"]
    client = CosmosClient(server.endpoint, server.key)
    by_id = "SELECT * FROM root r WHERE r.id = @id"
    [shared] = client.query_databases(by_id, [{"name": "@id", "value": "shared"}])
    containers = client.get_database_client(shared).query_containers
    assert [each["id"] for each in containers(by_id, [{"name": "@id", "value": "mixed"}])] == [
        "mixed"
    ]


@pytest.mark.parametrize("direction", ["ASC", "DESC"])
def test_a_resume_filter_starts_at_its_row(server, mixed, direction):
    info = plan(server, mixed, f"SELECT VALUE c.n FROM c ORDER BY c.rank {direction}").json[
        "queryInfo"
    ]
    text = info["rewrittenQuery"].replace(FILTER_MARK, "true")
    rows = run(server, mixed, text)
    keys = [json.dumps(row["orderByItems"][0].get("item", [])) for row in rows]
    small_pages = {"x-ms-max-item-count": "4"}
    for place, (row, key) in enumerate(zip(rows, keys, strict=True)):
        for resume, start in (
            ({"rid": row["_rid"], "exclude": False}, place),
            ({"rid": row["_rid"], "exclude": True}, place + 1),
            ({"exclude": False}, keys.index(key)),
            ({"exclude": True}, keys.index(key) + keys.count(key)),
        ):
            resume["value"] = [json.loads(key)]
            assert (
                run(server, mixed, text, headers=small_pages, resumeFilter=resume) == rows[start:]
            )


def test_plans_for_what_clients_cannot_merge(server, mixed):
    spread = "SELECT VALUE MAX(c.n) - MIN(c.n) FROM c"
    assert "give a partition key" in plan(server, mixed, spread).json["message"]
    assert (
        plan(server, mixed, f"{spread} WHERE c.pk = 'p1'").json["queryInfo"]["rewrittenQuery"] == ""
    )
    counted = "SELECT COUNT(1) AS n FROM (SELECT DISTINCT VALUE c.group FROM c)"
    info = plan(server, mixed, counted).json["queryInfo"]
    assert info["dCountInfo"] == {"dCountAlias": "n"}
    assert sorted(run(server, mixed, info["rewrittenQuery"])) == list("wxyz")


def test_computed_properties(server, database):
    shop = CosmosClient(server.endpoint, server.key).create_database(database)
    computed = [{"name": "cp_name", "query": "SELECT VALUE LOWER(p.name) FROM p"}]
    container = shop.create_container("c", PartitionKey("/id"), computed_properties=computed)
    assert container.read()["computedProperties"] == computed
    for name in ("b", "C", "A"):
        container.create_item({"id": name, "name": name, "cp_name": "stored"})
    text = "SELECT c.cp_name FROM c WHERE c.cp_name > 'a' ORDER BY c.cp_name DESC"
    assert list(query(container, text)) == [{"cp_name": "c"}, {"cp_name": "b"}]
    assert {row["cp_name"] for row in query(container, "SELECT * FROM c")} == {"stored"}
    for bad in ("SELECT VALUE RAND() FROM c", "SELECT c.a FROM c", "SELECT VALUE x.a FROM c"):
        with pytest.raises(exceptions.CosmosHttpResponseError, match="computed property 'p'"):
            shop.create_container(
                "bad", PartitionKey("/id"), computed_properties=[{"name": "p", "query": bad}]
            )


@pytest.mark.parametrize(("function", "nearest"), [("cosine", "far"), ("euclidean", "near")])
def test_vector_search_follows_the_embedding_policy(server, database, function, nearest):
    documents = [{"id": "far", "v": [9, 0]}, {"id": "near", "v": [1, 1]}, {"id": "none"}]
    policy = {"vectorEmbeddings": [{"path": "/v", "distanceFunction": function}]}
    container = create_container(
        server, database, "c", ["/id"], documents, vectorEmbeddingPolicy=policy
    )
    text = "SELECT TOP 1 VALUE c.id FROM c ORDER BY VectorDistance(c.v, [1, 0])"
    assert run(server, container, text) == [nearest]


def test_a_geometry_container_is_a_plane(server, database):
    plot = {"type": "Polygon", "coordinates": [[[0, 0], [0, 300], [300, 300], [300, 0], [0, 0]]]}
    documents = [{"id": "plot", "shape": plot}]
    container = create_container(
        server, database, "c", ["/id"], documents, geospatialConfig={"type": "Geometry"}
    )
    text = """SELECT VALUE [ST_AREA(c.shape),
              ST_DISTANCE(c.shape, {type: "Point", coordinates: [303, 304]}),
              ST_WITHIN({type: "Point", coordinates: [1, 200]}, c.shape)] FROM c"""
    assert run(server, container, text) == [[90000, 5, True]]


def vincenty(start, end):
    """The geodesic in metres on WGS 84, between two longitudes and latitudes."""
    major, flattening = 6378137, 1 / 298.257223563
    minor = major * (1 - flattening)
    u1, u2 = (math.atan((1 - flattening) * math.tan(math.radians(p[1]))) for p in (start, end))
    sines, cosines = math.sin(u1) * math.sin(u2), math.cos(u1) * math.cos(u2)
    turn = gap = math.radians(end[0] - start[0])
    for _ in range(20):
        north = math.cos(u1) * math.sin(u2) - math.sin(u1) * math.cos(u2) * math.cos(turn)
        sin, cos = (
            math.hypot(math.cos(u2) * math.sin(turn), north),
            sines + cosines * math.cos(turn),
        )
        arc, bearing = math.atan2(sin, cos), cosines * math.sin(turn) / sin
        slant = 1 - bearing**2
        middle = cos - 2 * sines / slant
        c = flattening / 16 * slant * (4 + flattening * (4 - 3 * slant))
        turn = gap + (1 - c) * flattening * bearing * (
            arc + c * sin * (middle + c * cos * (2 * middle**2 - 1))
        )
    u = slant * (major**2 / minor**2 - 1)
    a = 1 + u / 16384 * (4096 + u * (-768 + u * (320 - 175 * u)))
    b = u / 1024 * (256 + u * (-128 + u * (74 - 47 * u)))
    inner = cos * (2 * middle**2 - 1) - b / 6 * middle * (4 * sin**2 - 3) * (4 * middle**2 - 3)
    return minor * a * (arc - b * sin * (middle + b / 4 * inner))


def test_short_distances_agree_with_vincenty(server, mixed):
    pick = random.Random(3)
    for _ in range(50):
        start = [pick.uniform(-179, 179), pick.uniform(-80, 80)]
        end = [coordinate + pick.uniform(0.01, 0.04) for coordinate in start]
        points = ", ".join(json.dumps({"type": "Point", "coordinates": p}) for p in (start, end))
        [metres] = run(server, mixed, f"SELECT VALUE ST_DISTANCE({points})")
        assert metres == pytest.approx(vincenty(start, end), rel=1e-9)


def test_bad_requests_name_their_cause(server, mixed):
    for reply, words in (
        (page(server, mixed, "SELECT * FROM c", headers={"x-ms-continuation": "x"}), "not a token"),
        (page(server, mixed, "SELECT 1", [{"name": "a", "value": 1}]), "starts with @"),
        (page(server, mixed, "SELECT 1" + " " * 600_000), "the limit is 524288"),
        (page(server, mixed, "SELECT * FROM c", resumeFilter={"value": [1]}), "resumeFilter"),
        (page(server, mixed, None), "a query is sent as"),
    ):
        assert reply.status == 400 and words in reply.json["message"], reply.text


def test_a_page_holds_at_most_four_mebibytes(server, database):
    documents = [{"id": str(n), "text": "x" * 1_500_000} for n in range(5)]
    container = create_container(server, database, "c", ["/id"], documents[:3])
    server.load(database, "c", documents[3:])
    for text in ("SELECT * FROM c", "SELECT * FROM c ORDER BY c.text"):
        assert page(server, container, text).json["_count"] in (1, 2)
        assert sorted(row["id"] for row in run(server, container, text)) == list("01234")


@pytest.mark.parametrize("order", ["", "ORDER BY x.n DESC"])
def test_paging_over_groups_is_not_shifted_by_other_groups(things, order):
    for group in "bcdefg":
        things.create_item({"id": group, "pk": group})
    text = f"SELECT VALUE x.pk FROM (SELECT c.pk, COUNT(1) AS n FROM c GROUP BY c.pk) x {order}"
    pages = query(things, text, max_item_count=2).by_page()
    rows = list(next(pages))
    things.create_item({"id": "a", "pk": "a"})
    rows += [row for later in pages for row in later]
    assert sorted(set(rows) - {"a"}) == sorted(row for row in rows if row != "a") == list("bcdefg")


def test_a_token_of_another_order_is_refused(things):
    for name in "abc":
        things.create_item({"id": name, "pk": "p"})
    pages = query(things, "SELECT * FROM c ORDER BY c.id", max_item_count=1).by_page()
    next(pages)
    with pytest.raises(exceptions.CosmosHttpResponseError, match="not a token of this query"):
        next(query(things, "SELECT * FROM c ORDER BY c._ts").by_page(pages.continuation_token))


def test_text_functions_map_one_character_to_one(things):
    text = 'SELECT VALUE [UPPER("straße"), StringEquals("Maße", "masse", true), ToString(0.0005)]'
    assert list(query(things, text)) == [["STRAßE", False, "0.0005"]]
