"""NoSQL aggregates that read the columns give what the documents would."""

import json
import random
import time

import pytest
from azure.cosmos import CosmosClient
from nosql_client import create_container, metrics_of, page, run

COUNT = "SELECT VALUE COUNT(1) FROM c"
ANALYTICAL = {"analyticalStorageTtl": -1}
VALUES = {
    "n": [0, 1, 2, -3, 40, 2**53 - 1],
    "x": [0.1, 0.2, -0.0, 0, 1, 2.5, 1e15, -1e15, 1e-9, 1e-150, 5e-324],
    "s": ["", "a", "A", "a ", "ab", "é", "\U0001f600", "\uffff", "it's", "a%b", "a\\_", "[a]"],
    "b": [True, False],
    "o.n": [1, 2, 3],
    "o.S": ["a", "b"],
    "o.s": ["c"],
    "all": [1, 2, 3, 4],
}
CONSTANTS = [0, 1, 2, 2.5, 0.1, -1, 1e300, 2**63, "a", "é", "\uffff", "", True, False, None]
SOUGHT = ["", "a", "A", "a ", "b", "é", "%", "%a%", "a%", "%b", "_", "%\\%", "[a]", "'", "\0", 1]


def random_document(rng, number):
    document = {"id": str(number), "mixed": rng.choice([1, "1"]), "huge": 2**53 + number % 2}
    for path, values in VALUES.items():
        luck = 1 if path == "all" else rng.random()
        if luck > 0.1:
            *parents, name = path.split(".")
            parent = document.setdefault(parents[0], {}) if parents else document
            # With nulls in only some groups, the others have sums.
            parent[name] = None if luck < 0.2 and number % 50 == 0 else rng.choice(values)
    if rng.random() < 0.05:
        document["o"] = rng.choice([None, 7, [{"n": 1}]])
    return document


def random_query(rng):
    def path():
        return f"c.{rng.choice(list(VALUES))}".replace("c.all", "c['all']")

    def constant():
        return json.dumps(rng.choice(CONSTANTS))

    def value():
        forms = [path()] * 4 + [f"{path()} * 0.1", f"LOWER({path()})", f"{path()} ?? 'none'"]
        return rng.choice(forms)

    def search():
        text, sought = rng.choice(["c.s", "c.s", path()]), json.dumps(rng.choice(SOUGHT))
        name = rng.choice(["CONTAINS", "STARTSWITH", "ENDSWITH"])
        forms = [f"{name}({text}, {sought})", f"{name}({text}, {sought}, true)"]
        return rng.choice([*forms, f"{text} LIKE {sought}"])

    def condition():
        operator = rng.choice(["=", "!=", "<", "<=", ">", ">="])
        simple = f"{path()} {operator} {constant()}"
        return rng.choice(
            [
                simple,
                f"{constant()} {operator} {path()}",
                f"({path()} BETWEEN {constant()} AND {constant()})",
                f"{path()} IN ({constant()}, {constant()}, {constant()})",
                f"({simple} OR {path()} >= {constant()})",
                f"NOT ({simple})",
                rng.choice(["c.b", "NOT c.b", f"IS_DEFINED({path()})"]),
                search(),
            ]
        )

    def aggregate():
        name = rng.choice(["COUNT", "SUM", "AVG", "MIN", "MAX"])
        return rng.choice([f"{name}({value()})"] * 4 + ["COUNT(c)", f"COUNTIF({condition()})"])

    conditions = " AND ".join(condition() for _ in range(rng.choice([0, 1, 1, 2])))
    rows = f"FROM c WHERE {conditions}" if conditions else "FROM c"
    keys = list(dict.fromkeys(value() for _ in range(rng.randint(1, 3))))
    shown = [f"{each} AS v{n}" for n, each in enumerate([aggregate(), aggregate(), *keys])]
    return rng.choice(
        [
            f"SELECT VALUE {aggregate()} {rows}",
            f"SELECT {', '.join(shown)} {rows} GROUP BY {', '.join(keys)}",
            f"SELECT TOP 5 {', '.join(shown)} {rows} GROUP BY {', '.join(keys)}",
            f"SELECT DISTINCT {', '.join(shown[2:])} {rows}",
            f"SELECT VALUE COUNT(1) FROM (SELECT DISTINCT VALUE {value()} {rows})",
        ]
    )


def reads_columns(server, container, query):
    metrics = metrics_of(server, container, query)
    return metrics["retrievedDocumentSize"] == "0" and metrics["retrievedDocumentCount"] != "0"


@pytest.fixture
def container(server, database):
    rng = random.Random(1)
    documents = [random_document(rng, number) for number in range(1500)]
    return create_container(server, database, "c", ["/id"], documents, **ANALYTICAL)


