"""Counts each user's subscriptions with a materialized view.

Subscriptions are partitioned by topic, so counting one user's would read every partition. The view
makes that a point read, which is never behind the writes.
"""

import random
import sys

from azure.cosmos import ContainerProxy, CosmosClient, GlobalSecondaryIndexDefinition, PartitionKey
from local_server import run_server

QUERY = """SELECT c.userId, COUNT(1) AS total, SUM(c.monthlyPrice) AS monthly
           FROM c GROUP BY c.userId"""
USERS = ["ann", "bo", "cyrus", "dee"]
PRICES = {"chess": 3.0, "cooking": 4.5, "jazz": 6.0, "physics": 2.5, "sailing": 8.0}


def show(totals: ContainerProxy, user: str, expected: int) -> None:
    row = totals.read_item(user, partition_key=user)
    print(f"  {user:<6} {row['total']} subscriptions, {row['monthly']:5.2f} a month")
    if row["total"] != expected:
        sys.exit("the view was stale")


def main() -> None:
    dice = random.Random(1)
    with run_server() as server, CosmosClient(server.endpoint, server.key) as client:
        database = client.create_database("news")
        subscriptions = database.create_container("subscriptions", PartitionKey("/topic"))
        totals = database.create_container(
            "totals",
            PartitionKey("/userId"),
            global_secondary_index=GlobalSecondaryIndexDefinition("subscriptions", QUERY),
        )

        print("Everyone subscribes:")
        chosen = {user: dice.sample(list(PRICES), dice.randint(2, 5)) for user in USERS}
        for user, topics in chosen.items():
            for topic in topics:
                subscriptions.create_item(
                    {"id": user, "topic": topic, "userId": user, "monthlyPrice": PRICES[topic]}
                )
            show(totals, user, len(topics))

        print("Everyone cancels one:")
        for user, topics in chosen.items():
            subscriptions.delete_item(user, partition_key=topics.pop())
            show(totals, user, len(topics))

        if not server.command("verify", "news/totals"):
            sys.exit(1)


if __name__ == "__main__":
    main()
