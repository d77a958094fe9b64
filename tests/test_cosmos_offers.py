"""Offers and request charges, over plain HTTP. test_cosmos_scenario.py uses the SDKs."""

from nosql_client import create_container

MANUAL = "x-ms-offer-throughput"
AUTOSCALE = "x-ms-cosmos-offer-autopilot-settings"


def offers_of(server, owner):
    link = server.cosmos("GET", owner).json["_self"]
    every = server.cosmos("GET", "/offers").json["Offers"]
    return [each for each in every if each["resource"] == link]


def test_a_container_shares_its_databases_offer_which_goes_with_it(server, database):
    server.cosmos("POST", "/dbs", {"id": database}, {MANUAL: "500"})
    assert offers_of(server, create_container(server, database, "c", ["/pk"], [])) == []
    [offer] = offers_of(server, f"/dbs/{database}")
    assert server.cosmos("GET", f"/offers/{offer['id']}").json == offer
    server.cosmos("DELETE", f"/dbs/{database}")
    assert server.cosmos("GET", f"/offers/{offer['id']}").status == 404


def test_bad_throughput_creates_nothing(server, database):
    both = {MANUAL: "400", AUTOSCALE: '{"maxThroughput": 1000}'}
    bad = [{MANUAL: each} for each in ("300", "450", "lots", str(10**10))]
    for headers in [*bad, {AUTOSCALE: "{"}, {AUTOSCALE: "{}"}, both]:
        assert server.cosmos("POST", "/dbs", {"id": database}, headers).status == 400
    assert server.cosmos("GET", f"/dbs/{database}").status == 404


def test_the_mode_changes_only_by_migration(server, database):
    [offer] = offers_of(server, create_container(server, database, "c", ["/pk"], []))

    def replace(content, headers=None):
        return server.cosmos("PUT", f"/offers/{offer['id']}", offer | {"content": content}, headers)

    autoscale = {"offerThroughput": 100, "offerAutopilotSettings": {"maxThroughput": 1000}}
    unchanged = {"if-match": offer["_etag"]}
    assert replace(autoscale).status == 400
    assert [replace({"offerThroughput": 600}, unchanged).status for _ in "12"] == [200, 412]
    migrated = replace({}, {"x-ms-cosmos-migrate-offer-to-autopilot": "true"})
    assert migrated.json["content"] == autoscale
    assert replace(autoscale | {"offerThroughput": 500}).status == 400
    back = replace({}, {"x-ms-cosmos-migrate-offer-to-manual-throughput": "true"})
    assert back.json["content"] == {"offerThroughput": 1000}


def test_the_charge_follows_the_size(server, database):
    docs = create_container(server, database, "c", ["/id"], []) + "/docs"

    def charge(method, path, body=None):
        return int(
            server.cosmos(method, path, body, partition=["a"]).headers["x-ms-request-charge"]
        )

    for size, units in [(1024, 1), (1025, 2), (10240, 10)]:
        body = '{"id":"a","x":"'.ljust(size - 2, "x") + '"}'
        assert charge("POST", docs, body) == 5 * units
        assert charge("GET", f"{docs}/a") == units
        assert charge("DELETE", f"{docs}/a") == 5
        assert charge("GET", f"{docs}/a") == 1