@pytest.mark.parametrize("seed", range(2))
def test_random_aggregates_agree_with_the_documents(server, database, seed):
    rng = random.Random(seed)
    documents = [random_document(rng, number) for number in range(2500)]
    columns = create_container(server, database, "columns", ["/id"], documents, **ANALYTICAL)
    plain = create_container(server, database, "plain", ["/id"], documents)
    server.flush(database, "columns")
    on_columns = 0
    for turn in range(150):
        changed, gone = random_document(rng, rng.randrange(3000)), str(turn)
        for name, path in (("columns", columns), ("plain", plain)):
            server.load(database, name, [changed])
            server.cosmos("DELETE", f"{path}/docs/{gone}", partition=[gone])
        query = random_query(rng)
        paging = {"x-ms-max-item-count": str(rng.choice([40, 1000]))}
        expected = run(server, plain, query, headers=paging)
        assert run(server, columns, query, headers=paging) == expected, query
        on_columns += reads_columns(server, columns, query)
    assert on_columns > 50


def test_searches_for_text_agree_with_the_documents(server, container):
    for sought in map(json.dumps, SOUGHT):
        calls = [f"{name}(c.s, {sought})" for name in ("CONTAINS", "STARTSWITH", "ENDSWITH")]
        for search in [*calls, f"c.s LIKE {sought}"]:
            # No index serves the other choice, which is never true.
            rows = f"FROM c WHERE {search} OR ENDSWITH(c.id, 'x')"
            found = run(server, container, f"SELECT VALUE 1 {rows}")
            assert run(server, container, f"SELECT VALUE COUNT(1) {rows}") == [len(found)], search
    assert reads_columns(server, container, f"{COUNT} WHERE CONTAINS(c.s, 'a')")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT VALUE SUM(c.mixed) FROM c",
        "SELECT VALUE MAX(c.huge) FROM c",
        "SELECT VALUE COUNT(c.o) FROM c",
        "SELECT VALUE COUNT(c.absent) FROM c",
        "SELECT DISTINCT VALUE c.x FROM c",
        "SELECT VALUE MAKELIST(c.n) FROM c",
        "SELECT VALUE COUNT(1) FROM c WHERE c.n * RAND() < 0.5",
        "SELECT VALUE COUNT(c.n) FROM c WHERE c.id = '7'",
        "SELECT VALUE COUNT(c.n) FROM c WHERE c.n = 40 AND c.b",
        "SELECT VALUE SUM(v) FROM (SELECT DISTINCT TOP 2 VALUE c.n FROM c) v",
    ],
)
def test_documents_are_read_where_columns_would_differ_or_be_slower(server, container, query):
    assert reads_columns(server, container, "SELECT VALUE SUM(c.n) FROM c")
    assert not reads_columns(server, container, query)


@pytest.mark.parametrize("settings", [{}, ANALYTICAL], ids=["documents", "columns"])
def test_signed_zeros_and_nan_do_not_depend_on_the_order_of_rows(server, database, settings):
    documents = [{"id": str(n), "n": n % 7, "z": [-0.0, 0, 1.5][n % 3]} for n in range(1200)]
    container = create_container(server, database, "c", ["/id"], documents, **settings)
    for _ in range(2):
        assert run(server, container, "SELECT VALUE COUNTIF(1 / c.z > 0) FROM c") == [800]
        for aggregate in ("MAX(c.n / c.n)", "MIN(SQRT(3 - c.n))"):
            assert "NaN" in page(server, container, f"SELECT VALUE {aggregate} FROM c").text
        server.api(f"lake/{database}/c/flush")


def test_a_request_for_part_of_a_container_counts_that_part(server, container):
    ranges = [{"x-ms-documentdb-partitionkeyrangeid": str(number)} for number in range(4)]
    assert sum(run(server, container, COUNT, headers=each)[0] for each in ranges) == 1500


@pytest.mark.parametrize("setting", ["defaultTtl", "analyticalStorageTtl"])
def test_a_past_ttl_keeps_queries_on_the_documents(server, database, container, setting):
    definition = server.cosmos("GET", container).json
    assert server.cosmos("PUT", container, definition | {setting: 1}).status == 200
    deadline = time.monotonic() + 60
    while run(server, container, COUNT) == server.sql(database, "SELECT COUNT(*) FROM c")[0]:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert server.cosmos("PUT", container, definition).status == 200
    server.load(database, "c", [{"id": f"new {number}"} for number in range(1500)])
    assert not reads_columns(server, container, "SELECT VALUE COUNT(c.id) FROM c")


def test_the_sdk_gets_an_exact_sum_from_the_columns(server, database):
    documents = [{"id": str(n), "x": [1e15, 0.1, -1e15][n % 3]} for n in range(3000)]
    create_container(server, database, "c", ["/id"], documents, **ANALYTICAL)
    with CosmosClient(server.endpoint, server.key) as client:
        container = client.get_database_client(database).get_container_client("c")
        query = "SELECT VALUE SUM(c.x) FROM c"
        rows = container.query_items(
            query, enable_cross_partition_query=True, populate_query_metrics=True
        )
        assert list(rows) == [100]
        metrics = container.client_connection.last_response_headers["x-ms-documentdb-query-metrics"]
        assert "retrievedDocumentCount=3000;retrievedDocumentSize=0;" in metrics
