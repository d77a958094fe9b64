"""An archive: documents live for two seconds, and their rows stay in the columns for ever."""

import sys
import time

from azure.cosmos import CosmosClient, PartitionKey
from local_server import run_server

SESSIONS = 50


def main() -> None:
    with run_server() as server, CosmosClient(server.endpoint, server.key) as client:
        sessions = client.create_database("web").create_container(
            "sessions", PartitionKey("/id"), default_ttl=2, analytical_storage_ttl=-1
        )
        for n in range(SESSIONS):
            sessions.create_item({"id": str(n), "user": f"user {n % 5}", "pages": n % 7})
        while left := len(list(sessions.read_all_items())):
            print(f"{left} documents have yet to expire")
            time.sleep(0.5)

        print("The container is empty, and SQL still has every session:")
        query = "SELECT user, COUNT(*) AS sessions FROM sessions GROUP BY user ORDER BY user"
        server.command("sql", "-d", "web", query)

        print("This is refused, because the columns are now the only copy:")
        was_refused = not server.command("lake", "ttl", "web/sessions", "off")

        print("One user asks to be forgotten:")
        server.command("purge", "web/sessions", "--where", "user = 'user 0'", "--yes")
        counts = server.api("POST", "sql", {"database": "web", "query": query})["rows"]
        if not was_refused or counts != [[f"user {n}", SESSIONS // 5] for n in range(1, 5)]:
            sys.exit(f"the archive is not as expected: {counts}")


if __name__ == "__main__":
    main()
