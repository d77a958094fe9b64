"""Follows a container of nested check-ins from a KQL table, as Azure Data Explorer would.

A mapping flattens each document into string columns. The connection starts from a date before the
container existed, so it brings the documents that are there, and then each new one.
"""

import random
import sys
import time
from datetime import UTC, datetime, timedelta
from typing import Any

from azure.cosmos import CosmosClient, PartitionKey
from azure.kusto.data import KustoClient, KustoConnectionStringBuilder
from local_server import run_server

TABLE = """.create table Checkins (id: string, created_at: string, user: string, venue: string,
                                   city: string, badges: string)"""
MAPPING = """.create table Checkins ingestion json mapping "FromDocuments" ```[
  {"column": "id", "path": "$.id"},
  {"column": "created_at", "path": "$.created_at"},
  {"column": "user", "path": "$.user.name"},
  {"column": "venue", "path": "$.venue.name"},
  {"column": "city", "path": "$.venue.city"},
  {"column": "badges", "path": "$.badges.items"}
]```"""
CONNECTION = {
    "kind": "kustoConnection",
    "name": "checkins",
    "database": "travel",
    "container": "checkins",
    "table": "Checkins",
    "mapping": "FromDocuments",
    "retrievalStartDate": "2020-01-01T00:00:00Z",
}
COUNT = "Checkins | count"
CHART = "Checkins | summarize count() by bin(todatetime(created_at), 30d) | render timechart"
BADGES = """Checkins | mv-expand badge = parse_json(badges)
| summarize earned = count() by city, badge = tostring(badge.name) | top 3 by earned"""
VENUES = [("The Anchor", "Bristol"), ("Café Ümlaut", "Köln"), ("Night Market", "Taipei")]


def check_in(number: int, dice: random.Random) -> dict[str, Any]:
    venue, city = dice.choice(VENUES)
    badges = dice.sample(["Explorer", "Night Owl", "Regular"], dice.randrange(3))
    when = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=30 * number)
    return {
        "id": str(number),
        "created_at": when.isoformat(),
        "user": {"name": dice.choice(["ann", "bo", "cyrus"])},
        "venue": {"name": venue, "city": city},
        "badges": {"count": len(badges), "items": [{"name": name} for name in badges]},
    }


def follow(kusto: KustoClient, expected: int) -> None:
    deadline = time.monotonic() + 30
    while (count := kusto.execute("travel", COUNT).primary_results[0][0]["Count"]) < expected:
        if time.monotonic() > deadline:
            sys.exit("the connection fell behind")
        time.sleep(0.01)
    print(f"{COUNT}\n  {count}\n{CHART}")
    bins = sorted(row.to_list() for row in kusto.execute("travel", CHART).primary_results[0])
    for start, size in bins:
        print(f"  {start:%Y-%m-%d} {'#' * size}")
    if count != expected or sum(size for _, size in bins) != expected:
        sys.exit("a check-in was lost or repeated")


def main() -> None:
    dice = random.Random(1)
    with run_server() as server, CosmosClient(server.endpoint, server.key) as cosmos:
        address = KustoConnectionStringBuilder.with_aad_application_token_authentication(
            server.endpoint, server.key
        )
        checkins = cosmos.create_database("travel").create_container(
            "checkins", PartitionKey("/user/name")
        )
        for number in range(60):
            checkins.create_item(check_in(number, dice))

        with KustoClient(address) as kusto:
            kusto.execute("travel", TABLE)
            kusto.execute("travel", MAPPING)
            server.api("POST", "jobs", CONNECTION)
            follow(kusto, 60)

            print("\nForty more people check in.\n")
            for number in range(60, 100):
                checkins.create_item(check_in(number, dice))
            follow(kusto, 100)

        if not server.command("kql", "-d", "travel", BADGES):
            sys.exit(1)


if __name__ == "__main__":
    main()
