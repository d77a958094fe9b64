"""Moves a container to a new partition key while the application keeps writing.

Orders began partitioned by day, which puts all of today's writes in one partition. They move to a
container partitioned by customer. The application stops only for the last check.
"""

import itertools
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Lock

from azure.cosmos import ContainerProxy, CosmosClient, PartitionKey
from local_server import run_server

COPY = {
    "kind": "copy",
    "name": "move",
    "database": "shop",
    "container": "orders",
    "target": {"container": "ordersByCustomer", "partitionKey": "/customer"},
}


class Shop:
    """The application. It places, reassigns and cancels orders until it is closed."""

    def __init__(self, orders: ContainerProxy, key: str) -> None:
        self.orders = orders
        self.key = key
        self.writing = Lock()  # Held for each write.
        self.closed = Event()
        self.open_orders: list[dict[str, str]] = []

    def run(self) -> None:
        dice = random.Random(1)
        for number in itertools.takewhile(lambda _: not self.closed.wait(0.001), itertools.count()):
            customer = f"customer-{dice.randrange(40)}"
            order = {"id": str(number), "day": f"day-{number // 100}", "customer": customer}
            with self.writing:
                if self.open_orders and dice.random() < 0.3:
                    old = self.open_orders.pop(dice.randrange(len(self.open_orders)))
                    # Under the new key, an order that changes hands changes partition.
                    if self.key == "customer" or dice.random() < 0.5:
                        self.orders.delete_item(old["id"], partition_key=old[self.key])
                        continue
                    order = old | {"customer": customer}
                self.orders.upsert_item(order)
                self.open_orders.append(order)


def main() -> None:
    with run_server() as server, CosmosClient(server.endpoint, server.key) as client:
        database = client.create_database("shop")
        shop = Shop(database.create_container("orders", PartitionKey("/day")), "day")
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(shop.run)
            try:
                time.sleep(0.5)
                print("Starting the copy, and checking it under live writes.")
                server.api("POST", "jobs", COPY)
                time.sleep(0.5)
                if not server.command("verify", "move"):
                    sys.exit(1)

                print("Holding the writes for a last check, and switching over.")
                with shop.writing:
                    if not server.command("verify", "move"):
                        sys.exit(1)
                    server.api("DELETE", "jobs/move")
                    shop.orders = database.get_container_client("ordersByCustomer")
                    shop.key = "customer"
                database.delete_container("orders")
                time.sleep(0.3)
            finally:
                shop.closed.set()
            running.result()

        stored = {(each["id"], each["customer"]) for each in shop.orders.read_all_items()}
        if stored != {(each["id"], each["customer"]) for each in shop.open_orders}:
            sys.exit("the orders differ from what the application wrote")
        print(f"All {len(stored)} open orders are in ordersByCustomer.")


if __name__ == "__main__":
    main()
