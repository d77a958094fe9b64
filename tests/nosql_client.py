"""NoSQL queries over plain HTTP, for tests that need what an SDK would not send."""

FILTER_MARK = "{documentdb-formattableorderbyquery-filter}"
QUERY = {"x-ms-documentdb-isquery": "True", "content-type": "application/query+json"}


def create_container(server, database, name, paths, documents, **settings):
    """Gives the container's path."""
    server.cosmos("POST", "/dbs", {"id": database})
    key = {"paths": paths, "kind": "MultiHash" if len(paths) > 1 else "Hash", "version": 2}
    definition = {"id": name, "partitionKey": key} | settings
    reply = server.cosmos("POST", f"/dbs/{database}/colls", definition)
    assert reply.status == 201, reply.text
    server.load(database, name, documents)
    return f"/dbs/{database}/colls/{name}"


def plan(server, container, query, parameters=()):
    headers = {"x-ms-cosmos-is-query-plan-request": "True", "content-type": "application/json"}
    headers["x-ms-cosmos-supported-query-features"] = (
        "Aggregate, DCount, Distinct, GroupBy, OrderBy"
    )
    body = {"query": query, "parameters": list(parameters)}
    return server.cosmos("POST", f"{container}/docs", body, headers)


def page(server, container, query, parameters=(), headers=None, **body):
    body |= {"query": query, "parameters": list(parameters)}
    return server.cosmos("POST", f"{container}/docs", body, QUERY | (headers or {}))


def metrics_of(server, container, text, headers=None):
    asking = {"x-ms-documentdb-populatequerymetrics": "true"} | (headers or {})
    reply = page(server, container, text, headers=asking)
    pairs = reply.headers["x-ms-documentdb-query-metrics"].split(";")
    return dict(pair.split("=") for pair in pairs)


def documents_read(server, container, text, headers=None):
    return int(metrics_of(server, container, text, headers)["retrievedDocumentCount"])


def run(server, container, query, parameters=(), headers=None, **body):
    """The rows of every page of a query that must succeed."""
    rows, headers = [], dict(headers or {})
    while True:
        reply = page(server, container, query, parameters, headers, **body)
        assert reply.status == 200, reply.text
        rows += reply.json["Documents"]
        headers["x-ms-continuation"] = reply.headers["x-ms-continuation"]
        if not headers["x-ms-continuation"]:
            return rows
